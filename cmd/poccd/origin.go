package main

import (
	"context"
	"fmt"

	"github.com/pocc-ledger/pocc/merkle"
)

// originFlags name the ledger for which something is signed, with no need to reach it.
type originFlags struct {
	Origin string `placeholder:"NAME" help:"The ledger that it is for. Without it, the one in --policy, or else the one at --url."`
	remote
}

func (c *originFlags) origin(ctx context.Context) (string, error) {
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
