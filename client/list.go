package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// Page returns one page of a listing, and the cursor of the next if more may
// remain. A page can be empty and still have a next.
func (c *Client) Page(ctx context.Context, q api.Query) (_ []*Record, next string, _ error) {
	q.Proofs = true
	r, err := ask[api.Page](ctx, c, "v1/actions", q)
	if err != nil {
		return nil, "", err
	}
	records, err := r.verify(ctx, r.answer.Checkpoint, r.answer.Items...)
	if err == nil {
		inOrder := slices.Clone(records)
		if q.Newest {
			slices.Reverse(inOrder)
		}
		err = (&listing{filter: q.Filter, gaps: true}).admit(inOrder)
	}
	if err != nil {
		return nil, "", err
	}
	return records, r.answer.NextCursor, nil
}

// List yields every action that matched a filter when the listing began, in log
// order. If it cannot reach the end, it yields an error last.
func (c *Client) List(ctx context.Context, filter api.Filter) iter.Seq2[*Record, error] {
	// The first page is short, so that a caller who wants only a few pays for few.
	return c.listFrom(ctx, api.Query{Filter: filter}, 0)
}

// listFrom yields a listing from the query's cursor on, which has passed the entries
// below next.
func (c *Client) listFrom(ctx context.Context, q api.Query, next uint64) iter.Seq2[*Record, error] {
	q.Proofs = true
	return func(yield func(*Record, error) bool) {
		l := &listing{filter: q.Filter, next: next, gaps: q.Filter != api.Filter{AsOf: q.AsOf}}
		// The size that an answer claims is not signed, so it is held to what is known.
		asOf := cmp.Or(q.AsOf, c.view.AsOf)
		atLeast, bySize := asOf.Size()
		if asOf == "" {
			atLeast = c.Checkpoint().Size
		} else if !bySize {
			atLeast = 0
		}
		Each(q, func(q api.Query) ([]*Record, string, error) {
			r, err := ask[api.Page](ctx, c, "v1/actions", q)
			if err != nil {
				return nil, "", err
			}
			records, err := r.verify(ctx, r.answer.Checkpoint, r.answer.Items...)
			size := max(atLeast, r.answer.AsOf.Size)
			if err = cmp.Or(err, l.admit(records)); err == nil && !l.gaps && r.answer.NextCursor == "" && l.next != size {
				err = evidence(fmt.Errorf("the listing stops after %d of %d entries", l.next, size))
			}
			return records, r.answer.NextCursor, err
		})(yield)
	}
}

// Each yields the items of every page of an answer, and last any error.
func Each[T any](q api.Query, page func(api.Query) (items []T, next string, _ error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for q := q; ; q.Limit = api.MaxPageSize {
			items, next, err := page(q)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if q.Cursor = next; next == "" {
				return
			}
		}
	}
}

// A listing checks what a proof does not show: that an action was asked for.
type listing struct {
	filter api.Filter
	next   uint64
	gaps   bool // whether the filter may skip entries
}

func (l *listing) admit(records []*Record) error {
	for _, r := range records {
		switch {
		case r.Index < l.next:
			return evidence(fmt.Errorf("the listing repeats entry %d, or has it out of order", r.Index))
		case r.Index > l.next && !l.gaps:
			return evidence(fmt.Errorf("the listing skips entry %d", l.next))
		case !l.filter.Admits(schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}):
			return evidence(fmt.Errorf("the listing holds entry %d, which does not match the filter", r.Index))
		}
		l.next = r.Index + 1
	}
	return nil
}
