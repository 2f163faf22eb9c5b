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
func (m *model) runs(period api.Filter, closers []string) (runs []api.Run) {
	begun := map[string]bool{"": true}
	for _, e := range m.log {
		if !begun[e.RunID] && e.within(period) {
			runs = append(runs, m.run(e.RunID, closers))
		}
		begun[e.RunID] = true
	}
	return runs
}

func (m *model) members(run string) []*entry {
	return m.where(func(e *entry) bool { return e.RunID == run })
}

func isClosing(e *entry) bool { return e.statement().Type == schema.RunClose }

// mayClose reports whether a closing is by its run's first author, or by an agent or key that the reader has named.
func (m *model) mayClose(closing *entry, closers []string) bool {
	return closing.Agent == m.members(closing.RunID)[0].Agent || slices.Contains(closers, closing.Agent) || slices.Contains(closers, closing.signer)
}

func (m *model) counts(closing *entry, closers []string) bool {
	return closing.Statement.Outcome == schema.Failed || m.mayClose(closing, closers) && m.theftBehind(closing) == ""
}

// lastWork returns what keeps a run open, or nil if it is closed.
func (m *model) lastWork(run string, closers []string) *entry {
	members := m.members(run)
	open := members[0]
	for _, e := range members {
		switch t := e.statement().Type; {
		case isClosing(e) && m.counts(e, closers):
			open = nil
		case !isClosing(e) && !e.isChallenge() && t != schema.TaskReview && t != schema.ChallengeResolve:
			open = e
		}
	}
	return open
}

// taskOfStep returns the task of a claim, an ending, a review or a receipt, and nil for any other entry.
func (m *model) taskOfStep(e *entry) *entry {
	steps := []schema.StatementType{schema.TaskClaim, schema.TaskClose, schema.TaskReview, schema.ReceiptIssue}
	if e.Type == schema.Fulfill || slices.Contains(steps, e.statement().Type) {
		return m.find(e.subject())
	}
	return nil
}

// involvedIn returns what a challenge is part of: the task whose step it disputes, its target,
// itself and its resolution.
func (m *model) involvedIn(challenge *entry) []*entry {
	target := m.find(challenge.subject())
	all := []*entry{m.taskOfStep(target), target, challenge, m.find(challenge.closedBy)}
	return slices.DeleteFunc(all, func(e *entry) bool { return e == nil })
}

func (m *model) run(id string, closers []string) api.Run {
	run := api.Run{ID: id, ByType: map[schema.Type]uint64{}}
	for _, e := range m.members(id) {
		if run.Actions++; run.Actions == 1 {
			run.First.Time = e.receivedAt
		}
		run.ByType[e.Type]++
		run.Last.Time = e.receivedAt
		if !slices.Contains(run.Agents, e.Agent) {
			run.Agents = append(run.Agents, e.Agent)
		}
		if isClosing(e) {
			run.Closings = append(run.Closings, api.Closing{ActionID: e.ID, Agent: e.Agent, Outcome: e.Statement.Outcome, Counts: m.counts(e, closers)})
		}
		if isOpen(e) && e.isTask() {
			run.OpenTasks++
		}
	}
	run.OpenChallenges = uint64(len(m.where(func(e *entry) bool {
		return e.isChallenge() && isOpen(e) && slices.ContainsFunc(m.involvedIn(e), func(e *entry) bool { return e.RunID == id })
	})))
	switch {
	case run.Actions == 0:
	case slices.ContainsFunc(run.Closings, func(c api.Closing) bool { return c.Outcome == schema.Failed }):
		run.Outcome = "failed"
	case m.lastWork(id, closers) != nil:
		run.Outcome = "unfinished"
	default:
		run.Outcome = "succeeded"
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
