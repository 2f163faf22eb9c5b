package dag

import (
	"cmp"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	taskField   = "/statement/task_id"
	targetField = "/statement/target_action_id"
)

// statement is the table of statements, and of who may make each.
func (t *trial) statement(s *schema.Statement) *problem.Error {
	t.record.Statement, t.record.Outcome = s.Type, cmp.Or(s.Outcome, s.Verdict, s.Category, s.ConfirmedBy)
	switch s.Type {
	case schema.LedgerGenesis:
		if t.record.Index != 0 {
			return problem.At("/statement/type", problem.InvalidTransition, "only entry 0 is a %s; a new genesis needs a new ledger", s.Type)
		}
	case schema.LedgerRules:
		if s.Rules <= t.record.Rules {
			return problem.At("/statement/rules", problem.InvalidTransition, "the ledger is at rules version %d; name a higher one", t.record.Rules)
		}
		t.record.Rules = s.Rules
		return t.byAuthority()
	case schema.LedgerRetire:
		return t.byAuthority()
	case schema.Dispute:
		t.accuse(t.actOn(targetField))
	case schema.KeyBind:
		return cmp.Or(t.bind(s, s.Name), t.byAuthority())
	case schema.KeyRotate:
		return t.rotate(s)
	case schema.KeyRevoke:
		return t.revoke(s)
	case schema.ContentErase:
		t.erase(s)
		return t.byAuthority()
	case schema.ChallengeResolve:
		return t.resolve()
	case schema.TaskClaim:
		return t.claim()
	case schema.TaskClose:
		return t.close(s.Outcome)
	case schema.TaskReview:
		return t.review()
	case schema.ReceiptIssue:
		return t.receipt(s)
	case schema.AgentReport:
		t.record.Party = s.Agent
	case schema.AgentClear, schema.AgentAlive, schema.DetectorAppoint, schema.DetectorDismiss:
		t.record.Party = s.Agent
		return t.byAuthority()
	case schema.RunClose, schema.HandshakeResult, schema.AgentProfile:
	default:
		if series := s.Type.Series(); s.Type == series.Issue {
			return t.issue(series, s)
		}
		return t.revokeIssued(s.Type.Series(), s)
	}
	return nil
}

func (t *trial) byAuthority() *problem.Error {
	if t.action.Agent != t.Authority {
		return notPermitted("only the ledger's authority, %s, may state %s", t.Authority, t.record.Statement)
	}
	return nil
}

func (t *trial) resolve() *problem.Error {
	challenge, agent := t.actOn("/statement/challenge_id"), t.action.Agent
	switch {
	case !challenge.IsChallenge():
		return challenge.wrongKind("only a CHALLENGE or a dispute can be resolved")
	case agent == challenge.Agent:
	case agent == challenge.Party:
		return notPermitted("the accused cannot resolve %q; answer it with a REVISE, or an ASSERT that depends on it", challenge.ID)
	case agent != t.Authority:
		return notPermitted("only the challenger, %s, or the ledger's authority may resolve %q", challenge.Agent, challenge.ID)
	}
	if earlier, ok := first(t.history, endingOf(challenge.Index), 0); ok {
		return challenge.lost(problem.AlreadyClosed, earlier, "resolved", "raise a new challenge if the matter is not settled")
	}
	t.file(endingOf(challenge.Index))
	if t.record.Outcome == schema.Withdrawn {
		t.record.Standing = Challenges(t.history, challenge.Subject) - 1
		t.file(ChallengesTo(challenge.Subject))
	}
	return nil
}

func (t *trial) claim() *problem.Error {
	offer := t.actOn(taskField)
	if offer.Type != schema.Delegate || offer.Party != schema.Offer {
		return offer.noRow("%q is not an offer; only a DELEGATE to %q can be claimed", offer.ID, schema.Offer)
	}
	if offer.Agent == t.action.Agent {
		return notPermitted("an agent cannot claim its own offer; cancel %q, and COMMIT to the work instead", offer.ID)
	}
	if earlier, ok := first(t.history, claimOf(offer.Index), 0); ok {
		return offer.lost(problem.AlreadyClaimed, earlier, "claimed", "look for another offer")
	}
	t.file(claimOf(offer.Index))
	return t.stillOpen(offer)
}

func (t *trial) close(outcome schema.Outcome) *problem.Error {
	task, agent := t.actOn(taskField), t.action.Agent
	t.file(endingOf(task.Index))
	switch {
	case !task.IsTask():
		return task.wrongKind("only a COMMIT or DELEGATE can be closed")
	case outcome == schema.Declined && task.Type == schema.Commit:
		return problem.At("/statement/outcome", problem.InvalidTransition, "a COMMIT cannot be declined; its author closes it as failed")
	case outcome != schema.Cancelled:
		return t.perform(task, "fail or decline")
	case agent != OrdererOf(task.Node) && agent != t.Authority:
		return notPermitted("only the agent that ordered %q, or the ledger's authority, may cancel it; its performer closes it as failed", task.ID)
	}
	return t.stillOpen(task)
}

func (t *trial) review() *problem.Error {
	task := t.actOn(taskField)
	if !task.IsTask() {
		return task.wrongKind("only a COMMIT or DELEGATE can be reviewed")
	}
	if ending, _ := first(t.history, endingOf(task.Index), 0); ending.Type != schema.Fulfill {
		return task.noRow("%q is not fulfilled; a review comes after the FULFILL", task.ID)
	}
	switch orderer := OrdererOf(task.Node); orderer {
	case t.action.Agent:
	case "":
		return notPermitted("%q has no beneficiary, so nobody may review it; dispute its FULFILL instead", task.ID)
	default:
		return notPermitted("only the agent that ordered %q, %s, may review it", task.ID, orderer)
	}
	if receipt, ok := first(t.history, receiptOf(task.Index), 0); ok {
		return task.lost(problem.AlreadyClosed, receipt, "confirmed", "to object, challenge its receipt, "+receipt.ID)
	}
	if earlier, ok := first(t.history, reviewOf(task.Index), 0); ok {
		return task.lost(problem.AlreadyClosed, earlier, "reviewed", "a review is final, so dispute the FULFILL instead")
	}
	t.file(reviewOf(task.Index))
	return nil
}
