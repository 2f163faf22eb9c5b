package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

type signCmd struct {
	File      string `arg:"" default:"-" help:"Actions as JSON objects, or one array of them. Standard input by default."`
	Key       string `env:"POCC_KEY" required:"" placeholder:"FILE" help:"The agent's private key."`
	Origin    string `placeholder:"NAME" help:"The ledger that they are for. Without it, the one in --policy, or else the one at --url."`
	LogWithin period `placeholder:"DURATION" help:"Let them be appended up to this long from now (at most 30d). Without it they last five minutes."`
	remote
}

func (*signCmd) Help() string {
	return `Each action comes out signed, on a line of its own. An action_id, agent_id or timestamp that is left out is filled in, and so is a statement's content_hash. With --origin or --policy, nothing touches the network.

Examples:

    poccd sign drafts.jsonl --key agent.pem > spool.jsonl && poccd append spool.jsonl
    poccd sign drafts.jsonl --key agent.pem --policy trust.policy --log-within 7d > spool.jsonl`
}

func (c *signCmd) Run(ctx context.Context, out *console) error {
	key, err := identity.ReadKey(c.Key)
	if err != nil {
		return err
	}
	origin, err := c.origin(ctx)
	if err != nil {
		return err
	}
	// A chunk has one time, so that its actions may refer to each other in any order.
	now := sync.OnceValue(time.Now)
	sign := func(raw []byte) (*schema.Signed, error) {
		stamp := now().Truncate(time.Millisecond)
		defaults := schema.Action{ID: client.NewID(), Agent: key.DID(), Timestamp: schema.FormatTime(stamp)}
		if c.LogWithin != 0 {
			defaults.LogBy = schema.FormatTime(stamp.Add(time.Duration(c.LogWithin)))
		}
		return schema.SignJSON(raw, defaults, key, origin)
	}
	return readActions(c.File, out.progressBeside("signing"), sign, func(signed *chunk) error {
		for _, action := range signed.actions {
			out.linef("%s", action.Bytes())
		}
		now = sync.OnceValue(time.Now)
		return out.flush()
	})
}

func (c *signCmd) origin(ctx context.Context) (string, error) {
	if c.Origin != "" {
		return c.Origin, merkle.CheckOrigin(c.Origin)
	}
	if c.Policy == "" {
		ledger, err := c.dial(ctx)
		if err != nil {
			return "", fmt.Errorf("asking the ledger for its origin, since neither --origin nor --policy gives it: %w", err)
		}
		return ledger.Origin(), nil
	}
	policy, err := merkle.ReadPolicy(c.Policy)
	if err != nil {
		return "", err
	}
	if len(policy.Origins()) > 1 {
		return "", fmt.Errorf("%s trusts several logs; say which with --origin", c.Policy)
	}
	return policy.Origins()[0], nil
}
