package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/url"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// Get returns the action with the given id, and its state.
func (c *Client) Get(ctx context.Context, id string) (*Record, error) {
	if err := schema.CheckMember("action_id", id); err != nil {
		return nil, fmt.Errorf("an action's id %w", err)
	}
	before := c.Checkpoint()
	found, err := decode[api.Found](c.Fetch(ctx, "v1/actions/"+url.PathEscape(id)+"?proofs=true"))
	if err != nil {
		return nil, err
	}
	records, err := c.verify(ctx, before, found.Checkpoint, []api.Item{found.Item})
	if err != nil {
		return nil, err
	}
	if got := records[0].Action.ID; got != id {
		return nil, evidence(fmt.Errorf("asked for %q, the ledger gave %q", id, got))
	}
	return records[0], nil
}

// Page returns one page of a listing, and the cursor of the next if more may
// remain. A page can be empty and still have a next.
func (c *Client) Page(ctx context.Context, query api.Query) (_ []*Record, next string, _ error) {
	return c.page(ctx, query, 0)
}

// page is [Client.Page] for a listing that has passed the entries below from.
func (c *Client) page(ctx context.Context, query api.Query, from uint64) (_ []*Record, next string, _ error) {
	query.Proofs = true
	before := c.Checkpoint()
	page, err := decode[api.Page](c.Fetch(ctx, "v1/actions?"+query.Values().Encode()))
	if err != nil {
		return nil, "", err
	}
	records, err := c.verify(ctx, before, page.Checkpoint, page.Items)
	if err != nil {
		return nil, "", err
	}
	// A proof shows that an action is in the log, not that it was asked for.
	for _, r := range records {
		if r.Index < from {
			return nil, "", evidence(fmt.Errorf("the listing repeats entry %d, or has it out of order", r.Index))
		}
		if !query.Admits(schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}) {
			return nil, "", evidence(fmt.Errorf("the listing holds entry %d, which does not match the filter", r.Index))
		}
		from = r.Index + 1
	}
	return records, page.NextCursor, nil
}

// List yields every action that matched a filter when the listing began, in log
// order. If it cannot reach the end, it yields an error last.
func (c *Client) List(ctx context.Context, filter api.Filter) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		var from uint64
		// Pages grow, so that a caller who wants only the first few pays for few.
		for query := (api.Query{Filter: filter, Limit: api.DefaultPageSize}); ; query.Limit = api.MaxPageSize {
			records, next, err := c.page(ctx, query, from)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range records {
				if from = r.Index + 1; !yield(r, nil) {
					return
				}
			}
			if query.Cursor = next; next == "" {
				return
			}
		}
	}
}

func (c *Client) verify(ctx context.Context, before merkle.Checkpoint, note string, items []api.Item) ([]*Record, error) {
	records, errs := make([]*Record, len(items)), make([]error, len(items))
	parallel.For(len(items), func(i int) {
		item := items[i]
		action, err := schema.Parse(item.Action)
		if err == nil {
			err = checkAuthor(action, c.origin)
		}
		if err != nil {
			errs[i] = evidence(fmt.Errorf("entry %d: %w", item.Index, err))
		}
		records[i] = &Record{Action: action, Index: item.Index, ReceivedAt: item.ReceivedAt.Time, State: item.State, inclusion: item.Inclusion}
	})
	err := cmp.Or(errs...)
	if err == nil {
		_, err = c.heads.accept(ctx, before, note, records)
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}
