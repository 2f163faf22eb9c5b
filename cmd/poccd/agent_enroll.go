package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func withDesk[T any](r *remote, call func(enroll.Client) (T, error)) (T, error) {
	return with(r, book.NewRemote, func(remote *book.Remote) (T, error) { return call(enroll.Client{Remote: remote}) })
}

type agentInviteCmd struct {
	Name     agentID `arg:"" help:"The name that its holder may register."`
	ValidFor period  `placeholder:"DURATION" help:"How long it lasts: 7d by default."`
	remote
}

func (*agentInviteCmd) Help() string {
	return "It takes an admin token. An invitation is a secret, and good for one registration. " +
		"It ends with that token, and \"poccd token revoke\" withdraws it.\n\n" +
		example("invitation=$(poccd agent invite coder)")
}

func (c *agentInviteCmd) Run(ctx context.Context, out *console) error {
	i, err := withDesk(&c.remote, func(desk enroll.Client) (enroll.Invitation, error) {
		return desk.Invite(ctx, string(c.Name), time.Duration(c.ValidFor))
	})
	if err != nil {
		return err
	}
	return out.result(i, func() {
		out.linef("%s", i.Invitation)
		out.notef("Until %s, its holder can run: poccd agent register %s --key FILE --invitation INVITATION", i.ExpiresAt, i.Agent)
		out.notef("To withdraw it: poccd token revoke %s", i.ID)
	})
}

// holder is the arguments of a command in which a named agent answers a challenge.
type holder struct {
	Name agentID `arg:"" help:"Your name."`
	Key  string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"Your private key."`
}

type agentRegisterCmd struct {
	holder
	Invitation string `env:"POCC_INVITATION" placeholder:"TEXT" help:"From \"agent invite\". Without one, it takes an admin token."`
	remote
}

func (*agentRegisterCmd) Help() string {
	return "It answers a challenge, binds the name to the key, and prints a token that may append for that name.\n\n" +
		example(`token=$(poccd agent register coder --key coder.pem --invitation "$invitation")`)
}

func (c *agentRegisterCmd) Run(ctx context.Context, out *console) error {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return err
	}
	r, err := withDesk(&c.remote, func(desk enroll.Client) (enroll.Registered, error) {
		return desk.Register(ctx, string(c.Name), key, c.Invitation)
	})
	if err != nil {
		return err
	}
	return out.result(r, func() {
		out.linef("%s", r.Token)
		out.notef("Registered %s as entry %d. That token is shown only this once.", r.Agent, r.Index)
	})
}

type agentHeartbeatCmd struct {
	holder
	remote
}

func (*agentHeartbeatCmd) Help() string {
	return "The agent's card then shows when it was last seen.\n\n" + example("poccd agent heartbeat coder --key coder.pem")
}

func (c *agentHeartbeatCmd) Run(ctx context.Context, out *console) error {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return err
	}
	stated, err := withDesk(&c.remote, func(desk enroll.Client) (api.Stated, error) { return desk.Heartbeat(ctx, string(c.Name), key) })
	if err != nil {
		return wrongKey(err, c.Key, string(c.Name))
	}
	return out.result(stated, func() { out.linef("%s was alive at %s, by entry %d.", c.Name, stated.ReceivedAt, stated.Index) })
}

type agentReportCmd struct {
	Agent    agentID        `arg:"" help:"The agent that you report."`
	Category schema.Outcome `arg:"" optional:"" enum:"malicious,payment_fraud,sandbox_violation" default:"malicious" help:"malicious, payment_fraud or sandbox_violation."`
	signing
	reason
	remote
}

func (*agentReportCmd) Help() string {
	return "Reports from three registered agents revoke an agent's passports, and so does one from a detector.\n\n" +
		example(`poccd agent report scraper --as coder --key coder.pem --reason "It sent a forged invoice"`)
}

func (c *agentReportCmd) Run(ctx context.Context, out *console) error {
	agent, err := c.agent(ctx, &c.remote)
	if err != nil {
		return err
	}
	_, err = with(&c.remote, passport.NewClient, func(issuer *passport.Client) (passport.Score, error) { return issuer.Score(ctx, string(c.Agent)) })
	if errors.Is(err, problem.NotFound) {
		warn(out, fmt.Sprintf("%s is no registered name, so this report revokes no passport.", c.Agent))
	}
	record, err := agent.Record(ctx, client.Report(string(c.Agent), c.Category), c.options()...)
	if err != nil {
		return wrongKey(err, c.Key, agent.ID())
	}
	return c.recorded(out, record)
}

// decree is the flags of a command that has the authority make a statement about an agent.
type decree struct {
	reason
	remote
}

func (d *decree) state(ctx context.Context, out *console, s schema.Statement) error {
	ledger, err := d.dial(ctx)
	if err != nil {
		return err
	}
	if _, err := ledger.Keys(ctx, s.Agent); err != nil { // a misspelt name would seem done
		return err
	}
	record, err := ledger.Authority().Record(ctx, client.State(s), d.options()...)
	if err != nil {
		return err
	}
	return d.recorded(out, record)
}

type agentClearCmd struct {
	Agent agentID `arg:"" help:"The agent's name, or for an agent of another ledger its did:key."`
	decree
}

func (*agentClearCmd) Help() string {
	return "It takes an admin token. Revoked passports stay revoked, but the agent can get a new one, and its suspended records and stamps hold again.\n\n" + example(`poccd agent clear scraper --reason "The invoice was real"`)
}

func (c *agentClearCmd) Run(ctx context.Context, out *console) error {
	return c.state(ctx, out, schema.Statement{Type: schema.AgentClear, Agent: string(c.Agent)})
}

type agentDetectorCmd struct {
	Agent    agentID        `arg:"" help:"The detector's name or did:key."`
	Category schema.Outcome `arg:"" enum:"payment_fraud,sandbox_violation" help:"payment_fraud or sandbox_violation."`
	Dismiss  bool           `help:"End the appointment. Its earlier reports still count."`
	decree
}

func (*agentDetectorCmd) Help() string {
	return "It takes an admin token. From then on, one report of that category by the detector revokes an agent's passports.\n\n" + example("poccd agent detector sandbox-monitor sandbox_violation")
}

func (c *agentDetectorCmd) Run(ctx context.Context, out *console) error {
	s := schema.Statement{Type: schema.DetectorAppoint, Agent: string(c.Agent), Category: c.Category}
	if c.Dismiss {
		s.Type = schema.DetectorDismiss
	}
	return c.state(ctx, out, s)
}
