package dag_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
)

// metered counts the nodes that are read, which is how work is measured here.
type metered struct {
	dag.History
	reads int
}

func (m *metered) Node(index uint64) dag.Node {
	m.reads++
	return m.History.Node(index)
}

// longChain returns entries 1 to length, each of which depends on the one before.
// To spare the signing, they are copies of one record, whose links are relative.
func longChain(t *testing.T, length uint64) *dag.Memory {
	h := history(t, assert("root", ann))
	next := reason("link", bob).dependingOn("root").candidate(t)
	model := must.Get(charter.Judge(h, next, noon))(t)
	model.FileForQueries(h, next.Signed)
	for index := h.Size(); index <= length; index++ {
		r := dag.Record{Node: model.Node, Topics: []dag.Topic{dag.DependantsOf(index - 1)}}
		r.Index = index
		h.Add(&r)
	}
	return h
}

const chainLength = 20_000

func TestLongWalkTakesLinearWorkInPages(t *testing.T) {
	chain := longChain(t, chainLength)
	for direction, ends := range map[dag.Direction][2]uint64{dag.Impact: {1, chainLength}, dag.Lineage: {chainLength, 1}} {
		h, walk := &metered{History: chain}, dag.NewWalk(direction, ends[0], 0)
		var steps []dag.Step
		for n := 100; n <= chainLength+100; n += 100 {
			steps = walk.Steps(h, n)
		}
		last := steps[len(steps)-1]
		if len(steps) != chainLength || last.Index != ends[1] || last.Depth != chainLength-1 || walk.Deeper || h.reads > 2*chainLength {
			t.Errorf("%s: %d steps to %+v, in %d reads; deeper: %t", direction, len(steps), last, h.reads, walk.Deeper)
		}
	}
}

func TestLongTaintTakesLinearWork(t *testing.T) {
	for _, doubted := range []bool{false, true} {
		chain := longChain(t, chainLength)
		if doubted {
			must.Do(t, add(chain, challenge("c", cat, "root")))
		}
		h, doubts := &metered{History: chain}, dag.NewDoubts()
		for index := uint64(chainLength); index > 0; index-- {
			var got dag.State
			want := dag.State{Taint: dag.Untainted}
			if doubted && index > 1 {
				want = dag.State{Taint: dag.FromChallenge, TaintedBy: "root"}
			}
			doubts.Trace(h, chain.Node(index), &got, dag.NoLimit)
			if got != want || h.reads > 6*chainLength {
				t.Fatalf("with a root doubted: %t, entry %d is %+v, after %d reads", doubted, index, got, h.reads)
			}
		}
	}
}

func TestTaintBeyondTheLimitIsNotChecked(t *testing.T) {
	chain := longChain(t, chainLength)
	must.Do(t, add(chain, challenge("c", cat, "root")))
	for index, want := range map[uint64]dag.Taint{50: dag.FromChallenge, chainLength: dag.NotChecked} {
		var got dag.State
		h := &metered{History: chain}
		dag.NewDoubts().Trace(h, chain.Node(index), &got, 100)
		if got.Taint != want || h.reads > 1000 {
			t.Errorf("entry %d is %q after %d reads, want %q", index, got.Taint, h.reads, want)
		}
	}
}

func TestWalk(t *testing.T) {
	h := history(t, assert("a", ann), reason("b", bob).dependingOn("a"), commit("c", bob).dependingOn("b", "a"), fulfill("d", bob, "c"),
		challenge("no", cat, "a").dependingOn("a"), revise("a2", ann, "a").dependingOn("no"))
	for _, c := range []struct {
		direction dag.Direction
		start     string
		depth     uint64
		// want is each step, its depth and its via.
		want   []string
		deeper bool
	}{
		{dag.Impact, "a", 0, []string{"a 0 a", "b 1 a", "c 1 a", "d 2 c"}, false},
		{dag.Impact, "a", 1, []string{"a 0 a", "b 1 a", "c 1 a"}, true},
		{dag.Impact, "a", 2, []string{"a 0 a", "b 1 a", "c 1 a", "d 2 c"}, false},
		{dag.Lineage, "c", 1, []string{"c 0 c", "a 1 c", "b 1 c"}, false},
		{dag.Lineage, "d", 1, []string{"d 0 d", "c 1 d"}, true},
		{dag.Lineage, "a2", 0, []string{"a2 0 a2", "a 1 a2", "no 1 a2"}, false},
	} {
		walk := dag.NewWalk(c.direction, node(t, h, c.start).Index, c.depth)
		var got []string
		for n := 1; len(walk.Steps(drip{h}, n)) == n; n++ { // pauses after each step
			s := walk.Steps(drip{h}, n)[n-1]
			got = append(got, fmt.Sprint(h.Node(s.Index).ID, " ", s.Depth, " ", h.Node(s.Via).ID))
		}
		if !slices.Equal(got, c.want) || walk.Deeper != c.deeper {
			t.Errorf("the %s of %s to depth %d: got %q (deeper: %t), want %q (%t)", c.direction, c.start, c.depth, got, walk.Deeper, c.want, c.deeper)
		}
	}
}
