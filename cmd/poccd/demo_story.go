package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	demoRun = "q4-report"
	demoRow = "   %2d  %-10s  %-17s  %-46s  %s"
)

// A story is what the demo's agents did.
type story struct {
	planner                     player
	mistake, delivery, revision *client.Record
}

// A player is an agent of the demo.
type player struct {
	*client.Agent
	name string
}

func (d *demo) player(name string) player {
	return player{d.ledger.Agent(identity.GenerateKey(), client.Label(name), client.InRun(demoRun)), name}
}

func (d *demo) collaborate() error {
	d.heading("1. Three agents write a report. Each action is signed, stored on disk and proved.")
	planner, researcher, analyst := d.player("planner"), d.player("researcher"), d.player("analyst")
	var failure error
	say := func(p player, text string, what func(client.Content) client.Draft, options ...client.Option) *client.Record {
		start := time.Now()
		record, err := p.Record(d.ctx, what(client.Text(text)), options...)
		if failure = cmp.Or(failure, err); failure == nil {
			d.out.linef(demoRow, record.Index, p.name, export.Kind(record.Action), text, millis(time.Since(start)))
		}
		return record
	}
	// about fixes the first argument of a draft that has two.
	about := func(what func(client.Ref, client.Content) client.Draft, ref client.Ref) func(client.Content) client.Draft {
		return func(content client.Content) client.Draft { return what(ref, content) }
	}
	state := func(p player, text string, what client.Draft, options ...client.Option) *client.Record {
		return say(p, text, func(client.Content) client.Draft { return what }, append(options, client.Because(client.Text(text)))...)
	}

	plan := say(planner, "We need the filing before the summary.", client.Reason)
	task := say(planner, "Find the Q4 filing.", func(c client.Content) client.Draft { return client.Delegate(researcher.ID(), c) },
		client.DependsOn(plan), client.Deadline(time.Now().Add(time.Hour)))
	delivery := say(researcher, "Found it: revenue went from 50.0 to 51.0.", about(client.Fulfill, task))
	review := state(planner, "That is the right filing.", client.Review(task, schema.Accepted))
	mistake := say(analyst, "Revenue rose 20%.", client.Assert, client.DependsOn(delivery))
	say(planner, "Then we can raise the forecast.", client.Reason, client.DependsOn(mistake))
	challenge := say(researcher, "From 50.0 to 51.0 is 2%.", about(client.Challenge, mistake))
	revision := say(analyst, "Revenue rose 2%.", about(client.Revise, mistake), client.DependsOn(challenge))
	resolution := state(researcher, "The first figure was wrong, and is corrected.", client.Resolve(challenge, schema.Upheld))
	promise := say(analyst, "I will write the summary.", func(c client.Content) client.Draft { return client.Commit(c, nil) },
		client.Beneficiary(planner.ID()), client.DependsOn(revision))
	summary := say(analyst, "Summary: a steady quarter, up 2%.", about(client.Fulfill, promise))
	state(planner, "The report is done.", client.CloseRun(schema.Succeeded), client.DependsOn(review, resolution, summary))
	d.story = story{planner: planner, mistake: mistake, delivery: delivery, revision: revision}
	return failure
}

func (d *demo) breakRule() error {
	d.heading("2. The ledger enforces the rules. The planner tries to rewrite the analyst's claim.")
	_, err := d.story.planner.Record(d.ctx, client.Revise(d.story.revision, client.Text("Revenue rose 40%.")))
	if !errors.Is(err, problem.NotPermitted) {
		return errors.Join(errors.New("the ledger did not refuse a revision by another agent"), err)
	}
	d.out.linef("   Refused with %s: only a claim's author may revise it. Nothing was logged.", problem.NotPermitted)
	return nil
}

func (d *demo) investigate() error {
	d.heading("3. The claim is corrected, but who relied on it? Ask for its impact.")
	impact, err := d.ledger.Walk(d.ctx, d.story.mistake.Action.ID, dag.Impact, client.Bounds{})
	if err != nil {
		return err
	}
	for _, step := range impact.Steps {
		text, _ := export.Text(step.Record)
		d.out.linef(demoRow, step.Index, step.Action.AgentLabel, export.Kind(step.Action), text, cmp.Or(export.Standing(step.State), "rests on it"))
	}
	d.out.text("\n   The run was closed as a success. Its exceptions report says more:\n\n")
	for e, err := range d.ledger.Report(d.ctx, api.Filter{Run: demoRun}, "") {
		if err != nil {
			return err
		}
		d.out.linef("   %2d  %-10s  %s", e.Index, e.Kind, e.Detail)
	}
	return nil
}
