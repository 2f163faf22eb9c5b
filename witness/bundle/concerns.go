package bundle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// A ConcernKind says what is amiss with an entry.
type ConcernKind string

// The kinds of concern.
const (
	StolenKey         ConcernKind = "stolen_key"
	StandingChallenge ConcernKind = "standing_challenge"
	OperatorOverride  ConcernKind = "operator_override"
	OverdueTask       ConcernKind = "overdue_task"
	FailedRun         ConcernKind = "failed_run"
	FailedTask        ConcernKind = "failed_task"
	RejectedWork      ConcernKind = "rejected_work"
	OpenTask          ConcernKind = "open_task"
)

// concernOrder has the gravest first.
var concernOrder = []ConcernKind{
	StolenKey, StandingChallenge, OperatorOverride, OverdueTask, FailedRun, FailedTask, RejectedWork, OpenTask,
}

// A Concern is something amiss that the entries of a bundle show by themselves, as of its tree.
type Concern struct {
	Kind ConcernKind `json:"kind"`
	// Index and ActionID are those of the entry that it is about.
	Index    uint64 `json:"index"`
	ActionID string `json:"action_id"`
	// Cause is the id of the revocation, challenge, closing or review behind it.
	Cause string `json:"cause,omitzero"`
	// Deadline is that of a task which is open.
	Deadline api.Time `json:"deadline,omitzero"`
	Detail   string   `json:"detail"`
}

