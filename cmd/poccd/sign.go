package main

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

type signCmd struct {
	File      string  `arg:"" default:"-" help:"Actions as JSON objects, or one array of them. Standard input by default."`
	Key       string  `env:"POCC_KEY" required:"" placeholder:"FILE" help:"The agent's private key."`
	As        agentID `env:"POCC_AGENT" placeholder:"NAME" help:"The name that the key is bound to, if it has one."`
	LogWithin period  `placeholder:"DURATION" help:"Let them be appended up to this long from now (at most 30d). Without it they last five minutes."`
	originFlags
}

func (*signCmd) Help() string {
	return `Each action comes out signed, on a line of its own. An action_id, agent_id or timestamp that is left out is filled in, and so is a statement's content_hash. An action given as {"action": …, "content": {"text": …}} keeps its content, which is salted and hashed unless the action has its hash already. With --origin or --policy, nothing touches the network.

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
		defaults := schema.Action{ID: client.NewID(), Agent: cmp.Or(string(c.As), key.DID()), Timestamp: schema.FormatTime(stamp)}
		if c.LogWithin != 0 {
			defaults.LogBy = schema.FormatTime(stamp.Add(time.Duration(c.LogWithin)))
		}
		return schema.SignJSON(raw, defaults, key, origin)
	}
	return readActions(c.File, out.progressBeside("signing"), sign, func(signed *chunk) error {
		for _, action := range signed.actions {
			out.linef("%s", action.Submission())
		}
		now = sync.OnceValue(time.Now)
		return out.flush()
	})
}
