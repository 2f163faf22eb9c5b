package main

import (
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

type claimCmd struct {
	Offer string `arg:"" help:"A DELEGATE to '*'."`
}

func (*claimCmd) Help() string { return example(`poccd act claim "$offer" --key coder.pem`) }

func (c *claimCmd) Run(a *actor) error { return a.state(client.Claim(a.ref(c.Offer))) }

type closeCmd struct {
	Task    string         `arg:"" help:"An open COMMIT or DELEGATE."`
	Outcome schema.Outcome `arg:"" enum:"failed,declined,cancelled" help:"failed or declined, by its performer; cancelled, by its orderer."`
}

func (*closeCmd) Help() string {
	return example(`poccd act close "$task" failed --key coder.pem --text "The tests do not run"`)
}

func (c *closeCmd) Run(a *actor) error { return a.state(client.CloseTask(a.ref(c.Task), c.Outcome)) }

type reviewCmd struct {
	Task    string         `arg:"" help:"A fulfilled task that you ordered."`
	Verdict schema.Outcome `arg:"" enum:"accepted,rejected" help:"accepted or rejected."`
}

func (*reviewCmd) Help() string {
	return example(`poccd act review "$task" accepted --key planner.pem`)
}

func (c *reviewCmd) Run(a *actor) error { return a.state(client.Review(a.ref(c.Task), c.Verdict)) }

type resolveCmd struct {
	Challenge string         `arg:"" help:"Your own challenge, or as the authority another's."`
	Outcome   schema.Outcome `arg:"" enum:"upheld,withdrawn" help:"upheld or withdrawn."`
}

func (*resolveCmd) Help() string {
	return example(`poccd act resolve "$challenge" withdrawn --key checker.pem`)
}

func (c *resolveCmd) Run(a *actor) error {
	return a.state(client.Resolve(a.ref(c.Challenge), c.Outcome))
}

type closeRunCmd struct {
	Outcome schema.Outcome `arg:"" enum:"succeeded,failed" help:"succeeded or failed."`
}

func (*closeRunCmd) Help() string {
	return "Name the run's last actions with --depends-on: what they rest on is the run as you knew it.\n\n" +
		example(`poccd act close-run succeeded --key planner.pem --run q4-report --depends-on "$review"`)
}

func (c *closeRunCmd) Run(a *actor) error { return a.state(client.CloseRun(c.Outcome)) }
