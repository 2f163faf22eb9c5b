package query

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// These bound the search for a task that has recovered a failure. If it ends without one, the task stays failed.
const (
	maxFollowers = 1000
	maxRetries   = 64
)

// Retries are the tasks that may have recovered a failed one, the nearest first. Each has the same performer, and was
// soundly fulfilled.
type Retries struct {
	// Declared depend on the failure, directly or through tries that failed. One that has the same tool recovers it.
	Declared []Subject
	// Later rest on the failure through anything in its run but a closing, since a framework puts its own steps between
	// two tries. Nobody has said that they are tries, so only one that has the same content too recovers it.
	Later []Subject
}

func (r *Reader) retriesOf(task, failure dag.Node) Retries {
	isFailure := func(n dag.Node) bool {
		return n.Statement == schema.TaskClose && n.Outcome == schema.Failed && n.Agent == failure.Agent
	}
	isTry := func(from, to dag.Node) bool {
		return isFailure(from) && r.isTaskOf(to, failure.Agent) || isFailure(to) && to.Subject == from.Index
	}
	isLater := func(_, to dag.Node) bool {
		return to.Run != "" && to.Run == failure.Run && to.Statement != schema.RunClose
	}
	return Retries{Declared: r.fulfilledAfter(task, failure, isTry), Later: r.fulfilledAfter(task, failure, isLater)}
}

// fulfilledAfter searches what rests on a task's failure, along the references that it is told to follow.
func (r *Reader) fulfilledAfter(task, failure dag.Node, follows func(from, to dag.Node) bool) (found []Subject) {
	seen, looked := map[uint64]bool{}, 0
	for queue := []dag.Node{failure}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		followers := dag.NewCursor(r, dag.DependantsOf(from.Index), dag.About(from.Index))
		for index := followers.Seek(0); index < r.Size(); index = followers.Seek(index + 1) {
			looked++
			if looked > maxFollowers || len(found) == maxRetries {
				return found
			}
			n := r.Node(index)
			if seen[index] || !n.ReliesOn(from.Index) || !follows(from, n) {
				continue
			}
			seen[index], queue = true, append(queue, n)
			if r.isTaskOf(n, failure.Agent) && r.makesUpFor(n, task) {
				found = append(found, r.subject(n))
			}
		}
	}
	return found
}

func (r *Reader) isTaskOf(n dag.Node, performer string) bool {
	return n.IsTask() && dag.PerformerOf(r, n) == performer
}

// makesUpFor reports whether a retry was fulfilled so that the report would find no fault with it: by its own deadline
// and the failed task's, beyond doubt, and with no key that the operator has bound since the failed task began.
func (r *Reader) makesUpFor(retry, failed dag.Node) bool {
	delivery, _ := dag.EndingOf(r, retry.Index)
	if delivery.Type != schema.Fulfill || retry.IsPastDeadline(delivery.ReceivedAt) || failed.IsPastDeadline(delivery.ReceivedAt) {
		return false
	}
	// What was owed to another agent must be owed to it again, so that it can review the result.
	if orderer := dag.OrdererOf(failed); orderer != "" && orderer != delivery.Agent && orderer != dag.OrdererOf(retry) {
		return false
	}
	if _, rebound := dag.RecoveryBetween(r, delivery.Agent, failed.Index, delivery.Index); rebound {
		return false
	}
	var s dag.State
	r.doubts.Trace(r, delivery, &s, dag.NoLimit)
	return !s.Taint.Found() && r.doubts.Cause(r, delivery) == dag.Untainted
}
