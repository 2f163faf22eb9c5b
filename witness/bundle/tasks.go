package bundle

import (
	"iter"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// owed yields the tasks that an agent owed at any point from one entry until another. Those are its
// COMMITs, the DELEGATEs to it and the offers that it claimed, unless they had ended before.
func owed(h dag.History, agent string, start, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for task := range takenOn(h, agent, end) {
			if task < start && endedBefore(h, task, start) {
				continue
			}
			if !yield(task) {
				return
			}
		}
	}
}

// takenOn yields every task that fell to an agent before an entry.
func takenOn(h dag.History, agent string, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for task := range dag.Under(dag.Until(h, end), dag.PerformedBy(agent), 0) {
			if !yield(task) {
				return
			}
		}
		for below := end; ; {
			claim, found := dag.LastUnder(h, below, dag.ByAgent(agent), dag.OfStatement(schema.TaskClaim))
			if !found || !yield(h.Node(claim).Subject) {
				return
			}
			below = claim
		}
	}
}

func endedBefore(h dag.History, task, index uint64) bool {
	if ending := dag.StepsOf(h, task).Ending; ending.ID != "" {
		return ending.Index < index
	}
	cancellation, cancelled := dag.CancellationOf(h, h.Node(task))
	return cancelled && cancellation.Index < index
}

// settles reports whether an entry claims, ends or reviews a task, or resolves a challenge. That task or
// challenge is its Subject.
func settles(n dag.Node) bool {
	switch n.Statement {
	case schema.TaskClaim, schema.TaskClose, schema.TaskReview, schema.ChallengeResolve:
		return true
	default:
		return n.Type == schema.Fulfill
	}
}
