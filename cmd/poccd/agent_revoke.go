package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type agentRevokeCmd struct {
	Agent       agentID `arg:"" help:"A did:key, or a name for its present key; with --stolen-since, for every key that it has had since then."`
	StolenSince moment  `placeholder:"WHEN" help:"Since when it may have been in other hands. Reports flag what it signed from then on."`
	Key         string  `placeholder:"FILE" help:"Sign as the holder, with this key. Without it, the operator revokes, with an admin token."`
	As          agentID `placeholder:"NAME" help:"The holder's name, to revoke one of its earlier keys."`
	reason
	remote
}

func (*agentRevokeCmd) Help() string {
	return "With --stolen-since, the tokens that are limited to the agent end too.\n\n" +
		example("poccd agent revoke coder --stolen-since 3d")
}

func (c *agentRevokeCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	signer, keys, since := ledger.Authority(), []string{string(c.Agent)}, c.StolenSince.ago()
	named := !identity.IsDID(string(c.Agent))
	if c.Key != "" {
		key, err := identity.ReadKey(c.Key)
		if err != nil {
			return err
		}
		holder := key.DID()
		if named {
			holder, keys[0] = string(c.Agent), key.DID()
		}
		signer = ledger.Named(cmp.Or(string(c.As), holder), key)
	}
	if named && (c.Key == "" || !since.IsZero()) {
		switch held, err := keysHeldSince(ctx, ledger, string(c.Agent), since); {
		case err == nil:
			keys = held
		case c.Key != "" && errors.Is(err, problem.Forbidden):
			warn(out, fmt.Sprintf(
				"This token cannot read which keys the name had before, so only the one in %s is revoked.", c.Key))
		default:
			return err
		}
	}
	if c.Key != "" && len(keys) > 1 {
		return c.revokeTogether(ctx, out, ledger, signer, keys, since)
	}
	for _, did := range keys {
		record, err := signer.Record(ctx, client.Revoke(did, since), c.options()...)
		if err != nil {
			return wrongKey(err, c.Key, signer.ID())
		}
		if err := c.recorded(out, record); err != nil {
			return err
		}
	}
	return nil
}

// revokeTogether sends a holder's revocations as one batch, since the first report of a theft
// ends the holder's own token.
func (c *agentRevokeCmd) revokeTogether(
	ctx context.Context, out *console, ledger *client.Client, holder *client.Agent, keys []string, since time.Time,
) error {
	var batch []*schema.Signed
	for _, did := range keys {
		revocation, err := holder.Sign(client.Revoke(did, since), c.options()...)
		if err != nil {
			return err
		}
		batch = append(batch, revocation)
	}
	records, err := ledger.AppendBatch(ctx, batch)
	if err != nil {
		return wrongKey(err, c.Key, holder.ID())
	}
	for _, record := range records {
		if err := c.recorded(out, record); err != nil {
			return err
		}
	}
	return nil
}

// keysHeldSince returns a name's present key, and before it those that the name has
// had since a time, unless that is zero.
func keysHeldSince(ctx context.Context, ledger *client.Client, name string, since time.Time) (keys []string, _ error) {
	agent, err := ledger.Keys(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Backward(agent.Keys) {
		if keys = slices.Insert(keys, 0, key.Key); since.IsZero() {
			break
		}
		binding, err := ledger.WithoutContent().Get(ctx, key.BoundBy)
		if err != nil || binding.ReceivedAt.Before(since) {
			return keys, err
		}
	}
	return keys, nil
}
