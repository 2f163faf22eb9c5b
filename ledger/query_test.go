package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// list follows a listing to its end.
func (r *rig) list(q api.Query) (items []api.Item) {
	r.t.Helper()
	for {
		page := must.Get(r.List(q))(r.t)
		if items, q.Cursor = append(items, page.Items...), page.NextCursor; q.Cursor == "" {
			return items
		}
	}
}

func indexesOf(items []api.Item) (indexes []uint64) {
	for _, item := range items {
		indexes = append(indexes, item.Index)
	}
	return indexes
}

// The index must find just what a client, looking at each entry, would admit.
func TestFiltersAloneAndInPairs(t *testing.T) {
	r := rigOf(t, nil)
	r.options.FoldAfter = 100 // some on disk, some in memory
	must.Do(t, r.open())
	actions := r.fill(7)
	all := r.list(api.Query{})
	var entries []schema.Entry
	for _, item := range all {
		entries = append(entries, schema.Entry{Action: must.Get(schema.Parse(item.Action))(t), ReceivedAt: item.ReceivedAt.Time})
	}
	matches := map[string]int{
		"agent=" + bob.DID(): 21, "type=ASSERT": 15, "type=CHALLENGE": 14, "run=run1": 6, "run=none": 0,
		"trace=" + strings.Repeat("2", 32): 6, "depends_on=claim0": 7, "depends_on=claim1": 0, "depends_on=none": 0,
		"hash=" + schema.HashOf([]byte("dispute2")): 1, "hash=" + actions[4].ContentHash: 1, "hash=" + actions[3].TaskHash: 1,
		"status=open": 14, "status=answered": 7, "status=superseded": 7,
		"from=2027-01-02T07:00:03Z": 30, "to=2027-01-02T07:00:05Z": 25,
	}
	for first, count := range matches {
		for second := range matches {
			if second > first {
				continue
			}
			params := api.NewParams(strings.Join(slices.Compact([]string{first, second}), "&"))
			filter := api.ReadQuery(params, api.ListParams).Filter
			if params.Err() != nil && first != second { // two values of one parameter
				continue
			}
			var want []uint64
			for i, item := range all {
				if filter.Admits(entries[i]) && (filter.Status == "" || filter.Status == item.State.Status) {
					want = append(want, item.Index)
				}
			}
			if got := indexesOf(r.list(api.Query{Filter: filter, Limit: 4})); !slices.Equal(got, want) || first == second && len(got) != count {
				t.Errorf("%s & %s: got %v, want %v", first, second, got, want)
			}
		}
	}
}

func TestCursor(t *testing.T) {
	r := newRig(t)
	r.fill(3)
	query := api.Query{Filter: api.Filter{Type: schema.Revise, Status: dag.Current}, Limit: 1}
	query.Cursor = must.Get(r.List(query))(t).NextCursor

	r.add(r.sign(alice, schema.Action{ID: "since", Type: schema.Revise, OriginalID: "revision2"}))
	r.restart()
	if got := indexesOf(r.list(query)); !slices.Equal(got, []uint64{9, 15}) {
		t.Errorf("after a restart the rest is %v, want the listing as it began", got)
	}

	other := newRig(t)
	other.fill(4)
	for name, list := range map[string]func() (api.Page, error){
		"another ledger": func() (api.Page, error) { return other.List(query) },
		"another filter": func() (api.Page, error) { return r.List(api.Query{Cursor: query.Cursor}) },
		"cut short":      func() (api.Page, error) { return r.List(api.Query{Filter: query.Filter, Cursor: query.Cursor[:20]}) },
	} {
		if _, err := list(); wantCode(t, err, problem.BadRequest).Parameter != "cursor" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPageThatRunsOutOfBudgetLosesNothing(t *testing.T) {
	const tasks = 2000
	r := newRig(t)
	var batch []*schema.Signed
	for i := range tasks {
		batch = append(batch, r.sign(alice, schema.Action{ID: fmt.Sprint(i), Type: schema.Delegate, DelegateID: bob.DID()}))
	}
	r.add(batch...)
	// Tasks that were fulfilled only after this size must each be looked at in vain.
	r.add(r.sign(bob, schema.Action{ID: "first", Type: schema.Fulfill, CommitmentID: fmt.Sprint(tasks - 1)}))
	query := api.Query{Filter: api.Filter{Status: dag.Fulfilled, AsOf: api.AtSize(r.Checkpoint().Size)}}
	for i := range tasks - 1 {
		batch[i] = r.sign(bob, schema.Action{ID: fmt.Sprint("done", i), Type: schema.Fulfill, CommitmentID: fmt.Sprint(i)})
	}
	r.add(batch[:tasks-1]...)
	if page := must.Get(r.List(query))(t); len(page.Items) > 0 || page.NextCursor == "" {
		t.Errorf("the first page is %+v, want an empty one with a cursor", page)
	}
	if got := indexesOf(r.list(query)); !slices.Equal(got, []uint64{tasks}) {
		t.Errorf("found %v", got)
	}
	r.close() // an audit would add only time
}

func TestOverdueGoesByTheLedgersClock(t *testing.T) {
	r := newRig(t)
	due := start.Add(time.Hour)
	r.add(r.sign(alice, schema.Action{ID: "task", Type: schema.Delegate, DelegateID: bob.DID(), Deadline: schema.FormatTime(due)}))
	for _, r.clock = range []time.Time{due, due.Add(time.Millisecond)} {
		got, listed := must.Get(r.Get("task", api.Query{}))(t).State, r.list(api.Query{})[1].State
		if got.Overdue != r.clock.After(due) || listed.Overdue != got.Overdue {
			t.Errorf("at %v: read %+v, listed %+v", r.clock, got, listed)
		}
	}
}
