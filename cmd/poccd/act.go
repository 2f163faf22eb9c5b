package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
)

type actCmd struct {
	Assert    assertCmd    `cmd:"" group:"Actions" help:"Make a claim."`
	Challenge challengeCmd `cmd:"" group:"Actions" help:"Dispute an action of any type."`
	Revise    reviseCmd    `cmd:"" group:"Actions" help:"Supersede your own claim."`
	Commit    commitCmd    `cmd:"" group:"Actions" help:"Bind yourself to do something."`
	Delegate  delegateCmd  `cmd:"" group:"Actions" help:"Hand a task to another agent, or offer it to all."`
	Fulfill   fulfillCmd   `cmd:"" group:"Actions" help:"Declare a task done."`
	Reason    reasonCmd    `cmd:"" group:"Actions" help:"Record a step of reasoning."`

	Claim    claimCmd    `cmd:"" group:"Statements" help:"Take an offered task."`
	Close    closeCmd    `cmd:"" group:"Statements" help:"End a task as failed, declined or cancelled."`
	Review   reviewCmd   `cmd:"" group:"Statements" help:"Accept or reject a fulfilled task."`
	Resolve  resolveCmd  `cmd:"" group:"Statements" help:"End a challenge as upheld or withdrawn."`
	CloseRun closeRunCmd `cmd:"" group:"Statements" help:"End a run."`
	Retire   retireCmd   `cmd:"" group:"Statements" help:"End the ledger for good, as its authority."`

	Key string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"The acting agent's private key."`
	As  agentID `env:"POCC_AGENT" placeholder:"NAME" help:"The name that the key is bound to, if it has one."`
	contentFlags
	DependsOn []string   `group:"Action" sep:"none" placeholder:"ID" help:"An action that this one relied on. Can be repeated."`
	RunID     string     `group:"Action" name:"run" env:"POCC_RUN" placeholder:"ID" help:"The run that it belongs to."`
	ID        string     `group:"Action" placeholder:"ID" help:"Its id, instead of a new UUIDv7."`
	Label     string     `group:"Action" placeholder:"NAME" help:"A readable name for the agent. Nothing vouches for it."`
	Source    string     `group:"Action" placeholder:"KIND:NAME" help:"The words are those of a human, tool or system, such as human:reviewer."`
	TraceID   string     `group:"Action" placeholder:"HEX" help:"W3C trace id."`
	SpanID    string     `group:"Action" placeholder:"HEX" help:"W3C span id."`
	Metadata  jsonObject `group:"Action" placeholder:"JSON" help:"An object to keep in the action, for ever."`
	Proof     string     `placeholder:"FILE" help:"Save the action's proof."`
	remote
}

func (*actCmd) Help() string {
	return `The action is signed, sent with its content, and its proof verified. Its id goes to standard output, for later actions to name.

Examples:

    claim=$(poccd act assert --key analyst.pem --file findings.md)
    task=$(poccd act delegate "$CODER" --key planner.pem --text "Fix it" --depends-on "$claim")
    poccd act fulfill "$task" --key coder.pem --file fix.patch`
}

// An actor is an agent that is connected to its ledger, and about to act.
type actor struct {
	ctx     context.Context
	out     *console
	flags   *actCmd
	ledger  *client.Client
	agent   *client.Agent
	content client.Content
	err     error // from looking up a reference
}

// ProvideActor is how kong gives each subcommand its actor.
func (c *actCmd) ProvideActor(ctx context.Context, out *console) (*actor, error) {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return nil, err
	}
	a := &actor{ctx: ctx, out: out, flags: c}
	if a.content, err = c.read(); err != nil {
		return nil, err
	}
	if a.ledger, err = c.dial(ctx); err != nil {
		return nil, err
	}
	a.agent = a.ledger.Named(cmp.Or(string(c.As), key.DID()), key)
	return a, nil
}

// ref fetches an action so that it can be pinned. A token that may only append
// has to do with the id, and an unknown id is left for the ledger to refuse.
func (a *actor) ref(id string) client.Ref {
	record, err := a.ledger.WithoutContent().Get(a.ctx, id)
	if err == nil {
		return record
	}
	if !errors.Is(err, problem.Forbidden) && !errors.Is(err, problem.NotFound) {
		a.err = err
	}
	return client.ID(id)
}

// act records an action that has content.
func (a *actor) act(what client.Draft, options ...client.Option) error {
	if !a.flags.given() {
		return errors.New("say what the action is about, with --text, --file or --hash")
	}
	return a.record(what, options)
}

// state records a statement, whose content is its reason and may be left out.
func (a *actor) state(what client.Draft) error {
	return a.record(what, []client.Option{client.Because(a.content)})
}

func (a *actor) record(what client.Draft, options []client.Option) error {
	options = append(options, a.commonOptions()...)
	if a.err != nil {
		return a.err
	}
	record, err := a.agent.Record(a.ctx, what, options...)
	if unconfirmed, ok := errors.AsType[*client.UnconfirmedError](err); ok {
		a.out.aside(string(unconfirmed.Actions[0].Submission()))
		return fmt.Errorf("%w; pass the line above to `poccd append`, which logs it only if it is not there yet", err)
	}
	if err != nil {
		return wrongKey(err, a.flags.Key, a.agent.ID())
	}
	err = a.flags.recorded(a.out, record)
	if err != nil || a.flags.Proof == "" {
		return err
	}
	if err := saveEvidence(a.flags.Proof, record.Proof().Marshal()); err != nil {
		return fmt.Errorf("the action is recorded, but its proof is not saved; fetch it with `poccd prove`: %w", err)
	}
	return nil
}

func (a *actor) commonOptions() []client.Option {
	f := a.flags
	options := []client.Option{client.InRun(f.RunID), client.Label(f.Label), client.Trace(f.TraceID, f.SpanID), client.Metadata(f.Metadata.members)}
	for _, id := range f.DependsOn {
		options = append(options, client.DependsOn(a.ref(id)))
	}
	if f.ID != "" {
		options = append(options, client.WithID(f.ID))
	}
	if f.Source != "" {
		kind, name, _ := strings.Cut(f.Source, ":")
		options = append(options, client.Reporting(kind, name))
	}
	return options
}
