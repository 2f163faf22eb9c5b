package bundle_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/schema"
)

func statementOf(a *schema.Signed) *schema.Statement { return cmp.Or(a.Statement, &schema.Statement{}) }

func isAssertion(a *schema.Signed) bool { return a.Type == schema.Assert || a.Type == schema.Revise }

// targetOf returns what an action challenges, or "".
func targetOf(a *schema.Signed) string {
	if s := statementOf(a); s.Type == schema.Dispute {
		return s.TargetID
	}
	return a.TargetID
}

// nameOf returns the name that an action gives a key, or "".
func nameOf(a *schema.Signed) string {
	if statementOf(a).Type == schema.KeyRotate {
		return a.Agent
	}
	return statementOf(a).Name
}

// scan returns, with no index, why a bundle must hold each id that it must.
func scan(log []schema.Entry, subject api.Subject) map[string]string {
	why, authors, lineage := map[string]string{}, map[string]string{}, map[string]bool{subject.Action: true}
	hold := func(a *schema.Signed, reason string) { why[a.ID] = cmp.Or(why[a.ID], reason) }
	for _, e := range slices.Backward(log) {
		a := e.Action
		during := !e.ReceivedAt.Before(subject.From.Time) && (subject.To.IsZero() || e.ReceivedAt.Before(subject.To.Time))
		if lineage[a.ID] || subject.Run != "" && a.RunID == subject.Run || a.Agent == subject.Agent && during {
			why[a.ID], authors[a.ID] = "match", a.Agent
		}
		for _, ref := range a.References() {
			lineage[ref.ID] = lineage[ref.ID] || lineage[a.ID]
		}
	}
	hold(log[0].Action, "genesis")
	for i, e := range log {
		a := e.Action
		if slices.ContainsFunc(a.References(), func(r schema.Reference) bool { return !r.IsDependency() && why[r.ID] == "match" }) {
			hold(a, "response")
		}
		accused, answered := authors[targetOf(a)], false
		for _, later := range log[i+1:] {
			switch b := later.Action; {
			case accused == "":
			case !answered && b.Agent == accused && (isAssertion(b) && slices.Contains(b.Dependencies, a.ID) || b.OriginalID == targetOf(a)):
				answered = true
				hold(b, "answer")
			case statementOf(b).ChallengeID == a.ID:
				hold(b, "resolution")
			}
		}
	}
	parties := map[string]bool{subject.Agent: true}
	for before := -1; before != len(why)+len(parties); {
		before = len(why) + len(parties)
		for _, e := range log {
			a, s := e.Action, statementOf(e.Action)
			if s.Key != "" && s.Serial == "" && (why[a.ID] != "" || parties[s.Key] || nameOf(a) != "" && parties[nameOf(a)]) {
				hold(a, string(s.Type))
				parties[s.Key], parties[nameOf(a)] = true, true
			}
			if why[a.ID] != "" {
				parties[a.Agent] = true
			}
		}
	}
	for _, author := range authors {
		for i, e := range slices.Backward(log) {
			if s := statementOf(e.Action); s.Type == schema.RecordIssue && s.Agent == author && s.Body.(map[string]any)["origin"] == origin {
				hold(e.Action, "record")
				for _, later := range log[i+1:] {
					if statementOf(later.Action).Serial == s.Serial {
						hold(later.Action, "revoked record")
					}
				}
				break
			}
		}
	}
	return why
}

// subjects returns each action, run and agent, and a period of each agent's.
func (h *history) subjects() (all []api.Subject) {
	seen := map[api.Subject]bool{{}: true}
	for i, e := range h.entries {
		for _, s := range []api.Subject{{Action: e.Action.ID}, {Run: e.Action.RunID}, {Agent: e.Action.Agent}, {Agent: nameOf(e.Action)}} {
			if seen[s] {
				continue
			}
			if seen[s], all = true, append(all, s); s.Agent != "" {
				from, to := api.Time{Time: e.ReceivedAt}, api.Time{Time: pick(h, h.entries[i:]...).ReceivedAt}
				all = append(all, api.Subject{Agent: s.Agent, From: from, To: to}, api.Subject{Agent: s.Agent, From: to})
			}
		}
	}
	return all
}

// Fetch verifies each bundle, so this also shows that the key history is enough.
func TestBundleHoldsWhatAScanFinds(t *testing.T) {
	reasons := map[string]bool{}
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(newSite(t, httpapi.Options{}), seed, 45)
			for _, subject := range h.subjects() {
				_, b := h.fetch(api.BundleQuery{Subject: subject})
				got, want, challenges := map[string]bool{}, map[string]bool{}, 0
				for id, reason := range scan(h.entries, subject) {
					want[id], reasons[reason] = reason == "match", true
				}
				for _, e := range b.Entries {
					if got[e.Action.ID] = e.Matches; want[targetOf(e.Action)] {
						challenges++
					}
				}
				if !maps.Equal(got, want) || b.Count().Challenges != challenges {
					t.Errorf("%s has %+v:\n%v\nwant %d challenges, and\n%v", subject, b.Count(), got, challenges, scan(h.entries, subject))
				}
			}
		})
	}
	for _, reason := range []string{"response", "answer", "resolution", "key.bind", "key.rotate", "key.revoke", "record", "revoked record"} {
		if !reasons[reason] {
			t.Errorf("no bundle called for a %s", reason)
		}
	}
}
