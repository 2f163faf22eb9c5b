package query

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// Runs returns up to limit runs that began within the filter's times and at or
// after an index, and where to go on.
func (r *Reader) Runs(f api.Filter, from uint64, limit int) (runs []api.Run, next uint64) {
	runs = []api.Run{}
	s := r.period(f, from).within(dag.RunStarts)
	for ; s.advance(scanBudget) && len(runs) < limit; s.next++ {
		runs = append(runs, r.summarize(r.Node(s.at()).Run))
	}
	return runs, s.resume()
}

func (r *Reader) summarize(id string) api.Run {
	run, seen := api.Run{ID: id, ByType: map[schema.Type]uint64{}}, map[string]bool{}
	for index := range dag.Under(r, dag.InRun(id), 0) {
		n := r.Node(index)
		if run.Actions++; run.Actions == 1 {
			run.First.Time = n.ReceivedAt
		}
		run.ByType[n.Type]++
		if run.Last.Time = n.ReceivedAt; !seen[n.Agent] {
			run.Agents, seen[n.Agent] = append(run.Agents, n.Agent), true
		}
		switch {
		case n.Statement == schema.RunClose:
			run.Closings = append(run.Closings, api.Closing{ActionID: n.ID, Agent: n.Agent, Outcome: n.Outcome})
		case n.IsTask() && r.isOpen(n):
			run.OpenTasks++
		case n.IsChallenge() && r.isOpen(n):
			run.OpenChallenges++
		}
	}
	return run
}

func (r *Reader) isOpen(n dag.Node) bool { return r.Item(n).State.Status == dag.Open }

// A Timeline is what the pages of one run share.
type Timeline struct {
	Run       api.Run
	Uncovered uint64
	covered   map[uint64]bool
}

// Timeline sums up a run, and works out what its closings cover. Its Run has no
// actions if there is no such run.
func (r *Reader) Timeline(id string) *Timeline {
	t := &Timeline{Run: r.summarize(id), covered: map[uint64]bool{}}
	t.Uncovered = t.Run.Actions
	var pending []uint64
	for _, closing := range t.Run.Closings {
		n, _ := dag.Find(r, closing.ActionID)
		pending, t.covered[n.Index] = append(pending, n.Index), true
	}
	// The way may lead through other runs, but not through anything before this one.
	for start := r.Filed(dag.InRun(id), 0); len(pending) > 0; {
		n := r.Node(pending[len(pending)-1])
		if pending = pending[:len(pending)-1]; n.Run == id {
			t.Uncovered--
		}
		for link := range n.Links() {
			if link.Index >= start[0] && !t.covered[link.Index] {
				pending, t.covered[link.Index] = append(pending, link.Index), true
			}
		}
	}
	return t
}

// Covers reports whether an entry is a closing of the run, or in the lineage of one.
func (t *Timeline) Covers(index uint64) bool { return t.covered[index] }
