package modeltest

import (
	"cmp"
	"slices"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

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

// isOverride reports whether the operator has ended another's challenge or task, as itself or under a recovered name.
func (m *model) isOverride(ending *entry) bool {
	s, subject := ending.statement(), m.find(ending.subject())
	switch {
	case s.Outcome != schema.Cancelled && s.Type != schema.ChallengeResolve:
		return false
	case ending.Agent == m.authority && s.Outcome == schema.Cancelled && subject.orderer() != "":
		return subject.orderer() != m.authority
	case ending.Agent == m.authority:
		return subject.Agent != m.authority
	}
	return s.Outcome != schema.Upheld && m.recovery(subject, ending) != ""
}

// recovery returns the first binding after one entry that gave the author of a later one a new key before that.
func (m *model) recovery(since, later *entry) string {
	for _, k := range m.keysOf(later.Agent) {
		if k.Recovery && since.index < int(k.Index) && int(k.Index) < later.index {
			return k.BoundBy
		}
	}
	return ""
}

// recoveryBehind returns the recovery that came before a task's ending or review, and after its author became a party.
func (m *model) recoveryBehind(task *entry) (binding string) {
	if !task.isTask() || task.closedBy == "" {
		return ""
	}
	if ending := m.find(task.closedBy); !m.isOverride(ending) {
		binding = m.recovery(cmp.Or(m.find(task.claimedBy), task), ending)
	}
	if binding == "" && task.reviewedBy != "" {
		binding = m.recovery(task, m.find(task.reviewedBy))
	}
	return binding
}

func (m *model) isRejected(task *entry) bool {
	return task != nil && task.reviewedBy != "" && m.find(task.reviewedBy).Statement.Verdict == schema.Rejected
}

// dismissed reports whether all challenges to an entry are withdrawn, and one of them not by its challenger.
func (m *model) dismissed(e *entry) bool {
	return e.challenges == 0 && slices.ContainsFunc(m.log[e.index:], func(c entry) bool {
		return c.status == "withdrawn" && c.subject() == e.ID && (m.isOverride(m.find(c.closedBy)) || m.theftBehind(m.find(c.closedBy)) != "")
	})
}

// doubts returns every reason for which an entry is in doubt.
func (m *model) doubts(e *entry) (reasons []dag.Taint) {
	for reason, holds := range map[dag.Taint]bool{
		"superseded": e.status == "superseded", "challenged": e.challenges > 0,
		"stolen_key": m.theftBehind(e) != "", "challenge_dismissed": m.dismissed(e), "rejected": m.isRejected(m.find(e.CommitmentID)),
	} {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// taints returns, by id, the actions in doubt on which each entry rests.
func (m *model) taints() map[string][]string {
	sources, doubted := map[string][]string{}, map[string]bool{}
	for _, e := range m.log {
		var found []string
		for _, id := range e.reliances() {
			if e.statement().Verdict == schema.Rejected && id == m.find(e.subject()).closedBy {
				continue
			}
			found = append(found, sources[id]...)
			if doubted[id] {
				found = append(found, id)
			}
		}
		slices.Sort(found)
		sources[e.ID], doubted[e.ID] = slices.Compact(found), m.doubts(&e) != nil
	}
	return sources
}
