// Package query answers questions about a history, a page at a time. It reads
// only the index, and leaves actions, content and proofs for its caller to add.
package query

import (
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A View is a history whose entries have marks.
type View interface {
	dag.History
	// NextMarked returns the first entry at or after from that may have one of the
	// wanted marks, or else the size.
	NextMarked(from uint64, wanted dag.Marks) uint64
}

// A page stops when it has spent its budget, which keeps every request short
// whatever is asked and however long the log. The unit is a step along a list
// that is in memory already.
const (
	lookupCost = 30
	listBudget = 1300 * lookupCost
	// scanBudget is for reports and runs, which look at every action in them.
	scanBudget = 50_000 * lookupCost
)

// These are how many entries of a lineage are searched for taint, before the answer is that it was not checked.
const (
	// ShortTrace is for a single read, which clients also make just to pin a reference.
	ShortTrace = 2_000
	// LongTrace is for an action's state, and for each page of a timeline.
	LongTrace = 50_000
)

// A Reader is a ledger as of one size and time, for the length of one page.
type Reader struct {
	View
	charter dag.Charter
	now     time.Time
	// backward has its searches go from the last entry to the first.
	backward bool
	spent    int
	doubts   *dag.Doubts
}

// NewReader returns a Reader of v at the time now.
func NewReader(v View, charter dag.Charter, now time.Time, backward bool) *Reader {
	return &Reader{View: v, charter: charter, now: now, backward: backward, doubts: dag.NewDoubts()}
}

// Node implements [dag.History], and counts its cost.
func (r *Reader) Node(index uint64) dag.Node {
	r.spent += lookupCost
	return r.View.Node(index)
}

// Filed implements [dag.History], and counts its cost.
func (r *Reader) Filed(t dag.Topic, from uint64) []uint64 {
	r.spent += lookupCost
	return r.View.Filed(t, from)
}

// Last implements [dag.History], and counts its cost.
func (r *Reader) Last(t dag.Topic, below uint64) (uint64, bool) {
	r.spent += lookupCost
	return r.View.Last(t, below)
}

// Item returns all of an item that the index knows, but for its taint.
func (r *Reader) Item(n dag.Node) api.Item {
	return api.Item{Index: n.Index, ReceivedAt: api.Time{Time: n.ReceivedAt}, State: r.state(n)}
}

// TracedItem is [Reader.Item] with its taint, for which it looks at up to limit entries of its lineage.
func (r *Reader) TracedItem(n dag.Node, limit int) api.Item {
	item := r.Item(n)
	r.doubts.Trace(r, n, &item.State, limit)
	return item
}

func (r *Reader) state(n dag.Node) dag.State {
	s := r.charter.State(r, n, r.now)
	r.doubts.Flag(r, n, &s)
	return s
}

// List returns up to limit entries that match a filter, from an index on, and where
// to go on. That is the size once nothing remains.
func (r *Reader) List(f api.Filter, from uint64, limit int) (items []api.Item, next uint64) {
	items = []api.Item{}
	s := r.search(f, from)
	for r.spent = 0; s.advance(listBudget); s.next++ {
		before := r.spent
		item := r.Item(r.Node(s.at()))
		if !admits(f, item.State) {
			continue
		}
		if len(items) == limit {
			break
		}
		items, r.spent = append(items, item), before // the caller has asked to pay for these
	}
	return items, s.resume()
}

// admits is the part of a filter that topics and marks only narrow.
func admits(f api.Filter, s dag.State) bool {
	return (f.Status == "" || s.Status == f.Status) && (f.Performer == "" || s.Performer == f.Performer) &&
		(!f.Unreviewed || s.Status == dag.Fulfilled && s.ReviewedBy == "")
}

// A seeker returns its first place at or after from, or else the size.
type seeker func(from uint64) uint64

// A search walks the entries on which all its seekers agree, by letting each skip
// the others ahead. It counts in places: indexes, or going backward the distance from the
// last entry.
type search struct {
	reader    *Reader
	seekers   []seeker
	next, end uint64
}

// period returns a search of all that was received within the filter's times.
func (r *Reader) period(f api.Filter, from uint64) *search {
	start, end := uint64(0), r.Size()
	if !f.From.IsZero() {
		start = dag.SizeAt(r, f.From)
	}
	if !f.To.IsZero() {
		end = dag.SizeAt(r, f.To)
	}
	if r.backward {
		start, end = r.Size()-end, r.Size()-start
	}
	return &search{reader: r, next: max(from, start), end: end}
}

// at returns the index of the entry at the place next.
func (s *search) at() uint64 {
	if s.reader.backward {
		return s.reader.Size() - 1 - s.next
	}
	return s.next
}

// seekerOf returns a seeker of the entries under any of the topics.
func (s *search) seekerOf(topics ...dag.Topic) seeker {
	r := s.reader
	if !r.backward {
		return dag.NewCursor(r, topics...).Seek
	}
	return func(from uint64) uint64 {
		place := r.Size()
		for _, t := range topics {
			if index, ok := r.Last(t, r.Size()-from); ok {
				place = min(place, r.Size()-1-index)
			}
		}
		return place
	}
}

// within narrows the search to the entries under any of the topics.
func (s *search) within(topics ...dag.Topic) *search {
	s.seekers = append(s.seekers, s.seekerOf(topics...))
	return s
}

// marked narrows the search to the entries that may have one of the marks. Marks are read
// only forward, so going backward it takes the budget to pass over the others.
func (s *search) marked(wanted dag.Marks) {
	if !s.reader.backward {
		s.seekers = append(s.seekers, func(from uint64) uint64 { return s.reader.NextMarked(from, wanted) })
	}
}

func (r *Reader) search(f api.Filter, from uint64) *search {
	s := r.period(f, from)
	for _, by := range [...]struct {
		value string
		topic func(string) dag.Topic
	}{{f.Hash, dag.WithHash}, {f.Trace, dag.InTrace}, {f.Run, dag.InRun}, {f.Accused, dag.Accusing}, {f.Orderer, dag.OrderedBy}, {f.Agent, dag.ByAgent}} {
		if by.value != "" {
			s.within(by.topic(by.value))
		}
	}
	s.from(f.DependsOn, func(n dag.Node) { s.within(dag.DependantsOf(n.Index)) })
	s.from(f.About, func(n dag.Node) { s.within(dag.About(n.Index)) })
	s.from(f.Chain, s.chain)
	if f.Performer != "" {
		s.within(dag.PerformedBy(f.Performer), dag.PerformedBy(schema.Offer))
	}
	if f.Statement != "" {
		s.within(dag.OfStatement(f.Statement))
	}
	if f.Type != "" {
		s.within(dag.OfType(f.Type))
	}
	if wanted := marksOf(f); wanted != anyMark {
		s.marked(wanted)
	}
	return s
}

const anyMark = ^dag.Marks(0)

func marksOf(f api.Filter) dag.Marks {
	wanted := anyMark
	if f.Status != "" {
		wanted = f.Status.Marks()
	}
	if f.Unreviewed {
		wanted &= dag.Unreviewed
	}
	if f.Status == dag.Open && f.Performer != "" {
		wanted &= dag.Owed // or every open offer would be a candidate
	}
	return wanted
}

// from narrows the search by the action with an id, if one is given. Nothing is
// related to an action that is not there.
func (s *search) from(id string, narrow func(dag.Node)) {
	if id == "" {
		return
	}
	if n, ok := dag.Find(s.reader, id); ok {
		narrow(n)
	} else {
		s.end = 0
	}
}

func (s *search) chain(member dag.Node) {
	if !member.IsAssertion() || member.Statement != "" {
		s.end = 0
	}
	revisions, root := s.seekerOf(dag.RevisionsOf(member.Subject)), member.Subject
	if s.reader.backward {
		root = s.reader.Size() - 1 - root
	}
	s.seekers = append(s.seekers, func(from uint64) uint64 {
		if from <= root {
			return min(root, revisions(from))
		}
		return revisions(from)
	})
}

// advance moves next to the first entry from there on which all agree, and reports
// whether it found one within the budget.
func (s *search) advance(budget int) bool {
	for agreed, i := 0, 0; s.next < s.end && s.reader.spent < budget; i = (i + 1) % len(s.seekers) {
		if agreed == len(s.seekers) {
			return true
		}
		found := s.seekers[i](s.next)
		if s.reader.spent++; found > s.next {
			agreed = 0
		}
		s.next, agreed = found, agreed+1
	}
	return false
}

// resume returns where the next page begins, or the size if there is none.
func (s *search) resume() uint64 {
	if s.next >= s.end {
		return s.reader.Size()
	}
	return s.next
}
