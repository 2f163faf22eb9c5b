package modeltest

import (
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
	return s.Outcome != schema.Upheld && slices.ContainsFunc(m.keys, func(k key) bool {
		return k.Name == ending.Agent && k.Recovery && subject.index < int(k.Index) && int(k.Index) < ending.index
	})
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
		"stolen_key": m.theftBehind(e) != "", "challenge_dismissed": m.dismissed(e),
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
