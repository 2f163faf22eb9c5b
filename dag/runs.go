package dag

import (
	"iter"
	"slices"

	"github.com/pocc-ledger/pocc/schema"
)

// The rules let anyone add to a run, and close it. This file says which closings a reader should believe. It takes a
// history that is filed for queries.

// Unfinished is the outcome of a run that no closing has ended.
const Unfinished schema.Outcome = "unfinished"

// A Run is the actions that share a run_id, as one reader judges them.
type Run struct {
	history History
	thefts  Thefts
	topic   Topic
	// First is the run's first action. Its author may close the run as succeeded, and so may the closers.
	First   Node
	closers []string
}

// FindRun returns the run with an id, if any action has it. Closers are the agents, or their keys, that the reader
// trusts to close it as succeeded, besides its first author.
func FindRun(h History, thefts Thefts, id string, closers []string) (Run, bool) {
	topic := InRun(id)
	opening, found := first(h, topic, 0)
	return Run{history: h, thefts: thefts, topic: topic, First: opening, closers: closers}, found
}

// Closings yields the run's run.close statements, from an index on.
func (r Run) Closings(from uint64) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		h := r.history
		members, closings := NewCursor(h, r.topic), NewCursor(h, OfStatement(schema.RunClose))
		for next := members.Seek(from); next < h.Size(); next = members.Seek(from) {
			from = closings.Seek(next)
			if from != next {
				continue
			}
			if !yield(h.Node(next)) {
				return
			}
			from++
		}
	}
}

// Counts reports whether a closing ends the run. Anyone may say that a run has failed, but only its first author and
// the closers that it has succeeded, and not with a stolen key.
func (r Run) Counts(closing Node) bool {
	return closing.Outcome == schema.Failed || r.MayClose(closing) && !r.thefts.Signed(r.history, closing)
}

// MayClose reports whether the author of n is the run's first author or one of the closers.
func (r Run) MayClose(n Node) bool {
	return n.Agent == r.First.Agent || slices.Contains(r.closers, n.Agent) ||
		len(r.closers) > 0 && slices.Contains(r.closers, KeyAt(r.history, n.Agent, n.Index))
}

// OpenSince returns the last work in the run, unless a closing that counts has followed that. For a run with neither
// work nor such a closing, it returns the first action.
func (r Run) OpenSince() (work Node, open bool) {
	for below := r.history.Size(); ; {
		n, found := last(r.history, r.topic, below)
		switch {
		case !found:
			return r.First, true
		case n.Statement == schema.RunClose && r.Counts(n):
			return Node{}, false
		case n.isWork():
			return n, true
		}
		below = n.Index
	}
}

// isWork reports whether n reopens a run that was closed. To judge what was done does not.
func (n Node) isWork() bool {
	switch n.Statement {
	case schema.RunClose, schema.TaskReview, schema.ChallengeResolve:
		return false
	}
	return !n.IsChallenge()
}

// Outcome is failed if anyone has closed the run so. Otherwise it is [Unfinished] while the run is open, and then
// succeeded.
func (r Run) Outcome() schema.Outcome {
	for closing := range r.Closings(0) {
		if closing.Outcome == schema.Failed {
			return schema.Failed
		}
	}
	if _, open := r.OpenSince(); open {
		return Unfinished
	}
	return schema.Succeeded
}

// SuccessBefore returns the index of the run's last closing as succeeded before an entry, or else of its first action.
func (r Run) SuccessBefore(below uint64) uint64 {
	for {
		earlier, found := LastUnder(r.history, below, r.topic, OfStatement(schema.RunClose))
		if !found {
			return r.First.Index
		}
		if r.history.Node(earlier).Outcome == schema.Succeeded {
			return earlier
		}
		below = earlier
	}
}

// RecoveryBefore returns the binding by which the operator gave the author of n a new key during n's run, if n is the
// first that this agent has done in the run since.
func RecoveryBefore(h History, n Node) (Node, bool) {
	if n.Run == "" {
		return Node{}, false
	}
	if _, ever := RecoveryBetween(h, n.Agent, 0, n.Index); !ever { // that spares most actions the search of their run
		return Node{}, false
	}
	since, acted := LastUnder(h, n.Index, InRun(n.Run), ByAgent(n.Agent))
	if !acted {
		opening, _ := first(h, InRun(n.Run), 0)
		since = opening.Index
	}
	return RecoveryBetween(h, n.Agent, since, n.Index)
}
