package dag

import (
	"math/bits"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// A Mark sums up in a byte how an entry stands now. An index keeps one for each
// entry, so that a search can skip millions that do not interest it without
// working out their states.
type Mark uint8

// Marks is a set of marks.
type Marks uint16

const (
	unmarked Mark = iota
	current
	superseded
	unanswered
	answered
	upheld
	withdrawn
	unclaimed
	owed
	unreviewed
	reviewed
	failed
	declined
	cancelled
)

// The marks of particular entries.
const (
	// Owed marks an open task that has a performer.
	Owed Marks = 1 << owed
	// Unreviewed marks a fulfilled task that has no review.
	Unreviewed Marks = 1 << unreviewed
)

// Set returns the set that holds only m.
func (m Mark) Set() Marks { return 1 << m }

var statusMarks = map[Status]Marks{
	Current: current.Set(), Superseded: superseded.Set(),
	Open: unanswered.Set() | unclaimed.Set() | Owed, Answered: answered.Set(), Upheld: upheld.Set(), Withdrawn: withdrawn.Set(),
	Fulfilled: Unreviewed | reviewed.Set(), Failed: failed.Set(), Declined: declined.Set(), Cancelled: cancelled.Set(),
}

// Marks returns the marks of the entries that have this status.
func (s Status) Marks() Marks { return statusMarks[s] }

// FirstMark returns the mark that an entry has when it is logged.
func (n Node) FirstMark() Mark {
	switch {
	case n.IsChallenge():
		return unanswered
	case n.IsAssertion():
		return current
	case n.Party == schema.Offer:
		return unclaimed
	case n.IsTask():
		return owed
	}
	return unmarked
}

func markOf(h History, n Node) Mark {
	switch s := stateOf(h, n, time.Time{}); {
	case s.Status == Open && n.IsTask() && s.Performer != "":
		return owed
	case s.Status == Open || s.Status == "":
		return n.FirstMark()
	case s.ReviewedBy != "":
		return reviewed
	default:
		return Mark(bits.TrailingZeros16(uint16(s.Status.Marks())))
	}
}

// A Marking gives an entry a new mark.
type Marking struct {
	Index uint64
	Mark  Mark
}

// Markings appends the marks, as of h, of the earlier entries whose state r may
// have changed. The record is in h.
func (r *Record) Markings(h History, markings []Marking) []Marking {
	remark := func(n Node) { markings = append(markings, Marking{n.Index, markOf(h, n)}) }
	for _, t := range r.Topics {
		switch subject := t.Earliest(); t[0] {
		case kindClaim, kindReview, kindAnswers:
			remark(h.Node(subject))
		case kindEnding:
			ended := h.Node(subject)
			remark(ended)
			cancelledWith(h, ended, remark)
		case kindRevisions:
			original := r.referred[0]
			markings = append(markings, Marking{original, superseded})
			for index := range Under(h, ChallengesTo(original), 0) {
				remark(h.Node(index))
			}
		}
	}
	return markings
}

// cancelledWith visits the delegations that a task's end has cancelled.
func cancelledWith(h History, task Node, visit func(Node)) {
	if task.Type != schema.Delegate {
		return
	}
	for index := range Under(h, About(task.Index), 0) {
		if child := h.Node(index); child.Type == schema.Delegate && len(h.Filed(endingOf(index), 0)) == 0 {
			visit(child)
			cancelledWith(h, child, visit)
		}
	}
}