func concernAbout(e *Entry, kind ConcernKind, cause, format string, args ...any) Concern {
	return Concern{Kind: kind, Index: e.Index, ActionID: e.Action.ID, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// Concerns returns what the bundle proves to be amiss, the gravest first. It takes nothing from the
// ledger's summary.
func (b *Bundle) Concerns() []Concern {
	concerns, links := b.thefts(), b.link()
	for i := range b.Entries {
		e := &b.Entries[i]
		switch a := e.Action; {
		case challenged(a) != "":
			concerns = append(concerns, b.challengeConcerns(e, links)...)
		case statementOf(a).Type == schema.RunClose && a.Statement.Outcome == schema.Failed:
			concerns = append(concerns, concernAbout(e, FailedRun, "", "closes the run %q as failed", a.RunID))
		case isTask(a) && (e.Matches || b.Schema != V1): // the older schema holds the ending only of a match
			concerns = append(concerns, b.taskConcerns(e, links)...)
		}
	}
	slices.SortStableFunc(concerns, func(a, b Concern) int {
		return cmp.Compare(slices.Index(concernOrder, a.Kind), slices.Index(concernOrder, b.Kind))
	})
	return concerns
}

// links holds the entries of a bundle by id, and those that act on a task or a challenge by the id of that.
type links struct {
	byID, claims, endings, reviews map[string]*Entry
}

func (b *Bundle) link() links {
	l := links{map[string]*Entry{}, map[string]*Entry{}, map[string]*Entry{}, map[string]*Entry{}}
	for i := range b.Entries {
		e := &b.Entries[i]
		l.byID[e.Action.ID] = e
		switch s := statementOf(e.Action); {
		case e.Action.Type == schema.Fulfill:
			l.endings[e.Action.CommitmentID] = e
		case s.Type == schema.TaskClose:
			l.endings[s.TaskID] = e
		case s.Type == schema.ChallengeResolve:
			l.endings[s.ChallengeID] = e
		case s.Type == schema.TaskClaim:
			l.claims[s.TaskID] = e
		case s.Type == schema.TaskReview:
			l.reviews[s.TaskID] = e
		}
	}
	return l
}

// ending returns the entry that ended a task or a delegation above it, and the one that it ended.
func (l links) ending(task *Entry) (ending, ended *Entry) {
	for task != nil && l.endings[task.Action.ID] == nil {
		task = l.byID[task.Action.ParentID] // a parent comes before its task, so this ends
	}
	if task == nil {
		return nil, nil
	}
	return l.endings[task.Action.ID], task
}

// performer returns who owes a task. It is empty for an offer that nobody has claimed.
func (l links) performer(task *schema.Signed) string {
	switch {
	case task.Type == schema.Commit:
		return task.Agent
	case task.DelegateID != schema.Offer:
		return task.DelegateID
	case l.claims[task.ID] != nil:
		return l.claims[task.ID].Action.Agent
	}
	return ""
}

func statementOf(a *schema.Signed) *schema.Statement { return cmp.Or(a.Statement, &schema.Statement{}) }

func isTask(a *schema.Signed) bool { return a.Type == schema.Commit || a.Type == schema.Delegate }

// challenged returns the id of what an action challenges, or "".
func challenged(a *schema.Signed) string {
	if s := statementOf(a); s.Type == schema.Dispute {
		return s.TargetID
	}
	return a.TargetID
}

func (b *Bundle) challengeConcerns(challenge *Entry, l links) []Concern {
	id, challenger := challenge.Action.ID, challenge.Action.Agent
	target := l.byID[challenged(challenge.Action)]
	if target == nil || !target.Matches && !isTask(target.Action) {
		return nil
	}
	switch resolution := l.endings[id]; {
	case resolution == nil:
		return []Concern{concernAbout(target, StandingChallenge, id,
			"is challenged by %s in %q, which is not resolved", challenger, id)}
	case resolution.Action.Statement.Outcome != schema.Withdrawn:
		return []Concern{concernAbout(target, StandingChallenge, id,
			"is challenged by %s in %q, which was upheld", challenger, id)}
	case resolution.Action.Agent != challenger:
		return []Concern{concernAbout(target, OperatorOverride, resolution.Action.ID,
			"was challenged by %s in %q, which the operator marked as withdrawn in %q",
			challenger, id, resolution.Action.ID)}
	}
	return nil
}

func (b *Bundle) taskConcerns(task *Entry, l links) []Concern {
	owing := "is a task of " + cmp.Or(l.performer(task.Action), "whoever claims it")
	ending, ended := l.ending(task)
	if ending == nil {
		return []Concern{b.openConcern(task, owing)}
	}
	orderer := ended.Action.Agent
	if ended.Action.Type == schema.Commit {
		orderer = ended.Action.BeneficiaryID
	}
	id, outcome, review := ending.Action.ID, statementOf(ending.Action).Outcome, l.reviews[task.Action.ID]
	switch {
	case outcome == schema.Cancelled && ending.Action.Agent != orderer:
		return []Concern{concernAbout(task, OperatorOverride, id, "%s, which the operator cancelled in %q", owing, id)}
	case outcome == schema.Failed && ended == task:
		return []Concern{concernAbout(task, FailedTask, id, "%s, which failed in %q", owing, id)}
	case review != nil && review.Action.Statement.Verdict == schema.Rejected:
		return []Concern{concernAbout(task, RejectedWork, review.Action.ID,
			"%s, whose work was rejected in %q", owing, review.Action.ID)}
	}
	return nil
}

// openConcern calls a task overdue only if the bundle speaks for a time after its deadline.
func (b *Bundle) openConcern(task *Entry, owing string) Concern {
	c := concernAbout(task, OpenTask, "", "%s, which is open", owing)
	c.Deadline.Time = schema.Instant(task.Action.Deadline)
	mayBeCancelled := b.Schema == V1 && task.Action.ParentID != ""
	switch {
	case c.Deadline.IsZero():
	case b.SpeaksUntil().After(c.Deadline.Time) && !mayBeCancelled:
		c.Kind = OverdueTask
		c.Detail += fmt.Sprintf(" and overdue since %s", c.Deadline)
	case b.checkedAt.After(c.Deadline.Time):
		c.Detail += fmt.Sprintf(" and was due at %s: it is overdue, unless the log has ended it since", c.Deadline)
	default:
		c.Detail += fmt.Sprintf(" and due at %s", c.Deadline)
	}
	if mayBeCancelled {
		c.Detail += "; a cancellation above it need not be in this bundle"
	}
	return c
}
