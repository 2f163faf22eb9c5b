package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
)

type runsCmd struct {
	periodFlags
	reading
}

func (*runsCmd) Help() string {
	return "Runs are in the order in which they began, which is also what --from and --to go by.\n\n" + example("poccd runs --from 24h")
}

func (c *runsCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	const row = "%-24s  %-24s  %7v  %6v  %10v  %15v  %-9s  %s"
	header := fmt.Sprintf(row, "FIRST", "LAST", "ACTIONS", "AGENTS", "OPEN TASKS", "OPEN CHALLENGES", "CLOSED", "RUN")
	_, err = stream(out, ledger.Runs(ctx, c.filter()), header, "No run matches.", func(run api.Run) {
		closed := "no"
		for _, closing := range run.Closings {
			if closed == "no" || closed == string(closing.Outcome) {
				closed = string(closing.Outcome)
			} else {
				closed = "both ways"
			}
		}
		out.linef(row, run.First, run.Last, run.Actions, len(run.Agents), run.OpenTasks, run.OpenChallenges, closed, run.ID)
	})
	return err
}

type timelineCmd struct {
	ID string `arg:"" help:"The run's id."`
	textFlags
	reading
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
		for _, closing := range t.Closings {
			out.field("closed", fmt.Sprintf("as %s, by %s, in %s", closing.Outcome, closing.Agent, closing.ActionID))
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
