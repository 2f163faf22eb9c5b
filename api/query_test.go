package api_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestQuerySurvivesItsSpelling(t *testing.T) {
	from := time.Date(2027, 1, 2, 7, 4, 18, 123456789, time.UTC)
	for _, query := range []api.Query{{}, {
		Filter: api.Filter{
			Agent: "planner", Type: schema.Delegate, DependsOn: "a&b=c/é", Run: "50% + ;", Trace: strings.Repeat("a", 32),
			Hash: schema.HashOf(nil), Status: dag.Open, From: from, To: from.Add(time.Hour).Truncate(time.Second),
			Statement: schema.KeyBind, About: "about", Chain: "chain", Performer: "p", Orderer: "o", Accused: "a", Unreviewed: true, AsOf: api.AtTime(from),
		},
		Limit: api.MaxPageSize, Cursor: "c", Proofs: true, NoContent: true, Depth: 3, Kind: api.Tainted, Closers: []string{"ann", "bob"},
	}, {Filter: api.Filter{AsOf: api.AtSize(7)}}} {
		params := api.NewParams(query.Values().Encode())
		if got := api.ReadQuery(params, slices.Concat(api.ListParams, []string{"depth", "kind", "closer"})); !reflect.DeepEqual(got, query) {
			t.Errorf("got %+v, want %+v", got, query)
		}
		must.Do(t, params.Err())
	}
}
