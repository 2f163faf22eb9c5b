package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	key     = identity.KeyFromSeed([32]byte{1})
	charter = dag.Charter{Origin: "query.example/test", MaxSkew: time.Minute, Rules: 1}
	noon    = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
)

// A view has marks that rule nothing out, as an index has for an early size.
type view struct{ *dag.Memory }

func newView() *view { return &view{Memory: dag.NewMemory(0)} }

func (v *view) NextMarked(from uint64, _ dag.Marks) uint64 { return min(from, v.Size()) }

func (v *view) reader() *query.Reader { return query.NewReader(v, charter, noon, false) }

// pad adds entries that are of no interest, without the cost of signing them.
func (v *view) pad(count int) {
	for range count {
		v.Add(&dag.Record{Node: dag.Node{Index: v.Size(), Type: schema.Reason, Timestamp: noon, ReceivedAt: noon, Rules: 1}})
	}
}

// log adds an action by the rules, and returns its id, which is its index.
func (v *view) log(t *testing.T, a schema.Action) string {
	t.Helper()
	a.ID, a.Agent, a.Timestamp, *a.Content() = fmt.Sprint(v.Size()), key.DID(), schema.FormatTime(noon), schema.HashOf(nil)
	signed := must.Get(schema.Sign(a, key, charter.Origin))(t)
	record := must.Get(charter.Judge(v, &dag.Candidate{Signed: signed, Trusted: true}, noon))(t)
	record.FileForQueries(v, signed)
	v.Add(record)
	return a.ID
}
