package main

import "context"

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
	return out.result(map[string]any{"owes": inbox.Owes, "challenges": inbox.Challenges, "reviews": inbox.Reviews}, func() {
		out.linef("%s owes %s, has %s to answer, and %s to review.", c.Agent,
			count(len(inbox.Owes), "task", "tasks"), count(len(inbox.Challenges), "challenge", "challenges"), count(len(inbox.Reviews), "delivery", "deliveries"))
		c.section(out, "Tasks that it owes", inbox.Owes)
		c.section(out, "Challenges to answer", inbox.Challenges)
		c.section(out, "Fulfilled tasks to review", inbox.Reviews)
	})
}
