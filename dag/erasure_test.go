package dag_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func erase(id, agent string, what schema.Statement) step {
	what.Type = schema.ContentErase
	return state(id, agent, what)
}

func TestErase(t *testing.T) {
	a, one := steps{assert("a", ann)}, schema.Statement{TargetID: "a"}
	checkRules(t, []rule{
		{"by the authority", a, erase("x", authority, one), "ok"},
		{"by the author", a, erase("x", ann, one), "not_permitted"},
		{"again", append(a, erase("e", authority, one)), erase("x", authority, one), "ok"},
		{"an action that is not there", nil, erase("x", authority, one), "unknown_reference"},
		{"a run that is not there", nil, erase("x", authority, schema.Statement{RunID: "run"}), "ok"},
		{"nothing", a, erase("x", authority, schema.Statement{}), "invalid_action"},
		{"two things", a, erase("x", authority, schema.Statement{TargetID: "a", Agent: ann}), "invalid_action"},
	})
}

func TestWhatAnErasureCovers(t *testing.T) {
	before := func(d time.Duration) schema.Statement { return schema.Statement{Before: at(d)} }
	for name, c := range map[string]struct {
		earlier, erasure schema.Statement
		// covered is by either erasure, and due by the second alone.
		covered, due string
	}{
		"an action":                 {before(0), schema.Statement{TargetID: "b"}, "b", "b"},
		"a run":                     {before(0), schema.Statement{RunID: "run"}, "a c", "a c"},
		"an agent":                  {before(0), schema.Statement{Agent: bob}, "b c", "b c"},
		"a run named like an agent": {before(0), schema.Statement{RunID: bob}, "", ""},
		"before is exclusive":       {before(0), before(2 * time.Second), "pocc:genesis a", "pocc:genesis a"},
		"a time to come":            {before(0), before(time.Hour), "pocc:genesis a b c first", "pocc:genesis a b c first"},
		"a longer reach":            {before(time.Second + 1), before(3 * time.Second), "pocc:genesis a b", "b"},
		"a shorter reach":           {before(3 * time.Second), before(time.Second), "pocc:genesis a b", ""},
		"a run that partly expired": {before(2 * time.Second), schema.Statement{RunID: "run"}, "pocc:genesis a c", "c"},
		"an action that expired":    {before(2 * time.Second), schema.Statement{TargetID: "a"}, "pocc:genesis a", ""},
	} {
		h := history(t,
			assert("a", ann).inRun("run").sent(time.Second), assert("b", bob).sent(2*time.Second), assert("c", bob).inRun("run").sent(3*time.Second),
			erase("first", authority, c.earlier).sent(time.Minute), erase("second", authority, c.erasure).inRun("run").sent(time.Minute),
			assert("later", bob).inRun("run").sent(time.Minute))
		var covered []string
		for index := range h.Size() {
			if _, ok := dag.ErasureOf(h, h.Node(index)); ok {
				covered = append(covered, h.Node(index).ID)
			}
		}
		if !slices.Equal(covered, strings.Fields(c.covered)) {
			t.Errorf("%s: %q are covered, want %s", name, covered, c.covered)
		}
		// The work of erasing may be taken up again at any entry.
		for from := range h.Size() {
			var want []uint64
			for id := range strings.FieldsSeq(c.due) {
				if index := node(t, h, id).Index; index >= from {
					want = append(want, index)
				}
			}
			if got := slices.Collect(dag.ErasedBy(drip{h}, node(t, h, "second"), from)); !slices.Equal(got, want) {
				t.Errorf("%s: from %d, %v are to be erased, want %v", name, from, got, want)
			}
		}
	}
}
