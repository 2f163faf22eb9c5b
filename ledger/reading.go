package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A reading is one request for a page. All pages of an answer are of the ledger at
// one size and time, which their cursors carry. So the server needs to keep
// nothing, and cursors survive a restart.
type reading struct {
	*Ledger
	api.Query
	// question tells this answer's cursors from those of any other.
	question string
	newest   *snapshot
	size     uint64
	time     time.Time
	// from is where the page begins, in terms that depend on the question.
	from uint64
	// room is how many more bytes of content the answer may hold, over all its pages.
	room *int
}

// begin works out which state of the ledger a query is about.
func (l *Ledger) begin(question string, q api.Query) (reading, error) {
	s := l.published.Load()
	if q.Under != nil {
		if s = (&snapshot{*q.Under, s.lastReceived, s.replaced}); l.Checkpoint().Size > s.Size {
			s.replaced = closed
		}
	}
	q.Limit = cmp.Or(q.Limit, api.DefaultPageSize)
	r := reading{Ledger: l, Query: q, question: question, newest: s, size: s.Size, time: l.timeAfter(s), room: new(schema.MaxContentSize)}
	switch size, bySize := q.AsOf.Size(); {
	case q.Cursor != "":
		err := r.readCursor()
		return r, err
	case q.AsOf == "":
		return r, nil
	case bySize && (size < 1 || size > s.Size):
		return r, problem.BadParameter("as_of", "must be a time, or a tree size from 1 to %d", s.Size)
	case bySize:
		err := r.ask(func(h *query.Reader) error { r.size, r.time = size, h.Node(size-1).ReceivedAt; return nil })
		return r, err
	}
	if then := schema.Instant(string(q.AsOf)).Truncate(time.Millisecond); then.Before(r.time) {
		r.time = then
	}
	err := r.ask(func(h *query.Reader) error { r.size = dag.SizeAt(h, r.time.Add(time.Millisecond)); return nil })
	if err == nil && r.size == 0 {
		err = problem.BadParameter("as_of", "is before the ledger began")
	}
	return r, err
}

// ask calls use with the index as of the reading.
func (r *reading) ask(use func(*query.Reader) error) error {
	return r.index.Read(r.size, func(v *index.View) error { return use(query.NewReader(v, r.charter, r.time, r.Newest)) })
}

// cursor ends in a check of the ledger and the question, since with another of
// either it would silently skip entries.
func (r *reading) cursor(next uint64) string {
	var raw []byte
	for _, number := range [...]uint64{next, r.size, uint64(r.time.UnixMilli())} {
		raw = binary.BigEndian.AppendUint64(raw, number)
	}
	asked := api.Query{Filter: r.Filter, Depth: r.Depth, Kind: r.Kind, Newest: r.Newest, Closers: r.Closers}.Values().Encode()
	check := sha256.Sum256(append([]byte(r.charter.LogKey+"\n"+r.question+"\n"+asked+"\n"), raw...))
	return base64.RawURLEncoding.EncodeToString(append(raw, check[:6]...))
}

func (r *reading) readCursor() error {
	var raw [24]byte
	decoded, _ := base64.RawURLEncoding.DecodeString(r.Cursor) // what it cannot read fails the check
	copy(raw[:], decoded)
	r.from, r.size = binary.BigEndian.Uint64(raw[0:]), binary.BigEndian.Uint64(raw[8:])
	r.time = time.UnixMilli(int64(binary.BigEndian.Uint64(raw[16:])))
	if r.cursor(r.from) != r.Cursor || r.size > r.newest.Size || r.from > r.size {
		return problem.BadParameter("cursor", "is not a next_cursor that this ledger gave for this request; repeat the path and filters of the first page, or start again without it")
	}
	return nil
}

// pageOf returns a page that goes on at next, unless that is the size.
func pageOf[T any](r *reading, items []T, next uint64) api.Paged[T] {
	page := api.Paged[T]{Items: items, AsOf: api.Moment{Size: r.size, Time: api.Time{Time: r.time}}}
	if next < r.size {
		page.NextCursor = r.cursor(next)
	}
	return page
}

// resumed returns the work that the page before has left for this one, or else
// starts it anew. Without this, a long answer would take quadratic time.
func resumed[T any](r *reading, start func() T) T {
	if kept, ok := r.savedPages.Peek(r.Cursor); ok {
		r.savedPages.Remove(r.Cursor)
		select {
		case work := <-kept.(chan any):
			return work.(T) // the cursor's check covers the question
		default:
		}
	}
	return start()
}

// pause keeps work for the page at cursor, if there is one. Several requests may
// have that cursor, and the channel gives the work to only one of them.
func (r *reading) pause(cursor string, work any) {
	if cursor != "" {
		once := make(chan any, 1)
		once <- work
		r.savedPages.Add(cursor, once)
	}
}

// complete adds to a page what the index does not know: each item's action, and as
// asked its content and its proof.
func complete[T any](r *reading, page *api.Paged[T], itemOf func(*T) *api.Item) error {
	items, indexes := make([]*api.Item, len(page.Items)), make([]uint64, len(page.Items))
	for i := range page.Items {
		items[i] = itemOf(&page.Items[i])
		indexes[i] = items[i].Index
	}
	entries, err := r.store.ReadEntries(indexes)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i].Action, _, err = schema.SplitEntry(entries[i])
	}
	if err == nil && !r.NoContent {
		err = r.addContent(items)
	}
	if err != nil || !r.Proofs {
		return err
	}
	hashes, err := merkle.ProveInclusion(r.store, r.newest.Size, indexes...)
	for i := range hashes {
		items[i].Inclusion = hashes[i]
	}
	page.Checkpoint = r.newest.Note
	return err
}

func find(h dag.History, id string) (dag.Node, error) {
	n, ok := dag.Find(h, id)
	if !ok {
		return n, problem.New(problem.NotFound, "the log holds no action with the id %.300q", id)
	}
	return n, nil
}
