package dag_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func TestMemoryAgreesWithAList(t *testing.T) {
	const start = 1000
	random, m := rand.New(rand.NewPCG(1, 2)), dag.NewMemory(start)
	topics := []dag.Topic{dag.InRun("a"), dag.InRun("b"), dag.InTrace("a"), dag.ByAgent("a"), dag.DependantsOf(1), dag.DependantsOf(2)}
	var records []*dag.Record
	for step := range 1000 {
		// Few records, so that topics often pass between none, one and two entries.
		if last := len(records) - 1; random.IntN(10) <= last {
			m.Remove(records[last])
			records = records[:last]
		} else {
			r := &dag.Record{Node: dag.Node{Index: m.Size(), ID: fmt.Sprint(step)}}
			for _, i := range random.Perm(len(topics))[:random.IntN(4)] {
				r.Topics = append(r.Topics, topics[i])
			}
			m.Add(r)
			records = append(records, r)
		}

		filed, filings := map[dag.Topic][]uint64{}, 0
		for _, r := range records {
			if got := m.Node(r.Index); got != r.Node {
				t.Fatalf("step %d: got %+v, want %+v", step, got, r.Node)
			}
			for _, topic := range r.Topics {
				filed[topic], filings = append(filed[topic], r.Index), filings+1
			}
		}
		if m.Start() != start || m.Size() != uint64(start+len(records)) || m.Filings() != filings || len(m.Headings()) != len(filed) {
			t.Fatalf("step %d: size %d, %d filings and %d topics, for %d records filed as %v", step, m.Size(), m.Filings(), len(m.Headings()), len(records), filed)
		}
		for _, topic := range topics {
			all, from := filed[topic], start+random.Uint64N(6)
			if last, ok := m.Last(topic, m.Size()); ok != (len(all) > 0) || ok && last != slices.Max(all) {
				t.Fatalf("step %d: the last of %v is %d, %t", step, all, last, ok)
			}
			if got, want := m.Filed(topic, from), slices.DeleteFunc(all, func(i uint64) bool { return i < from }); !slices.Equal(got, want) {
				t.Fatalf("step %d: from %d got %v, want %v", step, from, got, want)
			}
		}
	}
}

func TestPackKeepsEveryField(t *testing.T) {
	for _, n := range []dag.Node{
		{},
		{Timestamp: time.Unix(0, 0).UTC()},
		{
			Index: 7, ID: strings.Repeat("é", 128), Agent: ann, Type: schema.Assert, Statement: schema.TaskClose, Hash: [32]byte{0: 1, 31: 255},
			Rules: 1<<53 - 1, Subject: math.MaxUint64, Party: bob, Key: cat, Run: "a run", Standing: 3, Depth: 32, Outcome: schema.Declined,
			// The earliest and latest instants that an action can spell.
			Timestamp: schema.Instant("1970-01-01T00:00:00+23:59"), Deadline: schema.Instant("2200-12-31T23:59:59.999999999-23:59"), ReceivedAt: noon,
		},
	} {
		if got := dag.Unpack(n.Index, n.Pack()); got != n {
			t.Errorf("got  %+v\nwant %+v", got, n)
		}
	}
}
