package query

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// Runs returns up to limit runs that began within the query's times and at or
// after an index, and where to go on.
func (r *Reader) Runs(q api.Query, from uint64) (runs []api.Run, next uint64) {
	runs = []api.Run{}
	s := r.period(q.Filter, from).within(dag.RunStarts)
	for ; s.advance(scanBudget) && len(runs) < q.Limit; s.next++ {
		runs = append(runs, r.summarize(r.Node(s.at()).Run, q.Closers))
	}
	return runs, s.resume()
}

func (r *Reader) summarize(id string, closers []string) api.Run {
	summary := api.Run{ID: id, ByType: map[schema.Type]uint64{}}
	run, found := dag.FindRun(r, r.doubts.Thefts, id, closers)
	if !found {
		return summary
	}
	summary.First.Time, summary.Outcome = run.First.ReceivedAt, run.Outcome()
	agents, challenges := map[string]bool{}, map[uint64]bool{}
	for index := range dag.Under(r, dag.InRun(id), 0) {
		n := r.Node(index)
		summary.Actions++
		summary.ByType[n.Type]++
		summary.Last.Time = n.ReceivedAt
		if !agents[n.Agent] {
			summary.Agents, agents[n.Agent] = append(summary.Agents, n.Agent), true
		}
		r.noteOpenChallenges(n, challenges)
		switch {
		case n.Statement == schema.RunClose:
			closing := api.Closing{ActionID: n.ID, Agent: n.Agent, Outcome: n.Outcome, Counts: run.Counts(n)}
			summary.Closings = append(summary.Closings, closing)
		case n.IsChallenge() && r.isOpen(n):
			challenges[n.Index] = true
		case n.IsTask():
			if r.isOpen(n) {
				summary.OpenTasks++
			}
			for _, step := range r.stepsOf(n) {
				if step.Run != id {
					r.noteOpenChallenges(step, challenges)
				}
			}
		}
	}
	summary.OpenChallenges = uint64(len(challenges))
	return summary
}

// noteOpenChallenges adds the indexes of the open challenges to an action to a set.
func (r *Reader) noteOpenChallenges(target dag.Node, set map[uint64]bool) {
	for challenge := range r.challengesOf(target) {
		if r.isOpen(challenge) {
			set[challenge.Index] = true
		}
	}
}

func (r *Reader) isOpen(n dag.Node) bool { return r.charter.State(r, n, r.now).Status == dag.Open }

// A Timeline is what the pages of one run share.
type Timeline struct {
	Run       api.Run
	Uncovered uint64
	covered   map[uint64]bool
	doubts    *dag.Doubts
}

// Timeline sums up a run, and works out what its closings cover. Its Run has no
// actions if there is no such run.
func (r *Reader) Timeline(id string, closers []string) *Timeline {
	t := &Timeline{Run: r.summarize(id, closers), covered: map[uint64]bool{}, doubts: r.doubts}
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

// Page returns up to limit of the run's actions from an index on, and where to go on.
func (t *Timeline) Page(r *Reader, from uint64, limit int) (page []api.RunItem, next uint64) {
	r.doubts = t.doubts
	items, next := r.List(api.Filter{Run: t.Run.ID}, from, limit)
	page = make([]api.RunItem, len(items))
	allowance := LongTrace
	for i, item := range items {
		allowance -= r.doubts.Trace(r, r.Node(item.Index), &item.State, allowance)
		page[i] = api.RunItem{Item: item, Covered: t.covered[item.Index]}
	}
	return page, next
}
