package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// apply logs an action that has passed, and changes all that it affects.
func (m *model) apply(a *action, now time.Time) {
	added := entry{action: a, index: len(m.log), receivedAt: now}
	switch {
	case a.isChallenge():
		added.status = "open"
	case a.isAssertion():
		added.status = "current"
	case a.Type == schema.Commit:
		added.status, added.performer = "open", a.Agent
	case a.DelegateID == "*":
		added.status = "open"
	case a.Type == schema.Delegate:
		added.status, added.performer = "open", a.DelegateID
	}
	m.answer(a)
	switch e, s := m.find(a.subject()), a.statement(); {
	case a.isChallenge():
		e.challenges++
	case a.Type == schema.Revise:
		e.status, e.revisedBy = "superseded", a.ID
	case a.Type == schema.Fulfill:
		m.end(e, "fulfilled", a.ID)
	case s.Type == schema.TaskClose:
		m.end(e, string(s.Outcome), a.ID)
	case s.Type == schema.ChallengeResolve:
		if e.status, e.closedBy = string(s.Outcome), a.ID; s.Outcome == schema.Withdrawn {
			m.find(e.subject()).challenges--
		}
	case s.Type == schema.TaskClaim:
		e.performer, e.claimedBy = a.Agent, a.ID
	case s.Type == schema.TaskReview:
		e.reviewedBy = a.ID
	case s.Type == schema.ReceiptIssue:
		e.receiptBy = a.ID
	case slices.Contains(serialRevocations, s.Type):
		e.revokedBy = a.ID
	case s.Type == schema.KeyBind:
		m.bind(&added, s.Name)
	case s.Type == schema.KeyRotate:
		m.bind(&added, a.Agent)
	case s.Type == schema.KeyRevoke:
		m.revoke(a)
	case s.Type == schema.ContentErase:
		m.erase(a)
	}
	m.log, m.indexes[a.ID] = append(m.log, added), added.index
}

// answer marks the challenges to which a is the first answer.
func (m *model) answer(a *action) {
	for i := range m.log {
		c := &m.log[i]
		if !c.isChallenge() || c.answeredBy != "" || !a.isAssertion() {
			continue
		}
		if (a.OriginalID == c.subject() || slices.Contains(a.Dependencies, c.ID)) && m.find(c.subject()).Agent == a.Agent {
			if c.answeredBy = a.ID; c.status == "open" {
				c.status = "answered"
			}
		}
	}
}

// end closes a task, and cancels the open delegations below it.
func (m *model) end(task *entry, status, by string) {
	task.status, task.closedBy = status, by
	for i := range m.log {
		if child := &m.log[i]; child.ParentID == task.ID && child.status == "open" {
			m.end(child, "cancelled", by)
		}
	}
}

func (e *entry) pastDeadline(at time.Time) bool {
	return e.Deadline != "" && at.After(instant(e.Deadline))
}

// state is what a read of e shows at the time now.
func (m *model) state(e *entry, now time.Time) dag.State {
	s := dag.State{
		Status:  dag.Status(e.status),
		Overdue: e.status == "open" && e.pastDeadline(now),
		Late:    m.late(e),
		Delayed: e.receivedAt.Sub(instant(e.Timestamp)) > maxSkew,

		Challenges: e.challenges, SupersededBy: e.revisedBy, Head: m.lastRevision(e), AnsweredBy: e.answeredBy, ClosedBy: e.closedBy, ReviewedBy: e.reviewedBy,
	}
	if e.isTask() {
		s.Performer, s.Orderer = e.performer, e.orderer()
	}
	if task := m.find(e.CommitmentID); task != nil {
		s.ReviewedBy = task.reviewedBy
	}
	if s.ReviewedBy != "" {
		s.Verdict = m.find(s.ReviewedBy).Statement.Verdict
	}
	s.ChangedAfterRecovery = m.recoveryBehind(e)
	if ending := m.find(e.closedBy); ending != nil {
		s.ClosedByAgent, s.Override = ending.Agent, m.isOverride(ending)
	}
	s.ChallengeDismissed, s.StolenKey = m.dismissed(e), m.theftBehind(e)
	for _, id := range []string{e.closedBy, s.ReviewedBy, e.revisedBy, e.answeredBy} {
		if id != "" && m.theftBehind(m.find(id)) != "" {
			s.ChangedByStolenKey = cmp.Or(s.ChangedByStolenKey, id)
		}
	}
	return s
}

// lastRevision returns the head of e's chain, unless that is e itself.
func (m *model) lastRevision(e *entry) (id string) {
	for ; e.revisedBy != ""; e = m.find(id) {
		id = e.revisedBy
	}
	return id
}

// late holds for a FULFILL that came after the deadline, and for its task.
func (m *model) late(e *entry) bool {
	if e.status == "fulfilled" {
		e = m.find(e.closedBy)
	}
	return e.Type == schema.Fulfill && m.find(e.CommitmentID).pastDeadline(e.receivedAt)
}

func (a *action) hash() string {
	return cmp.Or(a.ContentHash, a.ReasonHash, a.NewContentHash, a.CommitmentHash, a.TaskHash, a.EvidenceHash, a.ReasoningHash)
}
