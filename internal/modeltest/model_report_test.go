package modeltest

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// concerns reports whether an entry is an agent's action, its task, a binding
// of its name or a report about it.
func (e *entry) concerns(agent string) bool {
	return is(agent, e.Agent, e.performer, e.statement().Name) || e.isTask() && agent == e.orderer() ||
		e.statement().Type == schema.AgentReport && agent == e.Statement.Agent
}

func (e *entry) inScope(scope api.Filter) bool {
	return is(scope.Run, e.RunID) && e.concerns(scope.Agent) && e.within(scope)
}

// reviewed returns the task of a review, and "" for any other entry.
func (e *entry) reviewed() string {
	if e.statement().Type != schema.TaskReview {
		return ""
	}
	return e.subject()
}

// fellDue reports whether a task from before a scope's period was due by its end.
func (e *entry) fellDue(scope api.Filter) bool {
	due := instant(e.Deadline)
	return e.receivedAt.Before(scope.From) && e.inScope(api.Filter{Run: scope.Run, Agent: scope.Agent}) &&
		(scope.To.IsZero() || due.Before(scope.To))
}

// knows reports whether anything is of a scope's run and concerns its agent.
func (m *model) knows(scope api.Filter) bool {
	return m.where(func(e *entry) bool { return e.inScope(api.Filter{Run: scope.Run, Agent: scope.Agent}) }) != nil
}

// A reporter works out a report by looking at every entry for every kind.
type reporter struct {
	*model
	api.Query
	now  time.Time
	rows []api.Exception
}

// report returns the rows in no order, and without their words. A tainted row cites
// nothing, since any of its sources would do.
func (m *model) report(q api.Query, now time.Time) []api.Exception {
	r := &reporter{model: m, Query: q, now: now}
	taints, begun := m.taints(), map[string]bool{"": true}
	for i := range m.log {
		e := &m.log[i]
		switch {
		case e.isChallenge():
			r.challenge(e)
		case e.isTask():
			r.task(e)
		case isClosing(e):
			r.closing(e)
		}
		r.add(e, api.Tainted, len(taints[e.ID]) > 0 && r.touches(e.ID, e.CommitmentID, e.reviewed()))
		if !r.has(e) {
			stolenClaim := e.statement().Type == schema.TaskClaim && r.theftBehind(e) != ""
			r.add(e, api.StolenKey, stolenClaim && r.touches(e.subject()), r.theftBehind(e))
			continue
		}
		r.action(e)
		if e.inScope(q.Filter) && !begun[e.RunID] {
			begun[e.RunID] = true
			if work := m.lastWork(e.RunID, q.Closers); work != nil {
				r.add(e, api.UnfinishedRun, true, work.ID)
			}
		}
	}
	return r.rows
}

func (r *reporter) add(e *entry, kind api.ExceptionKind, holds bool, cites ...string) {
	if !holds || !is(r.Kind, kind) {
		return
	}
	row := api.Exception{Kind: kind, ActionID: e.ID, Index: uint64(e.index), Agent: e.Agent, RunID: e.RunID, Status: dag.Status(e.status), Cites: cites}
	if e.isChallenge() && (kind == api.Challenged || kind == api.OperatorOverride || kind == api.StolenKey && len(cites) == 2) {
		target := r.find(e.subject())
		row.RunID = cmp.Or(e.RunID, target.RunID, cmp.Or(r.taskOfStep(target), target).RunID)
	}
	r.rows = append(r.rows, row)
}

// has reports whether an entry is in scope. The report of a whole run also has the parts of that run's delegations.
func (r *reporter) has(e *entry) bool {
	wholeRun := r.Run != "" && r.Filter == api.Filter{Run: r.Run}
	return e.inScope(r.Filter) || wholeRun && e.ParentID != "" && r.has(r.find(e.ParentID))
}

// touches reports whether any of some actions is in scope. An empty id is none.
func (r *reporter) touches(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return id != "" && r.has(r.find(id)) })
}

func (r *reporter) challenge(e *entry) {
	if slices.ContainsFunc(r.involvedIn(e), func(e *entry) bool { return r.has(e) }) {
		r.add(e, api.Challenged, e.status != "withdrawn", e.subject())
		r.add(e, api.OperatorOverride, r.state(e, r.now).Override, e.closedBy, e.subject())
		r.changedByThief(e)
	}
}

func (r *reporter) changedByThief(e *entry) {
	if forged := r.state(e, r.now).ChangedByStolenKey; forged != "" && !r.touches(forged) {
		r.add(e, api.StolenKey, true, r.theftBehind(r.find(forged)), forged)
	}
}

func (r *reporter) task(e *entry) {
	s, touched := r.state(e, r.now), r.touches(e.ID, e.claimedBy, e.closedBy)
	// An ending leads to the task that it names, and not to those below that.
	endsInScope := r.touches(e.closedBy) && r.find(e.closedBy).subject() == e.ID
	declinedLate := e.status == "declined" && e.pastDeadline(r.find(e.closedBy).receivedAt)
	r.add(e, api.OverdueTask, s.Overdue && (r.touches(e.ID, e.claimedBy) || e.fellDue(r.Filter)))
	r.add(e, api.LateTask, (s.Late || declinedLate) && touched, e.closedBy)
	r.add(e, api.FailedTask, e.status == "failed" && touched, e.closedBy)
	r.add(e, api.RejectedTask, s.Verdict == schema.Rejected && r.touches(e.ID, e.claimedBy, e.closedBy, e.reviewedBy), e.closedBy, e.reviewedBy)
	r.add(e, api.KeyRecovery, s.ChangedAfterRecovery != "" && (r.touches(e.ID, e.claimedBy, e.reviewedBy) || endsInScope), s.ChangedAfterRecovery)
	r.add(e, api.OperatorOverride, s.Override && (r.touches(e.ID, e.claimedBy) || endsInScope), e.closedBy)
	if success := r.successAfter(e); isOpen(e) && success != "" {
		r.add(e, api.TaskLeftOpen, r.touches(e.ID, success), success)
	}
	if claim := r.find(e.claimedBy); isOpen(e) && claim != nil && claim.RunID != e.RunID && !r.has(e) {
		r.add(e, api.TaskLeftOpen, r.has(claim) && r.successAfter(claim) != "", r.successAfter(claim))
	}
}

