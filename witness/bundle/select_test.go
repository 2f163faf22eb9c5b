package bundle_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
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

// taskOfStep returns the task that an action claims, ends or reviews, or "".
func taskOfStep(a *schema.Signed) string {
	if s := statementOf(a); s.Type == schema.TaskReview || s.Type == schema.TaskClaim || s.Type == schema.TaskClose {
		return s.TaskID
	}
	return a.CommitmentID
}

func isTask(a *schema.Signed) bool { return a.Type == schema.Commit || a.Type == schema.Delegate }

// find returns the first entry that fits. If none does, it has no action.
func find(log []schema.Entry, fits func(*schema.Signed) bool) schema.Entry {
	for _, e := range log {
		if fits(e.Action) {
			return e
		}
	}
	return schema.Entry{}
}

// stepOf returns the statement of a type about a task.
func stepOf(log []schema.Entry, task *schema.Signed, kind schema.StatementType) schema.Entry {
	return find(log, func(a *schema.Signed) bool { return statementOf(a).Type == kind && a.Statement.TaskID == task.ID })
}

func performerOf(log []schema.Entry, task *schema.Signed) string {
	if claim := stepOf(log, task, schema.TaskClaim); claim.Action != nil {
		return claim.Action.Agent
	}
	return cmp.Or(task.DelegateID, task.Agent)
}

// endingOf returns what ended a task or a delegation above it, and the delegations up to that one.
func endingOf(log []schema.Entry, task *schema.Signed) (_ schema.Entry, above []*schema.Signed) {
	for {
		fulfilment := find(log, func(a *schema.Signed) bool { return a.CommitmentID == task.ID })
		if ending := cmp.Or(fulfilment, stepOf(log, task, schema.TaskClose)); ending.Action != nil {
			return ending, above
		}
		if task.ParentID == "" {
			return schema.Entry{}, nil
		}
		task = find(log, func(a *schema.Signed) bool { return a.ID == task.ParentID }).Action
		above = append(above, task)
	}
}

// owes reports whether a task was the subject's agent's at some time in its period.
func owes(log []schema.Entry, subject api.Subject, e schema.Entry) bool {
	if !isTask(e.Action) || performerOf(log, e.Action) != subject.Agent {
		return false
	}
	taken := cmp.Or(stepOf(log, e.Action, schema.TaskClaim), e)
	ending, _ := endingOf(log, e.Action)
	return (subject.To.IsZero() || taken.ReceivedAt.Before(subject.To.Time)) &&
		(ending.Action == nil || !ending.ReceivedAt.Before(subject.From.Time))
}

// scanOutcomes holds what a match settles, and the outcome of each task and challenge that is held.
func scanOutcomes(log []schema.Entry, why map[string]string, hold func(*schema.Signed, string)) {
	for before := -1; before != len(why); {
		before = len(why)
		for i, e := range log {
			a := e.Action
			settled := find(log, func(b *schema.Signed) bool {
				s := statementOf(b)
				return why[b.ID] == "match" && cmp.Or(b.CommitmentID, s.TaskID, s.ChallengeID) == a.ID
			})
			if settled.Action != nil {
				hold(a, "settled")
			}
			if why[a.ID] != "" && targetOf(a) != "" {
				scanChallenge(log, i, hold)
			}
			if why[a.ID] == "" || !isTask(a) {
				continue
			}
			ending, above := endingOf(log, a)
			for _, parent := range above {
				hold(parent, "above")
			}
			for _, step := range []schema.Entry{ending, stepOf(log, a, schema.TaskClaim), stepOf(log, a, schema.TaskReview)} {
				if step.Action != nil {
					hold(step.Action, "outcome")
				}
			}
		}
	}
}

// scanChallenge holds the first answer to the challenge at a place in the log, and its resolution.
func scanChallenge(log []schema.Entry, place int, hold func(*schema.Signed, string)) {
	a := log[place].Action
	accused := find(log, func(b *schema.Signed) bool { return b.ID == targetOf(a) }).Action.Agent
	answer := find(log[place+1:], func(b *schema.Signed) bool {
		return b.Agent == accused && (isAssertion(b) && slices.Contains(b.Dependencies, a.ID) || b.OriginalID == targetOf(a))
	})
	if answer.Action != nil {
		hold(answer.Action, "answer")
	}
	if e := find(log, func(b *schema.Signed) bool { return statementOf(b).ChallengeID == a.ID }); e.Action != nil {
		hold(e.Action, "resolution")
	}
}

