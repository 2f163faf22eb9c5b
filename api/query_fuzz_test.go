package api_test

import (
	"errors"
	"net/url"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func FuzzQuery(f *testing.F) {
	from := time.Date(2027, 1, 2, 7, 4, 18, 0, time.UTC)
	for _, q := range []api.Query{
		{Filter: api.Filter{Agent: "planner", Type: schema.Delegate, Run: "50% + é", Status: dag.Open}, Limit: api.MaxPageSize, Cursor: "c"},
		{Filter: api.Filter{From: from, To: from.Add(time.Nanosecond), AsOf: api.AtTime(from)}, Proofs: true, NoContent: true},
		{Filter: api.Filter{Hash: schema.HashOf(nil), AsOf: api.AtSize(7)}, Depth: 3, Kind: api.Tainted, Closers: []string{"ann", "bob"}},
		{Limit: api.MaxPageSize + 1},
	} {
		f.Add(q.Values().Encode())
		f.Add(q.Values().Encode() + "&cursor=d")
	}
	names := slices.Concat(api.ListParams, []string{"depth", "kind", "closer"})
	f.Fuzz(func(t *testing.T, raw string) {
		params := api.NewParams(raw)
		q := api.ReadQuery(params, names)
		if err := params.Err(); err != nil {
			if !errors.Is(err, problem.BadRequest) {
				t.Fatal(err)
			}
			return
		}
		given, read := must.Get(url.ParseQuery(raw))(t), q.Values()
		for name := range given {
			isDefault := given.Get(name) == "false" || name == "content"
			if len(given[name]) != 1 || !read.Has(name) && !isDefault {
				t.Fatalf("%s is passed over in %q", name, raw)
			}
		}
		if q.Limit < 0 || q.Limit > api.MaxPageSize {
			t.Fatalf("the limit is %d", q.Limit)
		}
		params = api.NewParams(read.Encode())
		// An offset can carry a time out of the years that it may be written in.
		if again := api.ReadQuery(params, names); !reflect.DeepEqual(again, q) || params.Err() != nil && q.From.IsZero() && q.To.IsZero() {
			t.Fatalf("%+v reads back as %+v: %v", q, again, params.Err())
		}
	})
}
