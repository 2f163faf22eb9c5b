package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/problem"
)

type tailCmd struct {
	filterFlags
	After *uint64 `placeholder:"ENTRY" help:"Begin after this entry. By default it begins at --from, or else now."`
	Limit uint64  `placeholder:"N" help:"Stop after this many. By default it runs until interrupted."`
	textFlags
	remote
}

// tailPatience is the least time for which tail waits for a ledger that has gone.
const tailPatience = 10 * time.Minute

func (*tailCmd) Help() string {
	return "Each action is verified. It rides out a restart of the ledger, with no gap or repeat.\n\n" + example("poccd tail --type challenge")
}

func (c *tailCmd) Run(ctx context.Context, out *console) error {
	first, err := c.dial(ctx) // with the usual patience, so that a wrong address fails soon
	if err != nil {
		return err
	}
	c.Retry = max(c.Retry, tailPatience)
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	filter, after := c.filter(), first.Checkpoint().Size-1
	if c.After != nil {
		after = *c.After
	} else if !filter.From.IsZero() {
		after = 0
	}
	if !out.json {
		out.linef("%s", recordHeader)
	}
	if err := out.flush(); err != nil {
		return err
	}
	var n uint64
	for record, err := range ledger.Follow(ctx, filter, after) {
		if errors.Is(err, problem.BadRequest) {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w; go on later with --after %d", err, after)
		}
		if err := cmp.Or(out.result(record, func() { c.row(out, record) }), out.flush()); err != nil {
			return err
		}
		if after, n = record.Index, n+1; n == c.Limit {
			break
		}
	}
	return nil
}