// scan returns, with no index, why a bundle must hold each id that it must.
func scan(log []schema.Entry, subject api.Subject, version bundle.Schema) map[string]string {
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
		if version != bundle.V1 && owes(log, subject, e) {
			hold(a, "owed")
		}
		actsOnSubject := func(r schema.Reference) bool {
			return !r.IsDependency() && (why[r.ID] == "match" || why[r.ID] == "owed")
		}
		if slices.ContainsFunc(a.References(), actsOnSubject) {
			hold(a, "response")
		}
		target := find(log, func(b *schema.Signed) bool { return b.ID == targetOf(a) }).Action
		if version != bundle.V1 && target != nil && slices.Contains([]string{"match", "owed"}, why[taskOfStep(target)]) {
			hold(a, "against a delivery")
		}
		if authors[targetOf(a)] != "" {
			scanChallenge(log, i, hold)
		}
	}
	if version != bundle.V1 {
		scanOutcomes(log, why, hold)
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
		for _, s := range []api.Subject{{Action: e.Action.ID}, {Run: e.Action.RunID}, {Agent: e.Action.Agent}, {Agent: nameOf(e.Action)}, {Agent: strings.Trim(e.Action.DelegateID, schema.Offer)}} {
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

// concernsIn returns, by the ledger's own rules over the whole log, the concerns that a bundle must name.
func concernsIn(h dag.History, b *bundle.Bundle) (want []string) {
	note := func(kind api.ExceptionKind, id string) { want = append(want, fmt.Sprint(kind, " ", id)) }
	doubts := dag.NewDoubts()
	for _, e := range b.Entries {
		n := h.Node(e.Index)
		state := b.Charter.State(h, n, b.SpeaksUntil())
		doubts.Flag(h, n, &state)
		if state.StolenKey != "" {
			note(api.StolenKey, n.ID)
		}
		if _, recovered := dag.RecoveryBefore(h, n); recovered && n.Run == b.Subject.Run {
			note(api.KeyRecovery, n.ID)
		}
		if ending, _ := dag.EndingOf(h, n.Index); n.IsTask() && n.WasEndedLate(ending) {
			note(api.LateTask, n.ID)
		}
		if state.ChangedAfterRecovery != "" {
			note(api.KeyRecovery, n.ID)
		}
		switch target := h.Node(n.Subject); {
		case n.IsChallenge() && !b.Holds(target.Index):
		case n.IsChallenge() && state.Status != dag.Withdrawn:
			note(api.Challenged, target.ID)
		case n.IsChallenge() && state.Override:
			note(api.OperatorOverride, target.ID)
		case !n.IsTask():
		case state.Status == dag.Open:
			note(bundle.OpenTask, n.ID)
		case state.Status == dag.Failed:
			note(api.FailedTask, n.ID)
		case state.Verdict == schema.Rejected:
			note(api.RejectedTask, n.ID)
		case state.Override:
			note(api.OperatorOverride, n.ID)
		}
	}
	if run, found := dag.FindRun(h, doubts.Thefts, b.Subject.Run, nil); found {
		if work, open := run.OpenSince(); open {
			note(api.UnfinishedRun, work.ID)
		}
	}
	return slices.Sorted(slices.Values(want))
}

func (h *history) checkConcerns(b *bundle.Bundle, seen map[string]bool) {
	var got []string
	for _, c := range b.Concerns() {
		got, seen[string(c.Kind)] = append(got, fmt.Sprint(c.Kind, " ", c.ActionID)), true
	}
	slices.Sort(got)
	must.Do(h.t, h.Ledger.Ledger.Read(b.TreeSize, func(log dag.History) error {
		if want := concernsIn(log, b); !slices.Equal(got, want) {
			h.t.Errorf("%s has the concerns %q, want %q", b.Subject, got, want)
		}
		return nil
	}))
}

func (h *history) checkBundle(subject api.Subject, version bundle.Schema, seen map[string]bool) {
	_, b := h.fetch(api.BundleQuery{Subject: subject, Schema: string(version)})
	got, want, challenges := map[string]bool{}, map[string]bool{}, 0
	why := scan(h.entries, subject, version)
	for id, reason := range why {
		want[id], seen[reason] = reason == "match", true
	}
	for _, e := range b.Entries {
		got[e.Action.ID] = e.Matches
		if want[targetOf(e.Action)] {
			challenges++
		}
	}
	if !maps.Equal(got, want) || b.Count().Challenges != challenges {
		h.t.Errorf("%s in %s has %+v:\n%v\nwant %d challenges, and\n%v", subject, version, b.Count(), got, challenges, why)
	}
	if version != bundle.V1 {
		h.checkConcerns(b, seen)
	}
}

// Fetch verifies each bundle, so this also shows that the key history is enough.
func TestBundleHoldsWhatAScanFinds(t *testing.T) {
	seen := map[string]bool{}
	for _, seed := range []uint64{0, 1, 2} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(newSite(t, httpapi.Options{}), seed, 45)
			h.addTasks(40)
			for _, subject := range h.subjects() {
				h.checkBundle(subject, bundle.V2, seen)
				if subject.Action == "" {
					h.checkBundle(subject, bundle.V1, seen)
				}
			}
		})
	}
	for _, reason := range []string{
		"response", "answer", "resolution", "key.bind", "key.rotate", "key.revoke", "record", "revoked record",
		"owed", "settled", "above", "outcome", "against a delivery",
		"stolen_key", "challenge", "operator_override", "open_task", "failed_task", "rejected_task", "unfinished_run",
	} {
		if !seen[reason] {
			t.Errorf("no bundle had the case %q", reason)
		}
	}
}