// successAfter returns the first closing as succeeded that follows an entry in its run, or "".
func (m *model) successAfter(e *entry) string {
	for _, c := range m.log[e.index+1:] {
		if isClosing(&c) && c.RunID == e.RunID && c.Statement.Outcome == schema.Succeeded {
			return c.ID
		}
	}
	return ""
}

func (r *reporter) closing(e *entry) {
	members := r.members(e.RunID)
	if slices.ContainsFunc(members, func(member *entry) bool { return member.index <= e.index && member.inScope(r.Filter) }) {
		failed := e.Statement.Outcome == schema.Failed
		r.add(e, api.FailedRun, failed)
		r.add(e, api.ClosedByOther, !failed && !r.mayClose(e, r.Closers), members[0].ID)
	}
}

// action lists what concerns an entry in scope, and no other.
func (r *reporter) action(e *entry) {
	r.add(e, api.DelayedAction, r.state(e, r.now).Delayed)
	r.add(e, api.StolenKey, r.theftBehind(e) != "", r.theftBehind(e))
	if binding := r.recoveryInRun(e); binding != "" {
		r.add(e, api.KeyRecovery, !r.touches(binding), binding)
	}
	if !e.isChallenge() {
		r.changedByThief(e)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(e.reliances()))) {
		task := r.find(id)
		carriesOn := isCancelled(task) && task.performer == e.Agent && r.find(task.closedBy).index < e.index
		r.add(e, api.WorkAfterCancel, carriesOn && !isClosing(e), id, task.closedBy)
	}
	switch s := e.statement(); s.Type {
	case schema.KeyBind:
		keys := r.keysOf(s.Name)
		if place := slices.Index(keys, r.key(s.Key).Key); place > 0 {
			r.add(e, api.KeyRecovery, true, keys[place-1].BoundBy)
		}
	case schema.AgentReport:
		clearings := r.where(func(c *entry) bool {
			return c.statement().Type == schema.AgentClear && c.Statement.Agent == s.Agent && c.index > e.index
		})
		r.add(e, api.ReportedAgent, clearings == nil && r.theftBehind(e) == "")
	}
}

// recoveryInRun returns the operator's binding of an entry's author since its last action in the run, or the run's first.
func (m *model) recoveryInRun(e *entry) string {
	if e.RunID == "" {
		return ""
	}
	members := m.members(e.RunID)
	since := members[0]
	for _, earlier := range members {
		if earlier.index < e.index && earlier.Agent == e.Agent {
			since = earlier
		}
	}
	return m.recovery(since, e)
}

// retries returns the sound, fulfilled tasks of the same performer that follow from a task's failure: those that do so
// through further tries alone, and those that do through anything in the failure's run but a closing.
func (m *model) retries(failed *entry) (declared, later []*entry) {
	failure, taints := m.find(failed.closedBy), m.taints()
	isFailure := func(e *entry) bool {
		return e.statement().Type == schema.TaskClose && e.Statement.Outcome == schema.Failed && e.Agent == failure.Agent
	}
	tries, follows := map[string]bool{failure.ID: true}, map[string]bool{failure.ID: true}
	for _, e := range m.where(func(e *entry) bool { return e.index > failure.index && !isClosing(e) }) {
		for _, id := range e.reliances() {
			isTry := isFailure(m.find(id)) && e.performer == failure.Agent || isFailure(e) && e.subject() == id
			tries[e.ID] = tries[e.ID] || tries[id] && isTry
			follows[e.ID] = follows[e.ID] || follows[id] && e.RunID != "" && e.RunID == failure.RunID
		}
		if e.performer != failure.Agent || !isFulfilled(e) {
			continue
		}
		delivery := m.find(e.closedBy)
		late := e.pastDeadline(delivery.receivedAt) || failed.pastDeadline(delivery.receivedAt)
		owedAgain := slices.Contains([]string{"", e.performer, e.orderer()}, failed.orderer())
		sound := owedAgain && !late && m.doubts(delivery) == nil && len(taints[delivery.ID]) == 0 && m.recovery(failed, delivery) == ""
		if sound && tries[e.ID] {
			declared = append(declared, e)
		} else if sound && follows[e.ID] {
			later = append(later, e)
		}
	}
	return declared, later
}

func (e *entry) tool() string {
	conditions, _ := e.Conditions.(map[string]any)
	tool, _ := conditions["tool"].(string)
	return tool
}

func (e *entry) isSameWork(other *entry) bool {
	return e.tool() != "" && e.tool() == other.tool() || e.isSameCall(other)
}

func (e *entry) isSameCall(other *entry) bool {
	readable := e.contentStatus() == api.Stored && other.contentStatus() == api.Stored
	return e.tool() == other.tool() && (e.hash() == other.hash() || readable && bytes.Equal(e.content.Data, other.content.Data))
}
