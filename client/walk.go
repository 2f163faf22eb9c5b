package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A Step is an action of a lineage or an impact.
type Step struct {
	*Record
	// Depth counts the references on a shortest way from the start, which is at 0,
	// and Via is the id of the action before this one on that way.
	Depth uint64
	Via   string
}

// A Walk is a lineage or an impact, or a part of one, in order of depth.
type Walk struct {
	Start     string
	Direction dag.Direction
	Steps     []Step
	// NextCursor is set if the walk stopped at its Limit, and Deeper if at its Depth.
	NextCursor string
	Deeper     bool
}

// Bounds cut a walk short. The zero value does not.
type Bounds struct {
	Depth uint64
	Limit int
	// Cursor is the NextCursor of the part before, which had the same Depth.
	Cursor string
}

// Walk returns what an action rests on, or what rests on it.
func (c *Client) Walk(ctx context.Context, id string, direction dag.Direction, bounds Bounds) (*Walk, error) {
	w := &Walk{Start: id, Direction: direction, NextCursor: bounds.Cursor}
	seen := map[string]*schema.Signed{}
	for {
		q := api.Query{Proofs: true, Depth: bounds.Depth, Cursor: w.NextCursor, Limit: api.MaxPageSize}
		if bounds.Limit > 0 {
			q.Limit = min(q.Limit, bounds.Limit-len(w.Steps))
		}
		r, err := askAbout[api.Walk](ctx, c, "v1/actions/%s/"+string(direction), id, q)
		if err != nil {
			return nil, err
		}
		items := make([]api.Item, len(r.answer.Items))
		for i, step := range r.answer.Items {
			items[i] = step.Item
		}
		records, err := r.verify(ctx, r.answer.Checkpoint, items...)
		if err != nil {
			return nil, err
		}
		for i, item := range r.answer.Items {
			step := Step{records[i], item.Depth, item.Via}
			if !w.admits(step, seen, bounds.Cursor != "") {
				return nil, evidence(fmt.Errorf("the %s of %q repeats %q, or has no way to it", direction, id, step.Action.ID))
			}
			w.Steps, seen[step.Action.ID] = append(w.Steps, step), step.Action
		}
		w.NextCursor, w.Deeper = r.answer.NextCursor, r.answer.Deeper
		if w.NextCursor == "" || bounds.Limit > 0 && len(w.Steps) >= bounds.Limit {
			return w, nil
		}
	}
}

// admits checks what a proof does not show: that a signed reference leads to the
// step. In a later part, the action that it came through may not be at hand.
func (w *Walk) admits(step Step, seen map[string]*schema.Signed, laterPart bool) bool {
	refers := func(from *schema.Signed, to string) bool {
		return slices.ContainsFunc(from.References(), func(r schema.Reference) bool { return r.ID == to })
	}
	switch via := seen[step.Via]; {
	case seen[step.Action.ID] != nil:
		return false
	case step.Via == "":
		return step.Action.ID == w.Start
	case w.Direction == dag.Impact:
		return (via != nil || laterPart) && refers(step.Action, step.Via)
	case via == nil:
		return laterPart
	default:
		return refers(via, step.Action.ID)
	}
}
