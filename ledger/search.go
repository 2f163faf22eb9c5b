package ledger

import (
	"sort"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
)

// pageBudget is how many entries a page may pass over without a match. It keeps
// every request short, whatever the filter and however long the log.
const pageBudget = 1500

// A search walks the entries that are under every topic of a filter, by letting
// each topic skip the others ahead.
type search struct {
	cursors   []*dag.Cursor
	next, end uint64
	budget    int
}

func newSearch(h dag.History, f api.Filter, from uint64) *search {
	s := &search{next: from, end: h.Size(), budget: pageBudget}
	if !f.From.IsZero() {
		s.next = max(s.next, sizeAt(h, f.From))
	}
	if !f.To.IsZero() {
		s.end = sizeAt(h, f.To)
	}
	for _, by := range [...]struct {
		value string
		topic func(string) dag.Topic
	}{{f.Hash, dag.WithHash}, {f.Trace, dag.InTrace}, {f.Run, dag.InRun}, {f.Agent, dag.ByAgent}} {
		if by.value != "" {
			s.cursors = append(s.cursors, dag.NewCursor(h, by.topic(by.value)))
		}
	}
	if f.DependsOn != "" {
		n, ok := dag.Find(h, f.DependsOn)
		if !ok {
			s.end = 0
		}
		s.cursors = append(s.cursors, dag.NewCursor(h, dag.DependantsOf(n.Index)))
	}
	if f.Type != "" {
		s.cursors = append(s.cursors, dag.NewCursor(h, dag.OfType(f.Type)))
	}
	if f.Status != "" {
		var topics []dag.Topic
		for _, t := range f.Status.Types() {
			topics = append(topics, dag.OfType(t))
		}
		s.cursors = append(s.cursors, dag.NewCursor(h, topics...))
	}
	return s
}

// advance moves next to the first entry from there that is under every topic,
// and reports whether it found one within the budget.
func (s *search) advance() bool {
	for agreed, i := 0, 0; s.next < s.end && s.budget > 0; i = (i + 1) % len(s.cursors) {
		if agreed == len(s.cursors) {
			return true
		}
		found := s.cursors[i].Seek(s.next)
		if found > s.next && agreed > 0 {
			agreed, s.budget = 0, s.budget-1
		}
		s.next, agreed = found, agreed+1
	}
	return false
}

// sizeAt returns how many entries were received before t.
func sizeAt(h dag.History, t time.Time) uint64 {
	return uint64(sort.Search(int(h.Size()), func(i int) bool { return !h.Node(uint64(i)).ReceivedAt.Before(t) }))
}
