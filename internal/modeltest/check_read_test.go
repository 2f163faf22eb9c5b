package modeltest

import (
	"bytes"
	"net/url"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
)

// checkItem holds an item against an entry of m at the time now.
func (w *world) checkItem(item api.Item, m *model, e *entry, now time.Time) {
	if int(item.Index) != e.index || !item.ReceivedAt.Equal(e.receivedAt) || !bytes.Equal(item.Action, e.raw) {
		w.t.Fatalf("server: entry %d at %v: %s\nmodel:  entry %d at %v: %s", item.Index, item.ReceivedAt, item.Action, e.index, e.receivedAt, e.raw)
	}
	want := m.state(e, now)
	if item.State != want {
		w.t.Fatalf("the state of %s at %v\nserver: %+v\nmodel:  %+v", e.raw, now, item.State, want)
	}
	w.seen.note("status %s", want.Status)
	for event, happened := range map[string]bool{
		"overdue": want.Overdue, "late": want.Late, "delayed": want.Delayed,
		"cancelled from above": want.Status == dag.Cancelled && m.find(e.closedBy).subject() != e.ID,
	} {
		if happened {
			w.seen.note("%s", event)
		}
	}
}

func (w *world) checkGet(e *entry) {
	var found api.Found
	w.get("/v1/actions/"+url.PathEscape(e.ID), &found)
	w.checkItem(found.Item, w.model, e, w.now())
}

// checkList pages through a listing while the ledger moves on. Every page must
// show the ledger as it was at the first.
func (w *world) checkList(f api.Filter, limit int) {
	then, now := w.model.clone(), w.now()
	var items []api.Item
	for query := (api.Query{Filter: f, Limit: limit}); ; w.disturb() {
		var page api.Page
		w.get("/v1/actions?"+query.Values().Encode(), &page)
		if items = append(items, page.Items...); len(page.Items) > limit || len(items) > len(then.log) {
			w.t.Fatalf("%v: a page of %d items, and %d in all, from a log of %d", query.Values(), len(page.Items), len(items), len(then.log))
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			break
		}
	}
	want := slices.DeleteFunc(slices.Clone(then.log), func(e entry) bool { return !e.matches(f) })
	if len(items) != len(want) {
		w.t.Fatalf("%v: the server lists %d actions, the model %d", f.Values(), len(items), len(want))
	}
	for i, item := range items {
		w.checkItem(item, then, &want[i], now)
	}
	for parameter := range f.Values() {
		if len(items) > 0 {
			w.seen.note("found by %s", parameter)
		}
	}
}

// disturb is what happens between two pages.
func (w *world) disturb() {
	switch roll := w.g.IntN(100); {
	case w.model.retired():
	case roll < 2:
		w.restart()
		w.seen.note("restart between pages")
	case roll < 30:
		w.write()
		w.seen.note("write between pages")
	}
}

func (w *world) checkAllStates() {
	w.checkList(api.Filter{}, api.DefaultPageSize)
	for _, status := range dag.Statuses {
		w.checkList(api.Filter{Status: status}, api.DefaultPageSize)
	}
}
