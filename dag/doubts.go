package dag

import (
	"math"

	"github.com/pocc-ledger/pocc/schema"
)

// An action is in doubt if it is challenged, superseded, rejected or signed by a stolen key. An action that relies on
// one in doubt, directly or through others, is tainted.

// A Taint says why an action is in doubt, and so why those that rely on it are tainted.
type Taint string

// The causes of taint, and the two answers that name none.
const (
	FromChallenge Taint = "challenged"
	FromRevision  Taint = "superseded"
	FromRejection Taint = "rejected"
	FromStolenKey Taint = "stolen_key"
	// FromDismissal is a challenge that was withdrawn, but not by its challenger; see [Thefts.IsDismissal].
	FromDismissal Taint = "challenge_dismissed"

	Untainted Taint = "none"
	// NotChecked says that the lineage was longer than the search was allowed to go.
	NotChecked Taint = "not_checked"
)

// Found reports whether t names a cause.
func (t Taint) Found() bool { return t != "" && t != Untainted && t != NotChecked }

// Predicate completes a sentence that begins with the action in doubt.
func (t Taint) Predicate() string {
	switch t {
	case FromStolenKey:
		return "was signed by a stolen key"
	case FromDismissal:
		return "has a challenge that someone other than its challenger withdrew"
	default:
		return "is " + string(t)
	}
}

// NoLimit lets a search for taint read a lineage of any length.
const NoLimit = math.MaxInt

// Doubts finds the actions that are in doubt, and those that they taint. It remembers what it finds, so it must be
// given the same history each time. That history must be filed for queries.
type Doubts struct {
	Thefts
	// revocations is whether the history revokes any key, once that has been looked up.
	revocations *bool
	// passes holds, for each entry that has been looked at, what it passes on to those that rely on it: its own
	// index if it is in doubt, or else that of an action in doubt that it relies on, or else clean or unexplored.
	passes map[uint64]uint64
}

const (
	clean = ^uint64(0)
	// unexplored is an entry that is not in doubt itself, and whose lineage has not been searched to the end.
	unexplored = clean - 1
)

// NewDoubts returns a Doubts that has looked at nothing.
func NewDoubts() *Doubts { return &Doubts{Thefts: NewThefts(), passes: map[uint64]uint64{}} }

// Cause returns why n itself is in doubt, or [Untainted].
func (d *Doubts) Cause(h History, n Node) Taint {
	latest, everChallenged := last(h, ChallengesTo(n.Index), h.Size())
	_, superseded := revisionOf(h, n)
	switch {
	case d.mayHaveThefts(h) && d.Signed(h, n):
		return FromStolenKey
	case latest.Standing > 0:
		return FromChallenge
	case everChallenged && d.Dismissals(h, n.Index) > 0:
		return FromDismissal
	case superseded:
		return FromRevision
	case n.Type == schema.Fulfill && isRejected(h, n.Subject):
		return FromRejection
	}
	return Untainted
}

func isRejected(h History, task uint64) bool {
	review, _ := first(h, reviewOf(task), 0)
	return review.Outcome == schema.Rejected
}

// IsDismissal reports whether n withdraws a challenge in the challenger's place: as the operator, or with a stolen key.
// The rules count that as a withdrawal, but it settles nothing.
func (t Thefts) IsDismissal(h History, n Node) bool {
	return n.Statement == schema.ChallengeResolve && n.Outcome == schema.Withdrawn && (IsOverride(h, n) || t.Signed(h, n))
}

// Dismissals counts the challenges to an entry that have been withdrawn in the challenger's place.
func (t Thefts) Dismissals(h History, target uint64) (count uint64) {
	for index := range Under(h, ChallengesTo(target), 0) {
		if t.IsDismissal(h, h.Node(index)) {
			count++
		}
	}
	return count
}

// Unsettled counts the challenges to an entry that their challengers have not withdrawn.
func (t Thefts) Unsettled(h History, target uint64) uint64 {
	latest, everChallenged := last(h, ChallengesTo(target), h.Size())
	if !everChallenged {
		return 0
	}
	return latest.Standing + t.Dismissals(h, target)
}

func (d *Doubts) mayHaveThefts(h History) bool {
	if d.revocations == nil {
		_, found := h.Last(OfStatement(schema.KeyRevoke), h.Size())
		d.revocations = &found
	}
	return *d.revocations
}

// Flag adds to the state of n what stolen keys, recovered keys and dismissed challenges have done to it.
func (d *Doubts) Flag(h History, n Node, s *State) {
	s.ChallengeDismissed = s.Challenges == 0 && d.Dismissals(h, n.Index) > 0
	if n.IsTask() {
		binding, _ := recoveryBehind(h, n, s)
		s.ChangedAfterRecovery = binding.ID
	}
	if !d.mayHaveThefts(h) {
		return
	}
	if key, stolen := d.Behind(h, n); stolen {
		s.StolenKey = key.Theft.ID
	}
	for _, id := range [...]string{s.ClosedBy, s.ReviewedBy, s.SupersededBy, s.AnsweredBy} {
		if id == "" {
			continue
		}
		if response, _ := Find(h, id); d.Signed(h, response) {
			s.ChangedByStolenKey = id
			return
		}
	}
}

// Trace adds to the state of n whether it is tainted, and by which action. It gives [NotChecked] if it would have to
// look at more than about limit entries that it has not seen before. It returns how many it looked at.
func (d *Doubts) Trace(h History, n Node, s *State, limit int) (looked int) {
	known := len(d.passes)
	// A stack of our own, since a chain of dependencies can be millions long.
	for stack := []Node{n}; ; {
		top := stack[len(stack)-1]
		source, next := d.inherited(h, top)
		looked = len(d.passes) - known
		switch {
		case source == unexplored && looked >= limit:
			s.Taint = NotChecked
			return looked
		case source == unexplored:
			stack = append(stack, h.Node(next))
		case len(stack) > 1:
			d.passes[top.Index] = source
			stack = stack[:len(stack)-1]
		case source == clean:
			s.Taint = Untainted
			return looked
		default:
			doubted := h.Node(source)
			s.Taint, s.TaintedBy = d.Cause(h, doubted), doubted.ID
			return looked
		}
	}
}

// inherited returns what n's references pass on to it. One that is in doubt itself comes first, and otherwise the
// earliest that passes anything. If that one is unexplored, next is its index.
func (d *Doubts) inherited(h History, n Node) (source, next uint64) {
	source = clean
	var rejected Node // a review does not rely on the delivery that it rejects
	if n.Statement == schema.TaskReview && n.Outcome == schema.Rejected {
		rejected, _ = EndingOf(h, n.Subject)
	}
	for link := range n.Links() {
		if !link.Relies || rejected.ID != "" && link.Index == rejected.Index {
			continue
		}
		passed := d.lookAt(h, link.Index)
		if passed == link.Index {
			return passed, 0
		}
		if source == clean {
			source, next = passed, link.Index
		}
	}
	return source, next
}

// lookAt returns what an entry passes on, as far as that is known without a search of its lineage.
func (d *Doubts) lookAt(h History, index uint64) uint64 {
	passed, known := d.passes[index]
	if !known {
		passed = unexplored
		if d.Cause(h, h.Node(index)) != Untainted {
			passed = index
		}
		d.passes[index] = passed
	}
	return passed
}
