package query

import (
	"cmp"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// task lists how a task went wrong. It may have been ordered in another run, or at another time, than it ended.
func (p *Report) task(task dag.Node, s dag.State) {
	if s.Status == dag.Open {
		p.overdue(task, s)
		p.leftOpen(task, task, s)
		return
	}
	ending, review := p.find(s.ClosedBy), p.find(s.ReviewedBy)
	var claim dag.Node
	if task.Party == schema.Offer {
		claim = dag.StepsOf(p, task.Index).Claim
	}
	if s.Verdict == schema.Rejected && p.isListedHere(task, claim, ending, review) {
		row := p.row(api.RejectedTask, task, s.Status, "fulfilled by "+s.Performer+", and rejected", ending.ID, review.ID)
		row.Complaint = review.Index
		p.add(row)
	}
	if s.ChangedAfterRecovery != "" && p.isListedHere(task, claim, ending, review) {
		binding := p.find(s.ChangedAfterRecovery)
		detail := fmt.Sprintf("ended or reviewed with a key that the operator gave %s in the meantime", binding.Party)
		p.add(p.row(api.KeyRecovery, task, s.Status, detail, binding.ID))
	}
	if !p.isListedHere(task, claim, ending) {
		return
	}
	if task.WasEndedLate(ending) {
		detail := fmt.Sprintf("due %s, and %s later by %s", schema.FormatTime(task.Deadline), s.Status, s.Performer)
		p.add(p.row(api.LateTask, task, s.Status, detail, ending.ID))
	}
	if s.Status == dag.Failed && p.wants(api.FailedTask) {
		row := p.row(api.FailedTask, task, s.Status, "failed by "+s.Performer, ending.ID)
		row.Complaint, row.Retries = ending.Index, p.retriesOf(task, ending)
		p.add(row)
	}
	if s.Override {
		p.add(p.override(task, ending, s))
	}
}

func (p *Report) overdue(task dag.Node, s dag.State) {
	if s.Overdue {
		owing := cmp.Or(s.Performer, "nobody, since it is unclaimed")
		detail := fmt.Sprintf("due %s, and owed by %s", schema.FormatTime(task.Deadline), owing)
		p.add(p.row(api.OverdueTask, task, s.Status, detail))
	}
}

// steps looks at the steps of a task in scope, which often name no run. A task is only as good as its delivery and the
// review of that.
func (p *Report) steps(task dag.Node) {
	for _, step := range p.stepsOf(task) {
		p.challengesTo(step)
		switch {
		case p.inScope(step):
		case step.Type == schema.Fulfill || step.Statement == schema.TaskReview:
			p.tainted(step, p.state(step))
		case step.Statement == schema.TaskClaim:
			p.stolenKey(step, p.state(step))
		}
	}
}

func (r *Reader) stepsOf(task dag.Node) (steps []dag.Node) {
	for index := range dag.Under(r, dag.About(task.Index), task.Index+1) {
		if n := r.Node(index); n.IsStep() && n.Subject == task.Index {
			steps = append(steps, n)
		}
	}
	return steps
}

// claimed lists how an offer went wrong that is outside the scope, and was claimed within it.
func (p *Report) claimed(task, claim dag.Node) {
	s := p.state(task)
	if s.Status != dag.Open {
		p.task(task, s)
		return
	}
	if !p.hasFallenDue(task) {
		p.overdue(task, s)
	}
	if claim.Run != task.Run {
		p.leftOpen(task, claim, s)
	}
}

// parts examines the parts of a delegation that name another run, or none, so that a performer cannot hide one.
func (p *Report) parts(parent dag.Node) {
	if parent.Type != schema.Delegate || !p.isOfOneRun() {
		return
	}
	for index := range dag.Under(p, dag.About(parent.Index), 0) {
		if part := p.Node(index); p.isPartFromOutside(part) {
			p.examine(part)
		}
	}
}

// workAfterCancel looks for a performer's action that relies on its task after the
// task was cancelled. A FULFILL cannot, since the rules refuse it, and to close a run is no work.
func (p *Report) workAfterCancel(n dag.Node, s dag.State) {
	if n.Statement == schema.RunClose {
		return
	}
	for link := range n.Links() {
		task := p.Node(link.Index)
		if !link.Relies || !task.IsTask() {
			continue
		}
		ending, cancelled := dag.CancellationOf(p, task)
		if cancelled && ending.Index < n.Index && dag.PerformerOf(p, task) == n.Agent {
			p.add(p.row(api.WorkAfterCancel, n, s.Status, "work on a task that had been cancelled", task.ID, ending.ID))
		}
	}
}
