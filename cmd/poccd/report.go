package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/export"
)

type reportCmd struct {
	scopeFlags
	Kind api.ExceptionKind `group:"Filter" placeholder:"KIND" help:"Only this kind of exception."`
	Fail bool              `help:"Exit with 1 if there is any exception."`
	reading
}

func (*reportCmd) Help() string {
	return "The kinds are " + api.List(api.ExceptionKinds) + `. With no filter it covers the whole ledger.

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
	const row = "%-17s  %7v  %-36s  %s"
	counts := map[api.ExceptionKind]int{}
	n, err := stream(out, ledger.Report(ctx, c.filter(), c.Kind), fmt.Sprintf(row, "KIND", "ENTRY", "ACTION", "WHY"), "No exceptions.", func(e api.Exception) {
		if counts[e.Kind]++; len(e.Cites) > 0 {
			e.Detail += "; see " + strings.Join(e.Cites, " and ")
		}
		out.linef(row, e.Kind, e.Index, e.ActionID, e.Detail)
	})
	if err != nil || n == 0 {
		return err
	}
	var sums []string
	for _, kind := range api.ExceptionKinds {
		if counts[kind] > 0 {
			sums = append(sums, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	if out.notef("%s: %s.", export.Count(n, "exception", "exceptions"), strings.Join(sums, ", ")); c.Fail {
		return errExceptions
	}
	return nil
}
