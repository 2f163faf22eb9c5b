package dag

import (
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// A Status says how an assertion, a challenge or a task stands.
type Status string

// The statuses. FULFILL and REASON have none.
const (
	Current    Status = "current"
	Superseded Status = "superseded"

	Open      Status = "open" // a challenge or a task
	Answered  Status = "answered"
	Upheld           = Status(schema.Upheld)
	Withdrawn        = Status(schema.Withdrawn)

	Fulfilled Status = "fulfilled"
	Failed           = Status(schema.Failed)
	Declined         = Status(schema.Declined)
	Cancelled        = Status(schema.Cancelled)
)

// Statuses lists every status.
var Statuses = []Status{Current, Superseded, Open, Answered, Upheld, Withdrawn, Fulfilled, Failed, Declined, Cancelled}

// State is what later entries, and the clock, have made of an action.
type State struct {
	Status Status `json:"status,omitzero"`
	// Overdue: a task that is open past its deadline.
	Overdue bool `json:"overdue"`
	// Late: a FULFILL received after its task's deadline, and that task.
	Late bool `json:"late"`
	// Delayed: received more than the ledger's skew after its timestamp.
	Delayed bool `json:"delayed"`

	// Challenges counts the challenges to the action that are not withdrawn.
	Challenges uint64 `json:"challenges,omitzero"`
	// SupersededBy is the next revision of an assertion, and Head the last.
	SupersededBy string `json:"superseded_by,omitzero"`
	Head         string `json:"head,omitzero"`
	// AnsweredBy is the first answer to a challenge.
	AnsweredBy string `json:"answered_by,omitzero"`
	// ClosedBy is the action that resolved a challenge, or ended a task or a
	// delegation above it.
	ClosedBy string `json:"closed_by,omitzero"`
	// ClosedByAgent is the author of that action. Override says that the operator was behind it, and not the agent
	// whose challenge or task it is; see [IsOverride].
	ClosedByAgent string `json:"closed_by_agent,omitzero"`
	Override      bool   `json:"operator_override,omitzero"`
	// Performer owes a task to Orderer. An unclaimed offer has no performer, and
	// a COMMIT without a beneficiary no orderer.
	Performer string `json:"performer,omitzero"`
	Orderer   string `json:"orderer,omitzero"`
	// Verdict is what the review ReviewedBy made of a fulfilled task, and so of its FULFILL.
	Verdict    schema.Outcome `json:"verdict,omitzero"`
	ReviewedBy string         `json:"reviewed_by,omitzero"`

	// The next four are set by [Doubts.Flag].

	// ChallengeDismissed says that a challenge to the action is withdrawn, but not by its challenger.
	ChallengeDismissed bool `json:"challenge_dismissed,omitzero"`
	// StolenKey is the revocation which says that the key that signed the action was stolen.
	StolenKey string `json:"stolen_key,omitzero"`
	// ChangedByStolenKey is the action that closed, reviewed, superseded or answered this one, if a stolen key
	// signed that.
	ChangedByStolenKey string `json:"changed_by_stolen_key,omitzero"`
	// ChangedAfterRecovery is the binding by which the operator gave a party to this task a new key, if that key then
	// ended or reviewed it.
	ChangedAfterRecovery string `json:"changed_after_recovery,omitzero"`

	// The last two are set by [Doubts.Trace], and are empty where the lineage was not searched at all.

	// Taint says whether the action relies on one that is in doubt, and TaintedBy is that one.
	Taint     Taint  `json:"taint,omitzero"`
	TaintedBy string `json:"tainted_by,omitzero"`
}

// State returns how n stands in h at the time now.
func (c Charter) State(h History, n Node, now time.Time) State {
	s := stateOf(h, n, now)
	s.Delayed, s.Challenges = n.ReceivedAt.Sub(n.Timestamp) > c.MaxSkew, Challenges(h, n.Index)
	return s
}

// Challenges counts the challenges to an entry that are not withdrawn.
func Challenges(h History, index uint64) uint64 {
	latest, _ := last(h, ChallengesTo(index), h.Size())
	return latest.Standing
}

// stateOf returns the part of the state that depends on the kind of action.
func stateOf(h History, n Node, now time.Time) State {
	var s State
	switch {
	case n.IsChallenge():
		s = challengeState(h, n)
	case n.IsAssertion():
		s = assertionState(h, n)
	case n.IsTask():
		s = taskState(h, n, now)
	case n.Type == schema.Fulfill:
		review, _ := first(h, reviewOf(n.Subject), 0)
		s.Late, s.Verdict, s.ReviewedBy = h.Node(n.Subject).IsPastDeadline(n.ReceivedAt), review.Outcome, review.ID
	}
	return s
}

func assertionState(h History, n Node) State {
	next, superseded := revisionOf(h, n)
	if !superseded {
		return State{Status: Current}
	}
	return State{Status: Superseded, SupersededBy: next.ID, Head: h.Node(headOf(h, n)).ID}
}

// revisionOf returns the REVISE whose original is n.
func revisionOf(h History, n Node) (Node, bool) {
	if !n.IsAssertion() || n.Statement != "" {
		return Node{}, false
	}
	return first(h, RevisionsOf(n.Subject), n.Index+1)
}

// headOf returns the last entry in the revision chain of an assertion that has
// no statement.
func headOf(h History, n Node) uint64 {
	head, _ := h.Last(RevisionsOf(n.Subject), h.Size())
	return max(head, n.Index)
}

// AnswerTo returns the first answer to a challenge.
func AnswerTo(h History, n Node) (Node, bool) {
	answer, answered := first(h, answersTo(n.Index), 0)
	if revision, ok := revisionOf(h, h.Node(n.Subject)); ok && revision.Index > n.Index && (!answered || revision.Index < answer.Index) {
		return revision, true
	}
	return answer, answered
}

// ResolutionOf returns the statement that resolved a challenge.
func ResolutionOf(h History, n Node) (Node, bool) { return first(h, endingOf(n.Index), 0) }

func challengeState(h History, n Node) State {
	s := State{Status: Open}
	if answer, answered := AnswerTo(h, n); answered {
		s.Status, s.AnsweredBy = Answered, answer.ID
	}
	if resolution, ok := ResolutionOf(h, n); ok {
		s.Status = Status(resolution.Outcome)
		s.noteEnding(h, resolution)
	}
	return s
}

func (s *State) noteEnding(h History, ending Node) {
	s.ClosedBy, s.ClosedByAgent, s.Override = ending.ID, ending.Agent, IsOverride(h, ending)
}

func taskState(h History, n Node, now time.Time) State {
	s := State{Status: Open, Performer: PerformerOf(h, n), Orderer: OrdererOf(n)}
	ending, ended := endOf(h, n)
	if !ended {
		s.Overdue = n.IsPastDeadline(now)
		return s
	}
	s.Status = taskStatus(n, ending)
	s.noteEnding(h, ending)
	if s.Status == Fulfilled {
		review, _ := first(h, reviewOf(n.Index), 0)
		s.Late, s.Verdict, s.ReviewedBy = n.IsPastDeadline(ending.ReceivedAt), review.Outcome, review.ID
	}
	return s
}

// EndingOf returns the entry that fulfilled or closed a task itself, and not a delegation above it.
func EndingOf(h History, task uint64) (Node, bool) { return first(h, endingOf(task), 0) }

// endOf returns the entry that ended a task, or a delegation above it. The
// nearest ending is also the earliest, since nothing below an ended delegation
// can be ended again.
func endOf(h History, task Node) (Node, bool) {
	for {
		if ending, ok := first(h, endingOf(task.Index), 0); ok || task.Depth <= 1 {
			return ending, ok
		}
		task = h.Node(task.Subject)
	}
}

// CancellationOf returns the entry that cancelled a task, if one has.
func CancellationOf(h History, task Node) (Node, bool) {
	ending, ended := endOf(h, task)
	return ending, ended && taskStatus(task, ending) == Cancelled
}

func taskStatus(task, ending Node) Status {
	switch {
	case ending.Subject != task.Index:
		return Cancelled
	case ending.Type == schema.Fulfill:
		return Fulfilled
	}
	return Status(ending.Outcome)
}

// IsPastDeadline reports whether the node is a task that was due before t.
func (n Node) IsPastDeadline(t time.Time) bool {
	return !n.Deadline.IsZero() && t.After(n.Deadline)
}

// PerformerOf returns the agent that owes a task, or "" for an unclaimed offer.
func PerformerOf(h History, task Node) string {
	switch {
	case task.Type == schema.Commit:
		return task.Agent
	case task.Party == schema.Offer:
		claim, _ := first(h, claimOf(task.Index), 0)
		return claim.Agent
	}
	return task.Party
}

// OrdererOf returns the agent to whom a task is owed, or "" if there is none.
func OrdererOf(task Node) string {
	if task.Type == schema.Commit {
		return task.Party
	}
	return task.Agent
}
