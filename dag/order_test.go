package dag_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
)

// orderOf orders a batch written as "a b:a c:a,b", where b depends on a. It also
// returns the positions that are then refused as a cycle.
func orderOf(t *testing.T, h dag.History, members string) (order, cycles []int) {
	var batch []*dag.Candidate
	for member := range strings.FieldsSeq(members) {
		ids := strings.FieldsFunc(member, func(r rune) bool { return r == ':' || r == ',' })
		batch = append(batch, assert(ids[0], ann).dependingOn(ids[1:]...).candidate(t))
	}
	order = must.Get(dag.Order(h, batch))(t)
	for position, member := range batch {
		if _, err := charter.Judge(h, member, noon); outcome(err) == "dependency_cycle" {
			cycles = append(cycles, position)
		}
	}
	return order, cycles
}

func TestOrder(t *testing.T) {
	h := history(t, assert("logged", ann))
	for _, c := range []struct{ name, batch, order, cycles string }{
		{"empty", "", "[]", "[]"},
		{"in order already", "a b:a c:a,b", "[0 1 2]", "[]"},
		{"reversed", "c:b b:a a", "[2 1 0]", "[]"},
		{"waits no longer than it must", "b:a a c d", "[1 0 2 3]", "[]"},
		{"does not pull what it awaits forward", "b:a c d a", "[1 2 3 0]", "[]"},
		{"waiters keep their order", "c:a b:a a d", "[2 0 1 3]", "[]"},
		{"waits for all", "d:a,b a c b e", "[1 2 3 0 4]", "[]"},
		{"does not wait for what is logged", "b:logged c logged", "[0 1 2]", "[]"},
		{"does not wait for a stranger", "b:absent d:c c", "[0 2 1]", "[]"},
		{"waits for the first of two copies", "b:a a c a", "[1 0 2 3]", "[]"},
		{"refers to itself", "a:a,b b", "[1 0]", "[0]"},
		{"a loop from the first member", "a:b b:a c", "[0 1 2]", "[0 1]"},
		{"a long loop", "x a:c b:a c:b", "[0 1 2 3]", "[1 2 3]"},
		{"what hangs from a loop is not in it", "x:a a:b,y b:a y", "[1 0 2 3]", "[1 2]"},
		{"nor what lies between two", "a:b b:a x:a c:d,x d:c", "[0 1 2 3 4]", "[0 1 3 4]"},
		{"no loop through a logged id", "a:logged logged:a", "[0 1]", "[]"},
	} {
		if order, cycles := orderOf(t, h, c.batch); fmt.Sprint(order) != c.order || fmt.Sprint(cycles) != c.cycles {
			t.Errorf("%s: got the order %v and the cycles %v, want %s and %s", c.name, order, cycles, c.order, c.cycles)
		}
	}
}

func TestOrderWaitsForWhatIsActedOn(t *testing.T) {
	// The FULFILL names its task twice, which is still one thing to wait for.
	batch := []*dag.Candidate{dispute("x", bob, "f").candidate(t), fulfill("f", ann, "c").dependingOn("c").candidate(t), commit("c", ann).candidate(t)}
	if order := must.Get(dag.Order(history(t), batch))(t); !slices.Equal(order, []int{2, 1, 0}) {
		t.Errorf("got %v, want [2 1 0]", order)
	}
}
