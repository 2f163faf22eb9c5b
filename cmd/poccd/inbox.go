package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

type inboxCmd struct {
	Agent agentID `arg:"" help:"A name or a did:key."`
	textFlags
	reading
}

func (*inboxCmd) Help() string { return example(`poccd inbox "$(poccd key show coder.pem)"`) }

func (c *inboxCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	inbox, err := ledger.Inbox(ctx, string(c.Agent))
	if err != nil {
		return err
	}
	// A name may be given tasks before it has a key, so a misspelt one is no error.
	if _, err := ledger.Keys(ctx, string(c.Agent)); errors.Is(err, problem.NotFound) && !identity.IsDID(string(c.Agent)) {
		warn(out, fmt.Sprintf("No key is bound to the name %s; check its spelling with \"poccd agent list\".", c.Agent))
	}
	return out.result(map[string]any{"owes": inbox.Owes, "challenges": inbox.Challenges, "reviews": inbox.Reviews}, func() {
		out.linef("%s owes %s, has %s to answer, and %s to review.", c.Agent,
			export.Count(len(inbox.Owes), "task", "tasks"), export.Count(len(inbox.Challenges), "challenge", "challenges"), export.Count(len(inbox.Reviews), "delivery", "deliveries"))
		c.section(out, "Tasks that it owes", inbox.Owes)
		c.section(out, "Challenges to answer", inbox.Challenges)
		c.section(out, "Fulfilled tasks to review", inbox.Reviews)
	})
}
