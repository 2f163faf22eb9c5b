package ledger

import (
	"cmp"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func find(h dag.History, id string) (dag.Node, error) {
	n, ok := dag.Find(h, id)
	if !ok {
		return n, problem.New(problem.NotFound, "the log holds no action with the id %.300q", id)
	}
	return n, nil
}

// Get returns an action and its state, and if asked its proof.
func (l *Ledger) Get(id string, proof bool) (api.Found, error) {
	s := l.published.Load()
	items := make([]api.Item, 1)
	err := l.read(s.Size, func(h dag.History) error {
		n, err := find(h, id)
		if err == nil {
			items[0] = l.item(h, n, l.timeAfter(s))
		}
		return err
	})
	if err != nil {
		return api.Found{}, err
	}
	checkpoint, err := l.complete(items, s, proof)
	return api.Found{Item: items[0], Checkpoint: checkpoint}, err
}

// List returns one page of the actions that match a query, in log order. All the
// pages of one listing show the ledger as it was when the first was read.
func (l *Ledger) List(q api.Query) (api.Page, error) {
	s := l.published.Load()
	at := bookmark{size: s.Size, now: l.timeAfter(s)}
	if q.Cursor != "" {
		var err error
		if at, err = l.readCursor(q.Cursor, q.Filter, s.Size); err != nil {
			return api.Page{}, err
		}
	}
	page := api.Page{Items: []api.Item{}}
	err := l.read(at.size, func(h dag.History) error {
		search := newSearch(h, q.Filter, at.next)
		for limit := cmp.Or(q.Limit, api.DefaultPageSize); search.advance(); search.next++ {
			item := l.item(h, h.Node(search.next), at.now)
			if q.Status != "" && item.State.Status != q.Status {
				search.budget--
				continue
			}
			if len(page.Items) == limit {
				break
			}
			page.Items = append(page.Items, item)
		}
		if at.next = search.next; at.next < search.end {
			page.NextCursor = l.cursor(at, q.Filter)
		}
		return nil
	})
	if err != nil {
		return api.Page{}, err
	}
	page.Checkpoint, err = l.complete(page.Items, s, q.Proofs)
	return page, err
}

// item returns all of an item that the index knows.
func (l *Ledger) item(h dag.History, n dag.Node, now time.Time) api.Item {
	return api.Item{Index: n.Index, ReceivedAt: api.Time{Time: n.ReceivedAt}, State: l.charter.State(h, n, now)}
}

// complete adds to items what the log knows: their actions, and if asked their
// proofs, whose checkpoint it returns.
func (l *Ledger) complete(items []api.Item, s *snapshot, proofs bool) (checkpoint string, err error) {
	indexes := make([]uint64, len(items))
	for i, item := range items {
		indexes[i] = item.Index
	}
	entries, err := l.store.ReadEntries(indexes)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i].Action, _, err = schema.SplitEntry(entries[i])
	}
	if err != nil || !proofs {
		return "", err
	}
	hashes, err := merkle.ProveInclusion(l.store, s.Size, indexes...)
	for i := range hashes {
		items[i].Inclusion = hashes[i]
	}
	return s.Note, err
}
