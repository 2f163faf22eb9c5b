package modeltest

import (
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// selectors counts the ways in which an erasure says what it covers.
func selectors(s *schema.Statement) (count int) {
	for _, member := range []string{s.TargetID, s.RunID, s.Agent, s.Before} {
		if member != "" {
			count++
		}
	}
	return count
}

func (m *model) erase(a *action) {
	s, before := a.Statement, instant(a.Statement.Before)
	for _, e := range m.where(func(e *entry) bool {
		return e.ID == s.TargetID || e.Agent == s.Agent || s.RunID != "" && e.RunID == s.RunID || e.receivedAt.Before(before)
	}) {
		e.erasures = append(slices.Clip(e.erasures), a.ID) // clones share the list
	}
}

// keep adds to an action's verdict what becomes of the content sent with it. It
// comes after the whole of a batch has been logged.
func (m *model) keep(a *action, v verdict) verdict {
	switch e := &m.log[v.index]; {
	case v.code != "" || !a.attached:
	case v.duplicate && e.erasures != nil:
		v.content = api.Erased
	default:
		v.content, e.stored = api.Stored, true
	}
	return v
}

func (e *entry) contentStatus() api.ContentStatus {
	switch {
	case !e.stored:
		return api.NeverStored
	case e.erasures != nil:
		return api.Erased
	}
	return api.Stored
}
