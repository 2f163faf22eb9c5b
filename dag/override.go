package dag

import (
	"cmp"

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
	return n.Outcome != schema.Upheld && recoveredBetween(h, owner, subject.Index, n.Index)
}

// recoveredBetween reports whether the operator replaced the key of a name between two entries.
func recoveredBetween(h History, name string, after, before uint64) bool {
	for index := range Under(h, KeysOf(name), after) {
		if index >= before {
			break
		}
		if IsRecovery(h, h.Node(index)) {
			return true
		}
	}
	return false
}
