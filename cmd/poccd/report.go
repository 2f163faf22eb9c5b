package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
)

type reportCmd struct {
	scopeFlags
	Kind api.ExceptionKind `group:"Filter" placeholder:"KIND" help:"Only this kind of exception."`
	Fail bool              `help:"Exit with 1 if there is any exception, other than a failure that was recovered."`
	Full bool              `help:"List every tainted action, not only the first few under each cause."`
	judgingRuns
}

func (*reportCmd) Help() string {
	return "The kinds are " + api.List(api.ExceptionKinds) + `. With no filter it covers the whole ledger. Texts and errors take a token with the content scope.

Examples:

    poccd report --run release-7 --fail
    poccd report --agent coder --from 7d --kind overdue_task`
}

var errExceptions = errors.New("the report has exceptions")

func (c *reportCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	// To list only the tainted actions, and then hide most of them, would help nobody.
	outline := newReportOutline(c.Full || c.Kind == api.Tainted)
	counts, failing, recovered := map[api.ExceptionKind]int{}, 0, 0
	for e, err := range ledger.Report(ctx, c.filter(), c.Kind) {
		if err == nil {
			err = out.result(e, func() { outline.add(e) })
		}
		if err != nil {
			return err
		}
		if e.FailsGate() {
			counts[e.Kind]++
			failing++
		} else {
			recovered++
		}
	}
	outline.write(out)
	out.notef("%s", sumUpReport(counts, failing, recovered))
	switch {
	case c.Fail && failing > 0:
		return errExceptions
	case failing == 0 && c.Kind == "":
		return noteOpenTasks(ctx, out, ledger, c.filter())
	}
	return nil
}

// noteOpenTasks keeps a report with no exceptions from reading as if all work were done.
func noteOpenTasks(ctx context.Context, out *console, ledger *client.Client, scope api.Filter) error {
	open := api.Filter{Run: scope.Run, Performer: scope.Agent, From: scope.From, To: scope.To, Status: dag.Open}
	for record, err := range ledger.WithoutContent().List(ctx, open) {
		if err == nil {
			warn(out, fmt.Sprintf("Not all is done: %q is open, and others may be. See `poccd list --status open`.", record.Action.ID))
		}
		return err
	}
	return nil
}

func sumUpReport(counts map[api.ExceptionKind]int, failing, recovered int) string {
	var sums []string
	for _, kind := range api.ExceptionKinds {
		if counts[kind] > 0 {
			sums = append(sums, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	line := "No exceptions."
	if failing > 0 {
		line = fmt.Sprintf("%s: %s.", export.Count(failing, "exception", "exceptions"), strings.Join(sums, ", "))
	}
	if recovered > 0 {
		line += " " + export.Count(recovered, "failed task was", "failed tasks were") + " recovered."
	}
	return line
}
