package query_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A history is a running ledger with seeded random actions.
type history struct {
	*ledgertest.Ledger
	client  *client.Client
	random  *rand.Rand
	records []*client.Record
}

func (h *history) any() *client.Record { return h.records[h.random.IntN(len(h.records))] }

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{Ledger: ledgertest.Start(t, httpapi.Options{}), random: rand.New(rand.NewPCG(seed, 0))}
	h.client = h.Dial()
	var agents []*client.Agent
	for i := range byte(3) {
		agents = append(agents, h.client.Agent(identity.KeyFromSeed([32]byte{i + 1})))
	}
	h.records = append(h.records, must.Get(agents[0].Record(t.Context(), client.Assert(client.Text("first"))))(t))
	for len(h.records) < 200 {
		n, target, who := h.random.IntN, h.any(), h.random.IntN(3)
		text := client.Unsalted([]byte{byte(n(5))})
		drafts := []client.Draft{
			client.Assert(text), client.Reason(text), client.Commit(text, nil), client.Delegate(agents[(who+1)%3].ID(), text), client.Delegate(schema.Offer, text),
			client.Challenge(target, text), client.Claim(target), client.CloseTask(target, schema.Failed), client.Resolve(target, schema.Upheld), client.Review(target, schema.Accepted),
		}
		drafts = append(drafts, slices.Repeat([]client.Draft{client.Revise(target, text), client.Fulfill(target, text)}, 8)...) // most of these break a rule
		record, err := agents[who].Record(t.Context(), drafts[n(len(drafts))], client.DependsOn(h.any()),
			client.InRun(fmt.Sprint("run", n(1+len(h.records)/10))), client.Trace(fmt.Sprintf("%032x", 1+n(4)), "00000000000000a1"))
		if refusal, ok := errors.AsType[*problem.Error](err); !ok || refusal.Code.Status() != 422 {
			must.Do(t, err)
			h.records = append(h.records, record)
		}
	}
	return h
}

// filter takes up to three conditions from one action, so that they often hold together.
func (h *history) filter() (f api.Filter) {
	r, n := h.any(), h.random.IntN
	a := r.Action
	conditions := []func(){
		func() { f.Agent = a.Agent }, func() { f.Type = a.Type }, func() { f.Run = a.RunID }, func() { f.Trace = a.TraceID },
		func() { f.Hash = *a.Content() }, func() { f.Statement = schema.Dispute }, func() { f.Chain = a.ID }, func() { f.About = a.ID },
		func() { f.DependsOn = a.ID }, func() { f.Status = dag.Statuses[n(len(dag.Statuses))] }, func() { f.Unreviewed = true },
		func() { f.Performer = a.Agent }, func() { f.Orderer = a.Agent }, func() { f.Accused = a.Agent },
		func() { f.From = r.ReceivedAt }, func() { f.To = r.ReceivedAt.Add(20 * time.Millisecond) },
		func() { f.AsOf = api.AtSize(h.any().Index) }, func() { f.AsOf = api.AtTime(h.any().ReceivedAt) },
	}
	for range 1 + n(3) {
		conditions[n(len(conditions))]()
	}
	return f
}

// reversed checks that an answer in pages of a size, newest first, is the whole answer reversed.
func reversed[T any](t *testing.T, f api.Filter, limit int, page func(api.Query) (api.Paged[T], error)) []T {
	t.Helper()
	all := func(q api.Query) (items []T) {
		for {
			got := must.Get(page(q))(t)
			if items, q.Cursor = append(items, got.Items...), got.NextCursor; len(got.Items) > q.Limit {
				t.Fatalf("%v: a page has %d items", q.Values(), len(got.Items))
			}
			if q.Cursor == "" {
				return items
			}
		}
	}
	want, got := all(api.Query{Filter: f, Limit: api.MaxPageSize}), all(api.Query{Filter: f, Limit: limit, Newest: true})
	if slices.Reverse(want); !reflect.DeepEqual(got, want) {
		t.Fatalf("%+v in pages of %d: got %d items, which are not the %d of log order reversed", f, limit, len(got), len(want))
	}
	return got
}

func TestNewestIsLogOrderReversed(t *testing.T) {
	for seed := range uint64(2) {
		h, paged := newHistory(t, seed), 0
		for i := range 600 {
			f, limit := h.filter(), 1+h.random.IntN(1+h.random.IntN(20))
			reversed(t, api.Filter{From: f.From, To: f.To, AsOf: f.AsOf}, limit, h.Server.Ledger.Runs)
			want := reversed(t, f, limit, h.Server.Ledger.List)
			if len(want) > limit {
				paged++
			}
			if i%10 != 0 {
				continue
			}
			got := reversed(t, f, limit, func(q api.Query) (page api.Paged[uint64], err error) {
				var records []*client.Record
				records, page.NextCursor, err = h.client.Page(t.Context(), q)
				for _, r := range records {
					page.Items = append(page.Items, r.Index)
				}
				return page, err
			})
			if !slices.EqualFunc(got, want, func(index uint64, item api.Item) bool { return index == item.Index }) {
				t.Fatalf("%+v: the client got %v", f, got)
			}
		}
		if paged < 100 {
			t.Errorf("seed %d: only %d answers took more than a page", seed, paged)
		}
	}
}

func TestACursorKeepsItsOrderAndItsMoment(t *testing.T) {
	h := newHistory(t, 7)
	l := h.Server.Ledger
	for _, newest := range []bool{false, true} {
		q := api.Query{Limit: 1, Newest: newest}
		_, listErr := l.List(api.Query{Newest: !newest, Cursor: must.Get(l.List(q))(t).NextCursor})
		_, runsErr := l.Runs(api.Query{Newest: !newest, Cursor: must.Get(l.Runs(q))(t).NextCursor})
		if !errors.Is(listErr, problem.BadRequest) || !errors.Is(runsErr, problem.BadRequest) {
			t.Errorf("a cursor of the other order gave %v and %v", listErr, runsErr)
		}
	}
	q := api.Query{Limit: 1, Newest: true}
	first := must.Get(l.List(q))(t)
	must.Get(h.client.Agent(key).Record(t.Context(), client.Assert(client.Text("later"))))(t)
	q.Cursor = first.NextCursor
	if got := must.Get(l.List(q))(t).Items[0].Index; got != first.Items[0].Index-1 {
		t.Errorf("entry %d follows entry %d", got, first.Items[0].Index)
	}
}

func TestNewestGoesOnWhenItsBudgetRunsOut(t *testing.T) {
	v := newView()
	var want []string
	for _, gap := range []int{0, 1297, 1298, 1299, 1300, 1301, 5000} {
		v.pad(gap)
		want = slices.Insert(want, 0, v.log(t, schema.Action{Type: schema.Assert}))
	}
	wantSparse(t, v, func(from uint64) ([]api.Item, uint64) {
		return query.NewReader(v, charter, noon, true).List(api.Filter{Status: dag.Current}, from, api.DefaultPageSize)
	}, func(item api.Item) string { return fmt.Sprint(item.Index) }, want)
}
