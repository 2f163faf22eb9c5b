package modeltest

import (
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// concerns reports whether an entry is an agent's action, its task or a binding
// of its name.
func (e *entry) concerns(agent string) bool {
	return is(agent, e.Agent, e.performer, e.statement().Name) || e.isTask() && agent == e.orderer()
}

func (e *entry) inScope(scope api.Filter) bool {
	return is(scope.Run, e.RunID) && e.concerns(scope.Agent) && e.within(scope)
}

// fellDue reports whether a task from before a scope's period was due within it.
func (e *entry) fellDue(scope api.Filter) bool {
	due := instant(e.Deadline)
	return e.receivedAt.Before(scope.From) && e.inScope(api.Filter{Run: scope.Run, Agent: scope.Agent}) &&
		!due.Before(scope.From) && (scope.To.IsZero() || due.Before(scope.To))
}

// theftBehind returns the revocation that casts doubt on an entry's key, or on a
// rotation that led to it.
func (m *model) theftBehind(e *entry) string {
	k := m.key(e.signer)
	switch {
	case k.theft != "" && !e.receivedAt.Before(k.StolenSince.Time):
		return k.theft
	case k.Name == e.Agent && m.find(k.BoundBy).Statement.Type == schema.KeyRotate:
		return m.theftBehind(m.find(k.BoundBy))
	}
	return ""
}

// knows reports whether a scope's run and agent have been heard of.
func (m *model) knows(scope api.Filter) bool {
	return (scope.Run == "" || m.run(scope.Run).Actions > 0) &&
		(scope.Agent == "" || m.where(func(e *entry) bool { return e.concerns(scope.Agent) }) != nil)
}

func (e *entry) doubted() bool { return e.status == "superseded" || e.challenges > 0 }

// taints returns, by id, the doubted actions on which each entry rests.
func (m *model) taints() map[string][]string {
	sources := map[string][]string{}
	for _, e := range m.log {
		var found []string
		for _, id := range e.reliances() {
			if found = append(found, sources[id]...); m.find(id).doubted() {
				found = append(found, id)
			}
		}
		slices.Sort(found)
		sources[e.ID] = slices.Compact(found)
	}
	return sources
}

// report returns the rows in no order and with no detail. A tainted row cites
// nothing, since any of its sources would do.
func (m *model) report(scope api.Filter, kind api.ExceptionKind, now time.Time) (rows []api.Exception) {
	taints, begun := m.taints(), map[string]bool{"": true}
	for i := range m.log {
		e := &m.log[i]
		add := func(k api.ExceptionKind, holds bool, cites ...string) {
			if holds && is(kind, k) {
				rows = append(rows, api.Exception{Kind: k, ActionID: e.ID, Index: uint64(i), Agent: e.Agent, RunID: e.RunID, Status: dag.Status(e.status), Cites: cites})
			}
		}
		add(api.Challenged, e.isChallenge() && e.status != "withdrawn" && (e.inScope(scope) || m.find(e.subject()).inScope(scope)), e.subject())
		s := m.state(e, now)
		touches := func(ids ...string) bool {
			return e.inScope(scope) || slices.ContainsFunc(ids, func(id string) bool { return m.find(id).inScope(scope) })
		}
		add(api.OverdueTask, s.Overdue && (e.inScope(scope) || e.fellDue(scope)))
		add(api.LateTask, s.Late && e.isTask() && touches(e.closedBy), e.closedBy)
		add(api.FailedTask, e.status == "failed" && touches(e.closedBy), e.closedBy)
		add(api.RejectedTask, s.Verdict == schema.Rejected && touches(e.closedBy, e.reviewedBy), e.closedBy, e.reviewedBy)
		if !e.inScope(scope) {
			continue
		}
		add(api.DelayedAction, s.Delayed)
		add(api.Tainted, len(taints[e.ID]) > 0)
		add(api.StolenKey, m.theftBehind(e) != "", m.theftBehind(e))
		for _, id := range slices.Compact(slices.Sorted(slices.Values(e.reliances()))) {
			task := m.find(id)
			add(api.WorkAfterCancel, isCancelled(task) && task.performer == e.Agent && m.find(task.closedBy).index < i, id, task.closedBy)
		}
		if !begun[e.RunID] {
			begun[e.RunID] = true
			members := m.list(api.Filter{Run: e.RunID})
			add(api.UnfinishedRun, m.run(e.RunID).Closings == nil, members[len(members)-1].ID)
		}
		if e.statement().Type == schema.KeyBind {
			keys := m.keysOf(e.Statement.Name)
			if place := slices.Index(keys, m.key(e.Statement.Key).Key); place > 0 {
				add(api.KeyRecovery, true, keys[place-1].BoundBy)
			}
		}
	}
	return rows
}
