package modeltest

import (
	"bytes"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
)

// A moment is the ledger of which a question is asked, and how to ask for it.
type moment struct {
	*model
	now  time.Time
	asOf api.AsOf
}

func (w *world) present() moment { return moment{model: w.model.clone(), now: w.now()} }

func (w *world) atSize(size int) moment {
	w.seen.note("as of a size")
	return moment{w.model.upTo(size), w.model.log[size-1].receivedAt, api.AtSize(uint64(size))}
}

// atTime may be yet to come.
func (w *world) atTime(t time.Time) moment {
	w.seen.note("as of a time")
	t = slices.MaxFunc([]time.Time{t, w.model.log[0].receivedAt}, time.Time.Compare)
	then := slices.MinFunc([]time.Time{t.Truncate(time.Millisecond), w.now()}, time.Time.Compare)
	known := w.model.where(func(e *entry) bool { return !e.receivedAt.After(then) })
	return moment{w.model.upTo(len(known)), then, api.AtTime(t)}
}

func (w *world) anyMoment() moment {
	switch w.g.IntN(4) {
	case 0:
		return w.atSize(1 + w.g.IntN(len(w.model.log)))
	case 1:
		return w.atTime(w.g.bound(w.model).Add(oneOf(w.g, 0, 0, 2*time.Second, time.Hour)))
	}
	return w.present()
}

// url returns the request for a query at this moment.
func (at moment) url(route string, q api.Query) string {
	q.AsOf = at.asOf
	return route + "?" + q.Values().Encode()
}

func actionPath(id string) string { return "/v1/actions/" + url.PathEscape(id) }

// same holds what the server says against what the model does, as JSON.
func (w *world) same(what string, got, want any) {
	w.t.Helper()
	if got, want := canonical(got), canonical(want); !bytes.Equal(got, want) {
		w.t.Fatalf("%s\nserver: %.5000s\nmodel:  %.5000s", what, got, want)
	}
}

// checkItem holds an item against an entry at a moment.
func (w *world) checkItem(item api.Item, at moment, e *entry) {
	if int(item.Index) != e.index || !item.ReceivedAt.Equal(e.receivedAt) || !bytes.Equal(item.Action, e.raw) {
		w.t.Fatalf("server: entry %d at %v: %s\nmodel:  entry %d at %v: %s", item.Index, item.ReceivedAt, item.Action, e.index, e.receivedAt, e.raw)
	}
	want := at.state(e, at.now)
	if item.State != want {
		w.t.Fatalf("the state of %s at %v\nserver: %+v\nmodel:  %+v", e.raw, at.now, item.State, want)
	}
	w.checkContent(item.Content, &w.model.log[e.index]) // what is erased is so at every moment
	w.seen.note("status %s", want.Status)
	for event, happened := range map[string]bool{
		"overdue": want.Overdue, "late": want.Late, "delayed": want.Delayed,
		"overridden": want.Override, "overridden under a recovered name": want.Override && want.ClosedByAgent != at.authority,
		"dismissed": want.ChallengeDismissed, "changed by a stolen key": want.ChangedByStolenKey != "",
		"cancelled from above": want.Status == dag.Cancelled && at.find(e.closedBy).subject() != e.ID,
	} {
		if happened {
			w.seen.note("%s", event)
		}
	}
}

// checkTracedItem is checkItem for the views that also say whether an action is tainted.
func (w *world) checkTracedItem(item api.Item, at moment, e *entry, taints map[string][]string) {
	w.checkTaint(at, e.ID, item.State.Taint, item.State.TaintedBy, taints)
	item.State.Taint, item.State.TaintedBy = "", ""
	w.checkItem(item, at, e)
}

// checkTaint accepts any action in doubt that an entry rests on, and any of the reasons for that doubt.
func (w *world) checkTaint(at moment, id string, why dag.Taint, source string, taints map[string][]string) {
	untainted := why == dag.Untainted && source == "" && taints[id] == nil
	if !untainted && (!slices.Contains(taints[id], source) || !slices.Contains(at.doubts(at.find(source)), why)) {
		w.t.Fatalf("the taint of %q is %q, by %q, but the model has it rest on %q", id, why, source, taints[id])
	}
	w.seen.note("taint %s", why)
}

func (w *world) checkContent(got *api.Content, e *entry) {
	want := api.Content{Status: e.contentStatus()}
	switch {
	case want.Status == api.Stored:
		want.ContentJSON = e.content.JSON()
	case want.Status == api.Erased && got != nil && slices.Contains(e.erasures, got.ErasedBy):
		want.ErasedBy = got.ErasedBy
	case want.Status == api.Erased:
		want.ErasedBy = e.erasures[0]
	}
	w.same("the content of "+e.ID, got, want)
	w.seen.note("content is %s", want.Status)
}

// A page has the members of every paged answer.
type page[T any] struct {
	api.Paged[T]
	Deeper    bool    `json:"deeper"`
	Run       api.Run `json:"run"`
	Uncovered uint64  `json:"uncovered"`
}

// A pager reads an answer of a known length while the ledger moves on. Every page
// must show the ledger as it was at the first.
type pager[T any] struct {
	*world
	at     moment
	route  string
	query  api.Query
	length int
	// check is given each item as it comes, with its place in the answer.
	check func(place int, item T)
	place int
	last  page[T]
}

func newPager[T any](w *world, at moment, route string, q api.Query, length int, check func(int, T)) *pager[T] {
	return &pager[T]{world: w, at: at, route: route, query: q, length: length, check: check}
}

// read goes through the whole answer, and returns its last page.
func (p *pager[T]) read() page[T] {
	p.query.Limit = p.g.limit(p.length)
	p.fetch()
	p.finish()
	return p.last
}

func (p *pager[T]) fetch() {
	p.last = page[T]{}
	p.get(p.at.url(p.route, p.query), &p.last)
	p.take(p.last.Paged)
}

func (p *pager[T]) finish() {
	for p.query.Cursor != "" {
		p.seen.note("paged %s", path.Base(p.route))
		p.disturb()
		p.fetch()
	}
}

// take checks a page, and moves past it.
func (p *pager[T]) take(next api.Paged[T]) {
	asked, total := p.at.url(p.route, p.query), p.place+len(next.Items)
	p.same("the moment of "+asked, next.AsOf, api.Moment{Size: uint64(len(p.at.log)), Time: api.Time{Time: p.at.now}})
	// A report never splits the rows of one action.
	overfull := len(next.Items) > p.query.Limit && p.route != "/v1/report"
	stuck := next.NextCursor == p.query.Cursor && next.NextCursor != ""
	if overfull || stuck || total > p.length || next.NextCursor == "" && total < p.length {
		p.t.Fatalf("%s: a page of %d makes %d items, and the model has %d\n%.3000s", asked, len(next.Items), total, p.length, canonical(next))
	}
	for _, item := range next.Items {
		p.check(p.place, item)
		p.place++
	}
	p.query.Cursor = next.NextCursor
}

// disturb is what happens between two pages.
func (w *world) disturb() {
	switch roll := w.g.IntN(100); {
	case w.model.retired():
	case roll < 4:
		w.restart()
		w.seen.note("restart between pages")
	case roll < 30:
		w.write()
		w.seen.note("write between pages")
	}
}
