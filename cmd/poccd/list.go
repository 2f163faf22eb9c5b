package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

type filterFlags struct {
	Agent     agentID `group:"Filter" placeholder:"AGENT" help:"By this agent."`
	Type      string  `group:"Filter" placeholder:"TYPE" help:"Of this type. A dispute is both an assert and a challenge."`
	Status    string  `group:"Filter" placeholder:"STATUS" help:"current, superseded, open, answered, upheld, withdrawn, fulfilled, failed, declined or cancelled."`
	RunID     string  `group:"Filter" name:"run" placeholder:"ID" help:"In this run."`
	DependsOn string  `group:"Filter" placeholder:"ID" help:"With this action among their dependencies."`
	Trace     string  `group:"Filter" placeholder:"HEX" help:"In this W3C trace."`
	Hash      string  `group:"Filter" placeholder:"HEX" help:"With this content hash."`
	From      moment  `group:"Filter" placeholder:"WHEN" help:"Received at or after a time, a date, or a duration ago."`
	To        moment  `group:"Filter" placeholder:"WHEN" help:"Received before it."`
}

func (f *filterFlags) filter() api.Filter {
	return api.Filter{
		Agent: string(f.Agent), Type: schema.Type(strings.ToUpper(f.Type)), Status: dag.Status(strings.ToLower(f.Status)),
		Run: f.RunID, DependsOn: f.DependsOn, Trace: strings.ToLower(f.Trace), Hash: strings.ToLower(f.Hash),
		From: f.From.ago(), To: f.To.ago(),
	}
}

type listCmd struct {
	filterFlags
	Limit uint64 `placeholder:"N" help:"Stop after this many. By default it lists them all."`
	remote
}

func (*listCmd) Help() string {
	return `Each action's proof and signature are verified. With --json, each is one line.

Examples:

    poccd list --run q4-report
    poccd list --type delegate --status open --from 24h`
}

func (c *listCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	bar, table := out.progressBeside("listing"), &table{out: out}
	defer bar.end()
	for record, err := range ledger.List(ctx, c.filter()) {
		if err != nil {
			return err
		}
		if table.rows == c.Limit && c.Limit > 0 {
			out.notef("Stopped at --limit; more actions match.")
			return nil
		}
		if err := table.add(record); err != nil {
			return err
		}
		bar.set(record.Index, record.Checkpoint.Size)
	}
	if table.rows == 0 {
		out.notef("No action matches.")
	}
	return nil
}

// A table writes records as they come, one a line.
type table struct {
	out  *console
	rows uint64
}

func (t *table) add(r *client.Record) error {
	const row = "%7v  %-24s  %-17s  %-19s  %-36s  %s"
	t.rows++
	return t.out.result(itemOf(r), func() {
		if t.rows == 1 {
			t.out.linef(row, "ENTRY", "RECEIVED", "TYPE", "STATE", "ID", "AGENT")
		}
		t.out.linef(row, r.Index, schema.FormatTime(r.ReceivedAt), kindOf(r.Action), cmp.Or(standing(r.State), "-"),
			r.Action.ID, authorOf(r.Action, shortAgent(r.Action.Agent)))
	})
}
