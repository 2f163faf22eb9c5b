package dag

import (
	"cmp"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// IsOverride reports whether n is the operator's ending of something that belongs to another agent: the
// resolution of its challenge, or the cancellation of a task that is owed to it.
//
// The operator can also act under another's name, by binding that name to a key of its own. So a withdrawal or a
// cancellation is an override too if the name was recovered after the challenge or the task was logged.
func IsOverride(h History, n Node) bool {
	cancels := n.Statement == schema.TaskClose && n.Outcome == schema.Cancelled
	if !cancels && n.Statement != schema.ChallengeResolve {
		return false
	}
	subject := h.Node(n.Subject)
	owner := subject.Agent
	if cancels {
		owner = cmp.Or(OrdererOf(subject), subject.Agent)
	}
	if n.Agent != owner {
		return true // the rules allow nobody else but the authority
	}
	_, recovered := RecoveryBetween(h, owner, subject.Index, n.Index)
	return recovered && n.Outcome != schema.Upheld
}

// RecoveryBetween returns the first binding between two entries by which the operator replaced an agent's key. From
// there on, the log cannot tell that agent from the operator.
func RecoveryBetween(h History, agent string, after, before uint64) (Node, bool) {
	if identity.IsDID(agent) {
		return Node{}, false
	}
	for index := range Under(h, KeysOf(agent), after+1) {
		if index >= before {
			break
		}
		if binding := h.Node(index); IsRecovery(h, binding) {
			return binding, true
		}
	}
	return Node{}, false
}

// recoveryBehind returns the binding by which the operator replaced the key of the agent that then ended or reviewed a
// task, if it did so after that agent had become a party to the task. An override is left to [IsOverride].
func recoveryBehind(h History, task Node, s *State) (Node, bool) {
	if s.ClosedBy == "" || identity.IsDID(s.ClosedByAgent) && (s.ReviewedBy == "" || identity.IsDID(s.Orderer)) {
		return Node{}, false
	}
	steps := StepsOf(h, task.Index)
	ending, _ := endOf(h, task)
	binding, recovered := RecoveryBetween(h, ending.Agent, max(task.Index, steps.Claim.Index), ending.Index)
	if recovered && !s.Override {
		return binding, true
	}
	return RecoveryBetween(h, steps.Review.Agent, task.Index, steps.Review.Index)
}
