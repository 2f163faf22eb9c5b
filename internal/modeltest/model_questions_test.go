package modeltest

import (
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// is reports whether a parameter is unset, or has one of the values.
func is[T comparable](parameter T, values ...T) bool {
	var unset T
	return parameter == unset || slices.Contains(values, parameter)
}

func (e *entry) within(f api.Filter) bool {
	return !e.receivedAt.Before(f.From) && (f.To.IsZero() || e.receivedAt.Before(f.To))
}

func (m *model) list(f api.Filter) []*entry {
	chain := m.revisions(m.find(f.Chain))
	return m.where(func(e *entry) bool {
		return is(f.Agent, e.Agent) && (is(f.Type, e.Type) || f.Type == schema.Challenge && e.isChallenge()) &&
			is(f.Statement, e.statement().Type) && is(f.DependsOn, e.Dependencies...) && is(f.About, e.subject()) &&
			(f.Chain == "" || slices.Contains(chain, e)) && is(f.Run, e.RunID) && is(f.Trace, e.TraceID) &&
			is(f.Hash, e.hash(), e.statement().ReasonHash) && is(string(f.Status), e.status) && is(f.Performer, e.performer) &&
			(f.Orderer == "" || e.isTask() && f.Orderer == e.orderer()) &&
			(f.Accused == "" || e.isChallenge() && f.Accused == m.find(e.subject()).Agent) &&
			(!f.Unreviewed || e.status == "fulfilled" && e.reviewedBy == "") && e.within(f)
	})
}

// revisions returns the whole chain of e, if it is something that can have one.
func (m *model) revisions(e *entry) (chain []*entry) {
	if e == nil || !isRevisable(e) {
		return nil
	}
	for e.OriginalID != "" {
		e = m.find(e.OriginalID)
	}
	for ; e != nil; e = m.find(e.revisedBy) {
		chain = append(chain, e)
	}
	return chain
}

// reliances are an action's references, but for what it challenges, revises or erases.
func (a *action) reliances() []string {
	opposes := a.isChallenge() || a.Type == schema.Revise || a.statement().Type == schema.ContentErase
	return slices.DeleteFunc(slices.Clone(a.references()), func(id string) bool { return opposes && id == a.subject() })
}

// edges says to which ids each id leads.
type edges map[string][]string

func (m *model) edges(of func(*action) []string) edges {
	all := edges{}
	for _, e := range m.log {
		all[e.ID] = of(e.action)
	}
	return all
}

func (m *model) edgesOf(direction dag.Direction) edges {
	if direction == dag.Lineage {
		return m.edges((*action).references)
	}
	reversed := edges{}
	for from, ids := range m.edges((*action).reliances) {
		for _, id := range ids {
			reversed[id] = append(reversed[id], from)
		}
	}
	return reversed
}

// depths returns all that can be reached from the starts, with the fewest steps to each.
func (all edges) depths(starts ...string) map[string]uint64 {
	depths := map[string]uint64{}
	for depth, level := uint64(0), starts; len(level) > 0; depth++ {
		var next []string
		for _, id := range level {
			if _, reached := depths[id]; !reached {
				depths[id], next = depth, append(next, all[id]...)
			}
		}
		level = next
	}
	return depths
}

// runs returns the runs that began within a period.
func (m *model) runs(period api.Filter) (runs []api.Run) {
	begun := map[string]bool{"": true}
	for _, e := range m.log {
		if !begun[e.RunID] && e.within(period) {
			runs = append(runs, m.run(e.RunID))
		}
		begun[e.RunID] = true
	}
	return runs
}

func (m *model) run(id string) api.Run {
	run := api.Run{ID: id, ByType: map[schema.Type]uint64{}}
	for _, e := range m.where(func(e *entry) bool { return e.RunID == id }) {
		if run.Actions++; run.Actions == 1 {
			run.First.Time = e.receivedAt
		}
		run.ByType[e.Type]++
		run.Last.Time = e.receivedAt
		if !slices.Contains(run.Agents, e.Agent) {
			run.Agents = append(run.Agents, e.Agent)
		}
		switch s := e.statement(); {
		case s.Type == schema.RunClose:
			run.Closings = append(run.Closings, api.Closing{ActionID: e.ID, Agent: e.Agent, Outcome: s.Outcome})
		case isOpen(e) && e.isTask():
			run.OpenTasks++
		case isOpen(e):
			run.OpenChallenges++
		}
	}
	return run
}

// covered returns the closings of a run, and their lineage.
func (m *model) covered(run api.Run) map[string]uint64 {
	var closings []string
	for _, c := range run.Closings {
		closings = append(closings, c.ActionID)
	}
	return m.edgesOf(dag.Lineage).depths(closings...)
}
