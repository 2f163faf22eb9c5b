package main

import (
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/schema"
)

type assertCmd struct{}

func (*assertCmd) Help() string {
	return example(`poccd act assert --key analyst.pem --text "Revenue rose 4%" --run q4-report`)
}

func (*assertCmd) Run(a *actor) error { return a.act(client.Assert(a.content)) }

type challengeCmd struct {
	Target string `arg:"" help:"The action that is disputed."`
}

func (*challengeCmd) Help() string {
	return "An ASSERT, REVISE or COMMIT gets a CHALLENGE, and any other action a dispute statement.\n\n" +
		example(`poccd act challenge "$claim" --key checker.pem --text "The filing says 2%"`)
}

func (c *challengeCmd) Run(a *actor) error {
	return a.act(client.Challenge(a.ref(c.Target), a.content))
}

type reviseCmd struct {
	Original string `arg:"" help:"Your claim, or its latest revision."`
}

func (*reviseCmd) Help() string {
	return example(`poccd act revise "$claim" --key analyst.pem --text "Revenue rose 2%"`)
}

func (c *reviseCmd) Run(a *actor) error { return a.act(client.Revise(a.ref(c.Original), a.content)) }

// due is the flag of a task that may have a deadline.
type due struct {
	Deadline moment `placeholder:"WHEN" help:"When it is due: a time, a date or a duration from now."`
}

func (d due) options(more ...client.Option) []client.Option {
	if d.Deadline.set {
		return append(more, client.Deadline(d.Deadline.ahead()))
	}
	return more
}

type commitCmd struct {
	Conditions  jsonValue `default:"{}" placeholder:"JSON" help:"The terms, kept in the action for ever."`
	Beneficiary agentID   `placeholder:"AGENT" help:"The agent to whom it is owed, who may cancel and review it."`
	due
}

func (*commitCmd) Help() string {
	return example(`poccd act commit --key coder.pem --text "Ship the fix" --beneficiary "$PLANNER" --deadline 2h`)
}

func (c *commitCmd) Run(a *actor) error {
	return a.act(client.Commit(a.content, c.Conditions.raw), c.options(client.Beneficiary(string(c.Beneficiary)))...)
}

type delegateCmd struct {
	Agent  agentID    `arg:"" help:"The agent that is to do it, or '*' (in quotes) for whichever claims it."`
	Parent string     `placeholder:"ID" help:"The delegation to you of which this is a part."`
	Scope  jsonObject `placeholder:"JSON" help:"What the delegate may do. The ledger keeps it, and does not judge it."`
	due
}

func (*delegateCmd) Help() string {
	return example(`poccd act delegate "$CODER" --key planner.pem --file ticket.md --deadline 1d`)
}

func (c *delegateCmd) Run(a *actor) error {
	options := c.options(client.Edit(func(action *schema.Action) { action.Scope = c.Scope.members }))
	if c.Parent != "" {
		options = append(options, client.Under(a.ref(c.Parent)))
	}
	return a.act(client.Delegate(string(c.Agent), a.content), options...)
}

type fulfillCmd struct {
	Task string `arg:"" help:"Your COMMIT, or a DELEGATE to you."`
}

func (*fulfillCmd) Help() string {
	return example(`poccd act fulfill "$task" --key coder.pem --file fix.patch`)
}

func (c *fulfillCmd) Run(a *actor) error { return a.act(client.Fulfill(a.ref(c.Task), a.content)) }

type reasonCmd struct {
	PoC jsonObject `name:"poc" placeholder:"JSON" help:"Proof of Cognition data. The ledger keeps it, and does not judge it."`
}

func (*reasonCmd) Help() string {
	return example(`poccd act reason --key planner.pem --file thoughts.txt --depends-on "$claim"`)
}

func (c *reasonCmd) Run(a *actor) error {
	return a.act(client.Reason(a.content), client.Edit(func(action *schema.Action) { action.PoC = c.PoC.members }))
}
