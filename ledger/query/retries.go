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

// retriesAfter returns the tasks of the same performer that depend on a failure and were fulfilled beyond doubt, the
// nearest first.
func (r *Reader) retriesAfter(failure dag.Node) (found []Subject) {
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
			if seen[index] || !n.ReliesOn(from.Index) || !r.leadsToRetry(failure, from, n) {
				continue
			}
			seen[index], queue = true, append(queue, n)
			if r.isTaskOf(n, failure.Agent) && r.isSoundlyFulfilled(n) {
				found = append(found, r.subject(n))
			}
		}
	}
	return found
}

// leadsToRetry reports whether the search goes on from one action to another that relies on it. Within the failure's
// run it follows everything up to a closing, since a framework puts its own steps between a failure and the retry.
// Elsewhere it follows only a chain of tries.
func (r *Reader) leadsToRetry(failure, from, to dag.Node) bool {
	isFailure := func(n dag.Node) bool {
		return n.Statement == schema.TaskClose && n.Outcome == schema.Failed && n.Agent == failure.Agent
	}
	switch {
	case to.Statement == schema.RunClose:
		return false
	case to.Run != "" && to.Run == failure.Run:
		return true
	case isFailure(from):
		return r.isTaskOf(to, failure.Agent)
	}
	return isFailure(to) && to.Subject == from.Index
}

func (r *Reader) isTaskOf(n dag.Node, performer string) bool {
	return n.IsTask() && dag.PerformerOf(r, n) == performer
}

// isSoundlyFulfilled reports whether a task is fulfilled, and neither it nor its delivery is in doubt.
func (r *Reader) isSoundlyFulfilled(task dag.Node) bool {
	delivery, _ := dag.EndingOf(r, task.Index)
	return delivery.Type == schema.Fulfill &&
		r.doubts.Cause(r, task) == dag.Untainted && r.doubts.Cause(r, delivery) == dag.Untainted
}
