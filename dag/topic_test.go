package dag_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// drip is a history that hands out its filings one at a time, as an index may.
type drip struct{ *dag.Memory }

func (d drip) Filed(t dag.Topic, from uint64) []uint64 {
	filed := d.Memory.Filed(t, from)
	return filed[:min(len(filed), 1)]
}

func TestQueryTopics(t *testing.T) {
	traced, objection := reason("r", bob).dependingOn("a"), dispute("d", cat, "a")
	traced.TraceID, traced.ReasoningHash = strings.Repeat("1", 32), schema.HashOf([]byte("a thought"))
	h := history(t, assert("a", ann).inRun(bob), traced, objection, challenge("c", bob, "a").dependingOn("r", "a"))
	for name, c := range map[string]struct {
		topics []dag.Topic
		want   string
	}{
		"agent":                  {[]dag.Topic{dag.ByAgent(bob)}, "r c"},
		"a run named like one":   {[]dag.Topic{dag.InRun(bob)}, "a"},
		"trace":                  {[]dag.Topic{dag.InTrace(traced.TraceID)}, "r"},
		"a dispute as ASSERT":    {[]dag.Topic{dag.OfType(schema.Assert)}, "pocc:genesis a d"},
		"a dispute as CHALLENGE": {[]dag.Topic{dag.OfType(schema.Challenge)}, "d c"},
		"dependencies only":      {[]dag.Topic{dag.DependantsOf(1)}, "r c"},
		"a hash or reason_hash":  {[]dag.Topic{dag.WithHash(anyHash)}, "a d c"},
		"a statement's own hash": {[]dag.Topic{dag.WithHash(objection.candidate(t).ContentHash)}, "d"},
		"any of several, once":   {[]dag.Topic{dag.OfType(schema.Challenge), dag.InRun("absent"), dag.ByAgent(bob)}, "r d c"},
		"nothing":                {[]dag.Topic{dag.InRun("absent")}, ""},
	} {
		for _, source := range []dag.History{h, drip{h}} {
			var ids []string
			cursor := dag.NewCursor(source, c.topics...)
			for i := cursor.Seek(0); i < h.Size(); i = cursor.Seek(i + 1) {
				ids = append(ids, h.Node(i).ID)
			}
			if !slices.Equal(ids, strings.Fields(c.want)) {
				t.Errorf("%s in a %T: got %v, want %s", name, source, ids, c.want)
			}
		}
	}
}

func TestEarliest(t *testing.T) {
	if entry, text := dag.DependantsOf(70_000).Earliest(), dag.WithHash(anyHash).Earliest(); entry != 70_000 || text != 0 {
		t.Errorf("got %d for a topic about entry 70000, and %d for one about a text", entry, text)
	}
}
