package main

import (
	"context"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// periodFlags bound the time at which actions were received.
type periodFlags struct {
	From moment `group:"Filter" placeholder:"WHEN" help:"From a time, a date, or a duration ago."`
	To   moment `group:"Filter" placeholder:"WHEN" help:"Until just before one."`
}

func (f *periodFlags) filter() api.Filter { return api.Filter{From: f.From.ago(), To: f.To.ago()} }

// scopeFlags pick a run, an agent or a period.
type scopeFlags struct {
	RunID string  `group:"Filter" name:"run" placeholder:"ID" help:"In this run."`
	Agent agentID `group:"Filter" placeholder:"AGENT" help:"Of this agent."`
	periodFlags
}

func (f *scopeFlags) filter() api.Filter {
	filter := f.periodFlags.filter()
	filter.Run, filter.Agent = f.RunID, string(f.Agent)
	return filter
}

type filterFlags struct {
	scopeFlags
	Type       string  `group:"Filter" placeholder:"TYPE" help:"Of this type. A dispute is both an assert and a challenge."`
	Statement  string  `group:"Filter" placeholder:"TYPE" help:"With this statement, such as task.review."`
	Status     string  `group:"Filter" placeholder:"STATUS" help:"current, superseded, open, answered, upheld, withdrawn, fulfilled, failed, declined or cancelled."`
	DependsOn  string  `group:"Filter" placeholder:"ID" help:"With this action among their dependencies."`
	About      string  `group:"Filter" placeholder:"ID" help:"That challenge, revise, fulfil or otherwise act on this action."`
	Chain      string  `group:"Filter" placeholder:"ID" help:"In the revision chain of this action."`
	Performer  agentID `group:"Filter" placeholder:"AGENT" help:"Tasks that this agent owes or owed."`
	Orderer    agentID `group:"Filter" placeholder:"AGENT" help:"Tasks that are or were owed to this agent."`
	Accused    agentID `group:"Filter" placeholder:"AGENT" help:"Challenges to this agent's actions."`
	Unreviewed bool    `group:"Filter" help:"Fulfilled tasks that have no review."`
	Trace      string  `group:"Filter" placeholder:"HEX" help:"In this W3C trace."`
	Hash       string  `group:"Filter" placeholder:"HEX" help:"With this content hash."`
}

func (f *filterFlags) filter() api.Filter {
	filter := f.scopeFlags.filter()
	filter.Type, filter.Statement = schema.Type(strings.ToUpper(f.Type)), schema.StatementType(f.Statement)
	filter.Status, filter.Trace, filter.Hash = dag.Status(strings.ToLower(f.Status)), strings.ToLower(f.Trace), strings.ToLower(f.Hash)
	filter.DependsOn, filter.About, filter.Chain, filter.Unreviewed = f.DependsOn, f.About, f.Chain, f.Unreviewed
	filter.Performer, filter.Orderer, filter.Accused = string(f.Performer), string(f.Orderer), string(f.Accused)
	return filter
}

type listCmd struct {
	filterFlags
	Limit uint64 `placeholder:"N" help:"Stop after this many. By default it lists them all."`
	textFlags
	reading
}

func (*listCmd) Help() string {
	return `Each action's proof, signature and content are verified. With --json, each is one line.

Examples:

    poccd list --run q4-report
    poccd list --type delegate --status open --from 24h`
}

func (c *listCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	bar := out.progressBeside("listing")
	defer bar.end()
	records := func(yield func(*client.Record, error) bool) {
		var n uint64
		for record, err := range tracked(bar, ledger.List(ctx, c.filter())) {
			if n++; err == nil && n > c.Limit && c.Limit > 0 {
				out.notef("Stopped at --limit; more actions match.")
				return
			}
			if !yield(record, err) {
				return
			}
		}
	}
	_, err = stream(out, records, recordHeader, "No action matches.", func(r *client.Record) { c.row(out, r) })
	return err
}
