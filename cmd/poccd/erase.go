package main

import (
	"context"
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/client"
)

type eraseCmd struct {
	Action string  `xor:"what" required:"" placeholder:"ID" help:"The content of this action."`
	RunID  string  `xor:"what" required:"" name:"run" placeholder:"ID" help:"That of this run's actions so far."`
	Agent  agentID `xor:"what" required:"" placeholder:"AGENT" help:"That of this agent's actions so far."`
	Before moment  `xor:"what" required:"" placeholder:"WHEN" help:"That of all received before a time, a date, or a duration ago."`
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
	return `It takes an admin token, and cannot be undone. The erasure is logged, and then the content and its salt are overwritten. The actions stay, and so do their proofs. To erase by age as time goes on, use "serve --retain".

Examples:

    poccd erase --run support-4417 --reason "The customer asked"
    poccd erase --before 90d`
}

func (c *eraseCmd) Validate() error {
	if c.Before.ago().After(time.Now()) {
		return errors.New("--before is in the future, so it would erase all content; if you mean that, give --before 0s")
	}
	return nil
}

func (c *eraseCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	what := client.EraseBefore(c.Before.ago())
	switch {
	case c.Action != "":
		what = client.Erase(client.ID(c.Action))
	case c.RunID != "":
		what = client.EraseRun(c.RunID)
	case c.Agent != "":
		what = client.EraseAgent(string(c.Agent))
	}
	record, err := ledger.Authority().Record(ctx, what, c.options()...)
	if err != nil {
		return err
	}
	return c.recorded(out, record)
}
