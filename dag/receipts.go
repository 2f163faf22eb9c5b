package dag

import (
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A task has one receipt at most. It may say that the owner confirmed the work only if the
// owner has, and a rule may confirm only what the authority itself ordered.

// Steps are the entries of an offer's life. One that has not happened has no ID.
type Steps struct{ Claim, Ending, Review, Receipt Node }

// StepsOf returns what has happened to a task.
func StepsOf(h History, task uint64) (s Steps) {
	s.Claim, _ = first(h, claimOf(task), 0)
	s.Ending, _ = first(h, endingOf(task), 0)
	s.Review, _ = first(h, reviewOf(task), 0)
	s.Receipt, _ = first(h, receiptOf(task), 0)
	return s
}

// IsStep reports whether n is the claim, the ending, the review or the receipt of the task that is its subject. A
// challenge to any of them is as good as one to the task.
func (n Node) IsStep() bool {
	switch n.Statement {
	case schema.TaskClaim, schema.TaskClose, schema.TaskReview, schema.ReceiptIssue:
		return true
	}
	return n.Type == schema.Fulfill
}

// WasEndedLate reports whether an ending fulfils or declines the task n after its deadline. To decline a task once it
// is overdue must not make it look as if it never was.
func (n Node) WasEndedLate(ending Node) bool {
	byPerformer := ending.Type == schema.Fulfill || ending.Outcome == schema.Declined
	return byPerformer && ending.Subject == n.Index && n.IsPastDeadline(ending.ReceivedAt)
}

// HasReceipt is the one step of [StepsOf] that rules most old tasks out of a search.
func HasReceipt(h History, task uint64) bool { return len(h.Filed(receiptOf(task), 0)) > 0 }

func (t *trial) receipt(s *schema.Statement) *problem.Error {
	task := t.actOn(taskField)
	steps := StepsOf(t.history, task.Index)
	switch {
	case steps.Claim.ID == "" || steps.Ending.Type != schema.Fulfill:
		return task.noRow("%q is not an offer that has been claimed and fulfilled", task.ID)
	case s.ConfirmedBy == schema.ByOwner && steps.Review.Outcome != schema.Accepted:
		return task.noRow("the owner of %q has not accepted the work", task.ID)
	case s.ConfirmedBy == schema.ByRule && (task.Agent != t.Authority || steps.Review.ID != ""):
		return task.noRow("a rule confirms only the authority's own tasks, and only until they are reviewed")
	}
	if refusal := t.byAuthority(); refusal != nil {
		return refusal
	}
	if steps.Receipt.ID != "" {
		return task.lost(problem.AlreadyClosed, steps.Receipt, "given a receipt", "a task has only one")
	}
	t.record.Party, t.record.Key, t.record.Karma = steps.Claim.Agent, task.Agent, *s.Karma
	t.file(receiptOf(task.Index))
	return nil
}

// BearsOn returns the agent whose work n passes judgement on, or "": the performer of a
// task that is reviewed or has failed, or the accused of a challenge that is upheld. For
// a receipt that is its claimant.
func BearsOn(h History, n Node) string {
	switch {
	case n.Statement == schema.TaskReview:
		return PerformerOf(h, h.Node(n.Subject))
	case n.Statement == schema.TaskClose && n.Outcome == schema.Failed:
		return n.Agent
	case n.Statement == schema.ChallengeResolve && n.Outcome == schema.Upheld:
		challenge := h.Node(n.Subject)
		if target := h.Node(challenge.Subject); target.Statement == schema.ReceiptIssue {
			return target.Party
		}
		return challenge.Party
	}
	return ""
}

// IsOnBoard reports whether an entry is an offer on the task board. It takes a history that
// is filed for queries.
func IsOnBoard(h History, index uint64) bool {
	found, ok := h.Last(OnBoard, index+1)
	return ok && found == index
}
