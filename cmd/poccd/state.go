package main

import (
	"context"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

type stateCmd struct {
	ID string `arg:"" help:"The action's id."`
	textFlags
	reading
}

func (*stateCmd) Help() string { return example(`poccd state "$task" --as-of 2027-01-02T09:00:00Z`) }

func (c *stateCmd) Run(ctx context.Context, out *console) error {
	ledger, err := c.dial(ctx)
	if err != nil {
		return err
	}
	s, err := ledger.Story(ctx, c.ID)
	if err != nil {
		return err
	}
	result := struct {
		api.Item
		Revisions   []*client.Record `json:"revisions"`
		Challenges  []*client.Record `json:"challenges"`
		Responses   []*client.Record `json:"responses"`
		Delegations []*client.Record `json:"delegations"`
	}{s.Item(), s.Revisions, s.Challenges, s.Responses, s.Delegations}
	return out.result(result, func() {
		describeState(out, s.Record)
		c.text(out, "", s.Record)
		if len(s.Revisions) > 1 {
			c.section(out, "Revision chain, oldest first", s.Revisions)
		}
		c.section(out, "Delegations above it, from the first down", s.Delegations)
		c.section(out, "Challenges", s.Challenges)
		shown := map[uint64]bool{}
		for _, r := range slices.Concat(s.Revisions, s.Challenges) {
			shown[r.Index] = true
		}
		c.section(out, "What else acts on it", slices.DeleteFunc(s.Responses, func(r *client.Record) bool { return shown[r.Index] }))
	})
}
