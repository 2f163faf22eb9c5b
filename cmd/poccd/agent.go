package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type agentCmd struct {
	Add     agentAddCmd     `cmd:"" help:"Bind a name to a key, as the operator."`
	Request agentRequestCmd `cmd:"" help:"Print the command with which the operator can bind your key."`
	Rotate  agentRotateCmd  `cmd:"" help:"Move a name to a new key, as its holder."`
	Revoke  agentRevokeCmd  `cmd:"" help:"Stop a key from signing."`
	List    agentListCmd    `cmd:"" help:"List the named agents."`
	Show    agentShowCmd    `cmd:"" help:"Show an agent's keys."`

	Invite    agentInviteCmd    `cmd:"" help:"Invite an agent to register a name, as the operator."`
	Register  agentRegisterCmd  `cmd:"" help:"Register your name and key, and get a token."`
	Heartbeat agentHeartbeatCmd `cmd:"" help:"Show that you are alive and hold your key."`
	Report    agentReportCmd    `cmd:"" help:"Report another agent."`
	Clear     agentClearCmd     `cmd:"" help:"Clear an agent of reports and suspensions, as the operator."`
	Detector  agentDetectorCmd  `cmd:"" help:"Appoint a detector of fraud or sandbox violations, as the operator."`
}

func (*agentCmd) Help() string {
	return `A name outlasts its keys. What an old key signed stays valid for ever.

Examples:

    poccd agent add coder --key coder.pem
    poccd act assert --as coder --key coder.pem --text "Hello"
    poccd agent rotate coder --key coder.pem --new-key coder-2.pem`
}

// wrongKey explains a refused signature. The ledger's own advice is about the bytes
// to sign, which this program has right.
func wrongKey(err error, file, agent string) error {
	if refusal, ok := errors.AsType[*problem.Error](err); ok && refusal.Code == problem.BadSignature {
		refusal.Detail = fmt.Sprintf("%s is not the present key of %s; `poccd agent show` lists an agent's keys", file, agent)
	}
	return err
}

type agentAddCmd struct {
	Name       string `arg:"" help:"Lower-case letters, digits, dots, hyphens and underscores."`
	Key        string `xor:"key" placeholder:"FILE" help:"The agent's private key, which signs its consent and is not sent."`
	DID        string `xor:"key" and:"request" name:"did" placeholder:"DID" help:"Instead, its did:key, from \"agent request\"."`
	Possession string `and:"request" placeholder:"HEX" help:"Its consent, from \"agent request\"."`
	Recover    bool   `help:"Replace the key of a name that has one. Reports show this, and the name needs a new token."`
	reason
	remote
}

func (*agentAddCmd) Help() string {
	return "It takes an admin token. From then on the key acts only as the name.\n\n" + example("poccd agent add coder --key coder.pem")
}

func (c *agentAddCmd) Validate() error {
	if c.Key == "" && c.DID == "" {
		return errors.New("give --key, or the --did and --possession from \"agent request\"")
	}
	return nil
}

func (c *agentAddCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	if c.Key != "" {
		key, err := identity.ReadKey(c.Key)
		if err != nil {
			return err
		}
		c.DID, c.Possession = key.DID(), schema.Possession(ledger.Origin(), c.Name, key)
	}
	switch _, err := ledger.Keys(ctx, c.Name); {
	case err == nil && !c.Recover && !identity.IsDID(c.Name):
		return fmt.Errorf("%s has a key already; its holder changes that with \"agent rotate\", or if it is lost add --recover", c.Name)
	case err != nil && (c.Recover || !errors.Is(err, problem.NotFound)):
		return err
	}
	record, err := ledger.Authority().Record(ctx, client.Bind(c.Name, c.DID, c.Possession), c.options()...)
	if err != nil {
		return err
	}
	return c.recorded(out, record)
}

type agentRequestCmd struct {
	Name agentID `arg:"" help:"The name that you ask for."`
	Key  string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"Your private key."`
	originFlags
}

func (*agentRequestCmd) Help() string {
	return "The private key stays with you.\n\n" + example("poccd agent request coder --key coder.pem --policy trust.policy")
}

func (c *agentRequestCmd) Run(ctx context.Context, out *console) error {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return err
	}
	origin, err := c.origin(ctx)
	if err != nil {
		return err
	}
	s := schema.Statement{Type: schema.KeyBind, Name: string(c.Name), Key: key.DID(), Possession: schema.Possession(origin, string(c.Name), key)}
	return out.result(map[string]any{"statement": s}, func() {
		out.linef("poccd agent add %s --did %s --possession %s", s.Name, s.Key, s.Possession)
	})
}

type agentRotateCmd struct {
	Name   agentID `arg:"" help:"Your name."`
	Key    string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"Its present key."`
	NewKey string  `required:"" placeholder:"FILE" help:"The key that takes over, from \"poccd key new\"."`
	reason
	remote
}

func (*agentRotateCmd) Help() string {
	return "Actions that the old key has signed but not yet delivered will be refused, so append those first.\n\n" +
		example("poccd agent rotate coder --key coder.pem --new-key coder-2.pem")
}

func (c *agentRotateCmd) Run(ctx context.Context, out *console) error {
	old, oldErr := identity.ReadKey(c.Key)
	next, nextErr := identity.ReadKey(c.NewKey)
	ledger, err := c.dial(ctx)
	if err := cmp.Or(oldErr, nextErr, err); err != nil {
		return err
	}
	agent := ledger.Named(string(c.Name), old)
	record, err := agent.Record(ctx, client.Rotate(next), c.options()...)
	if err != nil {
		return wrongKey(err, c.Key, agent.ID())
	}
	return c.recorded(out, record)
}

type agentListCmd struct{ reading }

func (*agentListCmd) Help() string { return example("poccd agent list --as-of 2027-01-01") }

func (c *agentListCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	const row = "%-56s  %-8s  %4v  %s"
	_, err = stream(out, ledger.Names(ctx), fmt.Sprintf(row, "KEY", "STATE", "KEYS", "NAME"), "No name is bound.", func(agent api.Agent) {
		for _, key := range agent.Keys[max(len(agent.Keys)-1, 0):] {
			out.linef(row, key.Key, activity(agent), len(agent.Keys), agent.ID)
		}
	})
	return err
}

func activity(agent api.Agent) string {
	if agent.Active {
		return "active"
	}
	return "inactive"
}

type agentShowCmd struct {
	Agent agentID `arg:"" help:"A name or a did:key."`
	reading
}

func (*agentShowCmd) Help() string { return example("poccd agent show coder") }

func (c *agentShowCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	agent, err := ledger.Keys(ctx, string(c.Agent))
	if err != nil {
		return err
	}
	return out.result(agent, func() {
		out.field("agent", agent.ID+", "+activity(agent))
		for _, key := range agent.Keys {
			out.linef("")
			if out.field("key", key.Key); key.Name != "" {
				out.field("bound", fmt.Sprintf("to %s by %s, entry %d", key.Name, key.BoundBy, key.Index))
			}
			if key.Recovery {
				out.field("recovery", "the operator bound it in place of the key before")
			}
			if out.field("revoked by", key.RevokedBy); !key.StolenSince.IsZero() {
				out.field("stolen since", key.StolenSince.String())
			}
		}
	})
}
