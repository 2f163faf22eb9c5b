package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
)

// judgingRuns is the flags of a command that says how runs have ended.
type judgingRuns struct {
	Closer []agentID `placeholder:"AGENT" help:"Believe this agent or key too when it closes a run as succeeded, and not only the run's first author. Can be repeated."`
	reading
}

func (j *judgingRuns) dial(ctx context.Context) (*client.Client, error) {
	ledger, err := j.reading.dial(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.WithClosers(idsOf(j.Closer)...), nil
}

type runsCmd struct {
	periodFlags
	judgingRuns
}

func (*runsCmd) Help() string {
	return "Runs are in the order in which they began, which is also what --from and --to go by.\n\n" + example("poccd runs --from 24h")
}

func (c *runsCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	const row = "%-24s  %-24s  %7v  %6v  %10v  %15v  %-10s  %s"
	header := fmt.Sprintf(row, "FIRST", "LAST", "ACTIONS", "AGENTS", "OPEN TASKS", "OPEN CHALLENGES", "OUTCOME", "RUN")
	_, err = stream(out, ledger.Runs(ctx, c.filter()), header, "No run matches.", func(run api.Run) {
		out.linef(row, run.First, run.Last, run.Actions, len(run.Agents), run.OpenTasks, run.OpenChallenges, run.Outcome, run.ID)
	})
	return err
}

type timelineCmd struct {
	ID string `arg:"" help:"The run's id."`
	textFlags
	judgingRuns
}

func (*timelineCmd) Help() string {
	return "A closing covers its own lineage: the run as its signer knew it. The run's other actions are marked uncovered.\n\n" + example("poccd run q4-report --full")
}

func (c *timelineCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	t, err := ledger.Timeline(ctx, c.ID)
	if err != nil {
		return err
	}
	items := make([]api.RunItem, len(t.Records))
	for i, r := range t.Records {
		items[i] = api.RunItem{Item: r.Item(), Covered: !t.Uncovered[r.Index]}
	}
	return out.result(map[string]any{"run": t.Run, "uncovered": len(t.Uncovered), "items": items}, func() {
		agents := make([]string, len(t.Agents))
		for i, agent := range t.Agents {
			agents[i] = export.ShortAgent(agent)
		}
		out.field("run", t.ID)
		out.field("actions", fmt.Sprintf("%d, from %s to %s", t.Actions, t.First, t.Last))
		out.field("agents", strings.Join(agents, ", "))
		out.field("open", export.Count(t.OpenTasks, "task", "tasks")+", "+export.Count(t.OpenChallenges, "challenge", "challenges"))
		out.field("outcome", describeOutcome(t.Run))
		for _, closing := range t.Closings {
			out.field("closed", describeClosing(closing))
		}
		if len(t.Closings) == 0 {
			out.field("closed", "no")
		} else {
			out.field("uncovered", export.Count(len(t.Uncovered), "action", "actions"))
		}
		out.text("\n" + recordHeader)
		for _, r := range t.Records {
			if t.Uncovered[r.Index] && len(t.Closings) > 0 {
				c.row(out, r, "UNCOVERED")
			} else {
				c.row(out, r)
			}
		}
	})
}

func describeOutcome(run api.Run) string {
	wasClosed := slices.ContainsFunc(run.Closings, func(c api.Closing) bool { return c.Counts })
	if run.Outcome == dag.Unfinished && wasClosed {
		return "unfinished, since work has followed its closing"
	}
	return string(run.Outcome)
}

func describeClosing(closing api.Closing) string {
	line := fmt.Sprintf("as %s, by %s, in %s", closing.Outcome, closing.Agent, closing.ActionID)
	if closing.Counts {
		return line
	}
	return line + "; that does not count: it was not signed by the run's first author or a --closer, or the key was stolen"
}
