package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
)

type eraseCmd struct {
	selectionFlags
	reason
	remote
}

// reason is the flag of a command that makes a statement for the operator.
type reason struct {
	Reason *string `placeholder:"TEXT" help:"Why. It is stored as the statement's content."`
}

func (r reason) options() []client.Option {
	if r.Reason == nil {
		return nil
	}
	return []client.Option{client.Because(client.Text(*r.Reason))}
}

func (*eraseCmd) Help() string {
	return `It takes an admin token, and cannot be undone. The erasure is logged, and then the content and its salt ` +
		`are overwritten. The actions stay, and so do their proofs. To erase by age as time goes on, use ` +
		`"serve --retain"; for a ledger that is retired or on hold, "purge".

Examples:

    poccd erase --run support-4417 --reason "The customer asked"
    poccd erase --before 6mo --dry-run`
}

func (c *eraseCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if c.DryRun || c.mustAsk() {
		stored, err := ledger.StoredContent(ctx, c.selection())
		if err != nil {
			return err
		}
		if c.DryRun {
			return showStored(out, "Would erase", stored)
		}
		if err := confirmLoss(out, "erase", ledger.Origin(), stored); err != nil {
			return err
		}
	}
	record, err := ledger.Authority().Record(ctx, c.erasure(), c.options()...)
	if err != nil {
		return pointToPurge(err)
	}
	return c.recorded(out, record)
}

func (c *eraseCmd) erasure() client.Draft {
	switch {
	case c.Action != "":
		return client.Erase(client.ID(c.Action))
	case c.RunID != "":
		return client.EraseRun(c.RunID)
	case c.Agent != "":
		return client.EraseAgent(string(c.Agent))
	}
	return client.EraseBefore(*c.Before.at)
}

// pointToPurge adds the way out to the refusals that a ledger which cannot log gives.
func pointToPurge(err error) error {
	if errors.Is(err, problem.InvalidTransition) || errors.Is(err, problem.Unavailable) {
		return fmt.Errorf("%w. In a ledger that is retired or on hold, `poccd purge` destroys content", err)
	}
	return err
}
