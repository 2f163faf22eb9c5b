package query_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/schema"
)

// wantSparse reads an answer whose few items lie further apart than one page can
// look. It must come whole, in short and empty pages.
func wantSparse[T any](t *testing.T, v *view, page func(from uint64) ([]T, uint64), idOf func(T) string, want []string) {
	t.Helper()
	var got []string
	var empty, short bool
	for from := uint64(0); from < v.Size(); {
		items, next := page(from)
		if next <= from {
			t.Fatalf("the page at %d goes on at %d", from, next)
		}
		for _, item := range items {
			got = append(got, idOf(item))
		}
		if from = next; next < v.Size() {
			empty, short = empty || len(items) == 0, short || len(items) > 0
		}
	}
	if !slices.Equal(got, want) || !empty || !short {
		t.Errorf("got %q, want %q; an empty page that led on: %t, a short one: %t", got, want, empty, short)
	}
}

func TestListGoesOnWhenItsBudgetRunsOut(t *testing.T) {
	v := newView()
	var want []string
	// One gap of each length puts a match on either side of a page's end.
	for _, gap := range []int{0, 1297, 1298, 1299, 1300, 1301, 5000} {
		v.pad(gap)
		want = append(want, v.log(t, schema.Action{Type: schema.Assert}))
	}
	wantSparse(t, v, func(from uint64) ([]api.Item, uint64) {
		return v.reader().List(api.Filter{Status: dag.Current}, from, api.DefaultPageSize)
	}, func(item api.Item) string { return fmt.Sprint(item.Index) }, want)
}

func TestItemsAreNotChargedToTheBudget(t *testing.T) {
	v := newView()
	v.pad(api.MaxPageSize + 1)
	if items, next := v.reader().List(api.Filter{}, 0, api.MaxPageSize); len(items) != api.MaxPageSize || next != api.MaxPageSize {
		t.Errorf("a page of %d items goes on at %d", len(items), next)
	}
}

func TestReportGoesOnWhenItsBudgetRunsOut(t *testing.T) {
	v := newView()
	claim := v.log(t, schema.Action{Type: schema.Assert, RunID: "run"})
	objection := v.log(t, schema.Action{Type: schema.Challenge, TargetID: claim})
	v.pad(40_000)
	built := v.log(t, schema.Action{Type: schema.Reason, RunID: "run", Dependencies: []string{claim}})
	want := []string{"challenge " + objection, "unfinished_run " + claim, "tainted " + built}

	kept := query.NewReport(api.Query{})
	for name, report := range map[string]func() *query.Report{
		"kept between pages": func() *query.Report { return kept },
		"lost between pages": func() *query.Report { return query.NewReport(api.Query{}) },
	} {
		t.Run(name, func(t *testing.T) {
			wantSparse(t, v, func(from uint64) ([]query.Row, uint64) {
				return report().Page(v.reader(), from, api.DefaultPageSize)
			}, func(row query.Row) string { return fmt.Sprint(row.Kind, " ", row.ActionID) }, want)
		})
	}
}
