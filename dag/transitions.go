package dag

import (
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// transition is PoCC's table of valid transitions:
//
//	ASSERT, REVISE → CHALLENGE  anyone
//	ASSERT, REVISE → REVISE     its author; only the head of the chain; never a statement
//	COMMIT         → CHALLENGE  anyone
//	COMMIT         → FULFILL    its author, while it is open
//	DELEGATE       → FULFILL    its delegate, while it is open
//	DELEGATE       → DELEGATE   its delegate, while it is open, within its deadline
//
// ASSERT → COMMIT needs no row, since any action may depend on any other. Each
// function asks first whether there is a row, then whose it is, then whether
// someone got there first.
func (t *trial) transition() *problem.Error {
	a := t.action
	switch a.Type {
	case schema.Assert:
		t.record.Subject = t.record.Index
		if a.Statement != nil {
			return t.statement(a.Statement)
		}
	case schema.Challenge:
		return t.challenge()
	case schema.Revise:
		return t.revise()
	case schema.Commit:
		t.record.Party, t.record.Deadline = a.BeneficiaryID, schema.Instant(a.Deadline)
	case schema.Delegate:
		t.record.Party, t.record.Deadline, t.record.Depth = a.DelegateID, schema.Instant(a.Deadline), 1
		if a.ParentID != "" {
			return t.subdelegate()
		}
	case schema.Fulfill:
		return t.fulfill()
	case schema.Reason:
	}
	return nil
}

// Challengeable reports whether a CHALLENGE may target an action of type t. Any
// other takes a dispute.
func Challengeable(t schema.Type) bool {
	return t == schema.Assert || t == schema.Revise || t == schema.Commit
}

func (t *trial) challenge() *problem.Error {
	target := t.actOn("/target_action_id")
	if !Challengeable(target.Type) {
		return target.wrongKind("a CHALLENGE targets an ASSERT, REVISE or COMMIT, so use a dispute statement")
	}
	t.accuse(target)
	return nil
}

// accuse makes the record a challenge to target.
func (t *trial) accuse(target subject) {
	t.record.Party, t.record.Standing = target.Agent, Challenges(t.history, target.Index)+1
	t.file(ChallengesTo(target.Index))
}

func (t *trial) revise() *problem.Error {
	original := t.actOn("/original_action_id")
	if !original.IsAssertion() || original.Statement != "" {
		return original.wrongKind("only a REVISE, or an ASSERT without a statement, can be revised")
	}
	if original.Agent != t.action.Agent {
		return notPermitted("only its author, %s, may revise %q; challenge it instead", original.Agent, original.ID)
	}
	if head := headOf(t.history, original.Node); head != original.Index {
		return original.lost(problem.AlreadySuperseded, t.history.Node(head), "superseded", "revise that one")
	}
	t.record.Subject = original.Subject
	t.file(RevisionsOf(original.Subject))
	return nil
}

func (t *trial) fulfill() *problem.Error {
	task := t.actOn("/commitment_id")
	if !task.IsTask() {
		return task.wrongKind("only a COMMIT or DELEGATE can be fulfilled")
	}
	t.file(endingOf(task.Index))
	return t.perform(task, "fulfil")
}

func (t *trial) subdelegate() *problem.Error {
	parent, child := t.actOn("/parent_delegation_id"), t.record
	if parent.Type != schema.Delegate {
		return parent.wrongKind("a parent must be a DELEGATE, so name it in dependencies instead")
	}
	if !parent.Deadline.IsZero() && (child.Deadline.IsZero() || child.Deadline.After(parent.Deadline)) {
		return problem.At("/deadline", problem.InvalidTransition, "a delegation cannot outlive its parent; give it a deadline of %s or earlier", schema.FormatTime(parent.Deadline))
	}
	if child.Depth = parent.Depth + 1; child.Depth > MaxDelegationDepth {
		return parent.noRow("a chain holds at most %d delegations; fulfil or decline %q instead", MaxDelegationDepth, parent.ID)
	}
	return t.perform(parent, "pass on")
}

// perform checks that the agent is the performer of a task that is still open.
func (t *trial) perform(task subject, verb string) *problem.Error {
	switch performer := PerformerOf(t.history, task.Node); performer {
	case t.action.Agent:
		return t.stillOpen(task)
	case "":
		return notPermitted("%q is an offer that nobody has claimed; claim it with task.claim first", task.ID)
	default:
		return notPermitted("only its performer, %s, may %s %q", performer, verb, task.ID)
	}
}

func (t *trial) stillOpen(task subject) *problem.Error {
	if ending, ended := endOf(t.history, task.Node); ended {
		return task.lost(problem.AlreadyClosed, ending, string(taskStatus(task.Node, ending)), "a task ends once, so further work needs a new one")
	}
	return nil
}
