package main

import (
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/problem"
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
	return `The closing covers all that the ledger holds of the run, which takes a token that can read. To cover only the run as you knew it, name its last actions with --depends-on. Readers believe "succeeded" from the run's first author, and from those whom they name with --closer.

` + example(`poccd act close-run succeeded --key planner.pem --run q4-report`)
}

func (c *closeRunCmd) Run(a *actor) error {
	run := a.flags.RunID
	if run == "" {
		return errors.New("name the run with --run")
	}
	if len(a.flags.DependsOn) > 0 {
		return a.state(client.CloseRun(c.Outcome))
	}
	cover, err := a.agent.Cover(a.ctx, run)
	switch {
	case errors.Is(err, problem.Forbidden):
		warn(a.out, "This token cannot read the run, so the closing covers none of it. Name its last actions with --depends-on.")
	case err != nil:
		return err
	case c.Outcome == schema.Succeeded && cover.FirstAuthor != "" && cover.FirstAuthor != a.agent.ID():
		warn(a.out, fmt.Sprintf("%s began this run, so this closing counts only for a reader who gives --closer %s.",
			cover.FirstAuthor, a.agent.ID()))
	}
	return a.record(client.CloseRun(c.Outcome), []client.Option{client.Because(a.content), client.DependsOn(cover.Last...)})
}
