package query

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// maxRetries is how many tasks are compared with a failed one. If none of those did the same work, it stays failed.
const maxRetries = 16

// retries holds, by the index of each failure that has been looked at, the fulfilled tasks that followed from it.
type retries map[uint64][]Subject

// after returns the tasks of the same performer that depend on a failure and were fulfilled beyond doubt. It follows a
// task that failed in turn to those that depend on that failure.
func (known retries) after(r *Reader, failure dag.Node) []Subject {
	found, looked := known[failure.Index]
	if looked {
		return found
	}
	for index := range dag.Under(r, dag.DependantsOf(failure.Index), 0) {
		task := r.Node(index)
		if !task.IsTask() || dag.PerformerOf(r, task) != failure.Agent {
			continue
		}
		ending, _ := dag.EndingOf(r, index)
		switch {
		case ending.Type == schema.Fulfill && r.isSound(task, ending):
			found = append(found, r.subject(task))
		case ending.Outcome == schema.Failed:
			found = append(found, known.after(r, ending)...)
		}
		if len(found) >= maxRetries {
			found = found[:maxRetries]
			break
		}
	}
	known[failure.Index] = found
	return found
}

// isSound reports whether nobody has rejected a fulfilled task, and neither it nor its delivery is in doubt.
func (r *Reader) isSound(task, delivery dag.Node) bool {
	return r.state(task).Verdict != schema.Rejected &&
		r.doubts.Cause(r, task) == dag.Untainted && r.doubts.Cause(r, delivery) == dag.Untainted
}
