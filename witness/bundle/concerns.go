package bundle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// OpenTask is a task that has no ending. The other kinds of concern are those of the report.
const OpenTask api.ExceptionKind = "open_task"

// concernOrder has the gravest first.
var concernOrder = []api.ExceptionKind{
	api.StolenKey, api.Challenged, api.OperatorOverride, api.KeyRecovery, api.OverdueTask,
	api.FailedRun, api.ClosedByOther, api.UnfinishedRun, api.FailedTask, api.RejectedTask, api.LateTask, OpenTask,
}

// A Concern is something amiss that the entries of a bundle show by themselves, as of its tree.
type Concern struct {
	Kind api.ExceptionKind `json:"kind"`
	// Index and ActionID are those of the entry that it is about.
	Index    uint64 `json:"index"`
	ActionID string `json:"action_id"`
	// Cause is the id of the revocation, binding, challenge, ending or review behind it.
	Cause string `json:"cause,omitzero"`
	// Deadline is that of a task which is open.
	Deadline api.Time `json:"deadline,omitzero"`
	Detail   string   `json:"detail"`
}

// An inspection words what package dag makes of a bundle's entries. A node's index is its place in the bundle.
type inspection struct {
	*Bundle
	history  *dag.Excerpt
	doubts   *dag.Doubts
	concerns []Concern
}

// Concerns returns what the bundle proves to be amiss, the gravest first. It takes nothing from the
// ledger's summary.
func (b *Bundle) Concerns() []Concern {
	in := &inspection{Bundle: b, history: b.Charter.NewExcerpt(), doubts: dag.NewDoubts()}
	for _, e := range b.Entries {
		in.history.Add(e.Entry)
	}
	for place := range in.history.Size() {
		in.entry(in.history.Node(place))
	}
	if b.Subject.Run != "" {
		in.run()
	}
	slices.SortStableFunc(in.concerns, func(a, b Concern) int {
		return cmp.Compare(slices.Index(concernOrder, a.Kind), slices.Index(concernOrder, b.Kind))
	})
	return in.concerns
}

// note adds a concern about n, and returns it for the caller to complete.
func (in *inspection) note(n dag.Node, kind api.ExceptionKind, cause, format string, args ...any) *Concern {
	in.concerns = append(in.concerns, Concern{
		Kind: kind, Index: in.Entries[n.Index].Index, ActionID: n.ID, Cause: cause, Detail: fmt.Sprintf(format, args...),
	})
	return &in.concerns[len(in.concerns)-1]
}

func (in *inspection) entry(n dag.Node) {
	if key, stolen := in.doubts.Behind(in.history, n); stolen {
		in.note(n, api.StolenKey, key.Theft.ID, "was signed by a stolen key: %q reports a theft since %s",
			key.Theft.ID, schema.FormatTime(key.StolenSince))
	}
	if binding, recovered := dag.RecoveryBefore(in.history, n); recovered && n.Run == in.Subject.Run {
		in.note(n, api.KeyRecovery, binding.ID,
			"was signed with a key that the operator bound to %s during the run, in %q", n.Agent, binding.ID)
	}
	switch {
	case in.history.IsOrphan(n.Index):
	case n.IsChallenge():
		in.challenge(n)
	case n.Statement == schema.RunClose && n.Outcome == schema.Failed:
		in.note(n, api.FailedRun, "", "closes the run %q as failed", n.Run)
	case n.IsTask() && (in.Entries[n.Index].Matches || in.Schema != V1): // the older schema holds the ending only of a match
		in.task(n)
	}
}

func (in *inspection) state(n dag.Node) dag.State {
	s := in.Charter.State(in.history, n, in.SpeaksUntil())
	in.doubts.Flag(in.history, n, &s)
	return s
}

func (in *inspection) challenge(challenge dag.Node) {
	target := in.history.Node(challenge.Subject)
	if in.Schema == V1 && !in.Entries[target.Index].Matches { // its resolution need not be here
		return
	}
	by := fmt.Sprintf("challenged by %s in %q", challenge.Agent, challenge.ID)
	switch s := in.state(challenge); {
	case s.Status == dag.Upheld:
		in.note(target, api.Challenged, challenge.ID, "is %s, which was upheld", by)
	case s.Status != dag.Withdrawn:
		in.note(target, api.Challenged, challenge.ID, "is %s, which is not resolved", by)
	case s.Override:
		in.note(target, api.OperatorOverride, s.ClosedBy, "was %s, which the operator marked as withdrawn in %q", by, s.ClosedBy)
	}
}

func (in *inspection) task(task dag.Node) {
	s := in.state(task)
	owing := "is a task of " + cmp.Or(s.Performer, "whoever claims it")
	switch {
	case s.Status == dag.Open:
		in.openTask(task, s, owing)
	case s.Override:
		in.note(task, api.OperatorOverride, s.ClosedBy, "%s, which the operator cancelled in %q", owing, s.ClosedBy)
	case s.Status == dag.Failed:
		in.note(task, api.FailedTask, s.ClosedBy, "%s, which failed in %q", owing, s.ClosedBy)
	case s.Verdict == schema.Rejected:
		in.note(task, api.RejectedTask, s.ReviewedBy, "%s, whose work was rejected in %q", owing, s.ReviewedBy)
	}
	if ending, _ := dag.EndingOf(in.history, task.Index); task.WasEndedLate(ending) {
		in.note(task, api.LateTask, s.ClosedBy, "%s, which was %s after its deadline in %q", owing, s.Status, s.ClosedBy)
	}
	if s.ChangedAfterRecovery != "" {
		in.note(task, api.KeyRecovery, s.ChangedAfterRecovery,
			"%s, which was ended or reviewed with a key that the operator bound meanwhile, in %q", owing, s.ChangedAfterRecovery)
	}
}

// openTask calls a task overdue only if the bundle speaks for a time after its deadline.
func (in *inspection) openTask(task dag.Node, s dag.State, owing string) {
	c := in.note(task, OpenTask, "", "%s, which is open", owing)
	c.Deadline.Time = task.Deadline
	mayBeCancelled := in.Schema == V1 && in.Entries[task.Index].Action.ParentID != ""
	switch {
	case c.Deadline.IsZero():
	case s.Overdue && !mayBeCancelled:
		c.Kind = api.OverdueTask
		c.Detail += fmt.Sprintf(" and overdue since %s", c.Deadline)
	case task.IsPastDeadline(in.checkedAt):
		c.Detail += fmt.Sprintf(" and was due at %s: it is overdue, unless the log has ended it since", c.Deadline)
	default:
		c.Detail += fmt.Sprintf(" and due at %s", c.Deadline)
	}
	if mayBeCancelled {
		c.Detail += "; a cancellation above it need not be in this bundle"
	}
}

// run looks at how the bundle's own run has ended, since it holds all of that one.
func (in *inspection) run() {
	run, found := dag.FindRun(in.history, in.doubts.Thefts, in.Subject.Run, nil)
	if !found {
		return
	}
	if work, open := run.OpenSince(); open {
		in.note(work, api.UnfinishedRun, "", "is the run's last work, and no closing that counts has followed it")
	}
	for closing := range run.Closings(0) {
		if closing.Outcome == schema.Succeeded && !run.MayClose(closing) {
			in.note(closing, api.ClosedByOther, run.First.ID, "closes the run as succeeded, but is by %s, and %s began the run",
				closing.Agent, run.First.Agent)
		}
	}
}
