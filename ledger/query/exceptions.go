package query

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func (p *Report) examine(n dag.Node) {
	s := p.Item(n).State
	p.challenges(n, s)
	p.task(n, s)
	p.workAfterCancel(n, s)
	p.unfinishedRun(n, s)
	if s.Delayed {
		p.add(api.DelayedAction, n, s.Status, fmt.Sprintf("received %s after its timestamp", n.ReceivedAt.Sub(n.Timestamp).Round(time.Second)))
	}
	if dag.IsRecovery(p, n) {
		earlier, _ := p.Last(dag.KeysOf(n.Party), n.Index)
		p.add(api.KeyRecovery, n, s.Status, fmt.Sprintf("the authority gave %s a new key", n.Party), p.Node(earlier).ID)
	}
	p.tainted(n, s)
	p.stolenKey(n, s)
}

// challenges lists a challenge once: at its own place if that is in scope, and
// otherwise at its target's.
func (p *Report) challenges(n dag.Node, s dag.State) {
	if n.IsChallenge() {
		p.challenge(n, s, p.Node(n.Subject))
	}
	if s.Challenges == 0 {
		return
	}
	for index := range dag.Under(p, dag.About(n.Index), 0) {
		if c := p.Node(index); c.IsChallenge() && c.Subject == n.Index && !p.inScope(c) {
			p.challenge(c, p.Item(c).State, n)
		}
	}
}

func (p *Report) challenge(c dag.Node, s dag.State, target dag.Node) {
	if s.Status != dag.Withdrawn {
		p.add(api.Challenged, c, s.Status, fmt.Sprintf("%s, against %s's %s", s.Status, target.Agent, target.Type), target.ID)
	}
}

func (p *Report) overdue(task dag.Node, s dag.State) {
	if s.Overdue {
		owing := cmp.Or(s.Performer, "nobody, since it is unclaimed")
		p.add(api.OverdueTask, task, s.Status, fmt.Sprintf("due %s, and owed by %s", schema.FormatTime(task.Deadline), owing))
	}
}

// task lists how a task went wrong. It may have been ordered in another run or at
// another time than it ended, so each row stands at the first action in scope among
// the task and those that the row cites.
func (p *Report) task(at dag.Node, s dag.State) {
	task := at
	if at.Type == schema.Fulfill || at.Statement == schema.TaskClose || at.Statement == schema.TaskReview {
		if task = p.Node(at.Subject); p.inScope(task) {
			return
		}
		s = p.Item(task).State
	} else if !at.IsTask() {
		return
	}
	add := func(kind api.ExceptionKind, detail string, cites ...string) {
		for _, id := range append([]string{task.ID}, cites...) {
			if id == at.ID {
				p.add(kind, task, s.Status, detail, cites...)
			}
			if n, _ := dag.Find(p, id); p.inScope(n) {
				return
			}
		}
	}
	p.overdue(task, s)
	if s.Late {
		add(api.LateTask, fmt.Sprintf("due %s, and fulfilled later by %s", schema.FormatTime(task.Deadline), s.Performer), s.ClosedBy)
	}
	if s.Status == dag.Failed {
		add(api.FailedTask, "failed by "+s.Performer, s.ClosedBy)
	}
	if s.Verdict == schema.Rejected {
		add(api.RejectedTask, "fulfilled by "+s.Performer+", and rejected", s.ClosedBy, s.ReviewedBy)
	}
}

// workAfterCancel looks for a performer's action that relies on its task after the
// task was cancelled. A FULFILL cannot, since the rules refuse it.
func (p *Report) workAfterCancel(n dag.Node, s dag.State) {
	for link := range n.Links() {
		task := p.Node(link.Index)
		if !link.Relies || !task.IsTask() {
			continue
		}
		if ending, ok := dag.CancellationOf(p, task); ok && ending.Index < n.Index && dag.PerformerOf(p, task) == n.Agent {
			p.add(api.WorkAfterCancel, n, s.Status, "work on a task that had been cancelled", task.ID, ending.ID)
		}
	}
}

// unfinishedRun lists a run without a closing at the first of its actions in scope.
func (p *Report) unfinishedRun(n dag.Node, s dag.State) {
	if n.Run == "" || p.runs[n.Run] || !p.wants(api.UnfinishedRun) {
		return
	}
	p.runs[n.Run] = true
	closings := (&search{reader: p.Reader, end: p.Size()}).within(dag.InRun(n.Run)).within(dag.OfStatement(schema.RunClose))
	if closings.advance(math.MaxInt) {
		return
	}
	for earlier := p.candidates(n.Run, 0); earlier.advance(math.MaxInt) && earlier.next < n.Index; earlier.next++ {
		if p.inScope(p.Node(earlier.next)) {
			return // an earlier page has listed it
		}
	}
	latest, _ := p.Last(dag.InRun(n.Run), p.Size())
	p.add(api.UnfinishedRun, n, s.Status, "its run has no run.close after its last action", p.Node(latest).ID)
}

func (p *Report) tainted(n dag.Node, s dag.State) {
	if !p.wants(api.Tainted) {
		return
	}
	if index, ok := p.taint.Source(p, n); ok {
		source, why := p.Node(index), "superseded"
		if p.Item(source).State.Challenges > 0 {
			why = "challenged"
		}
		p.add(api.Tainted, n, s.Status, fmt.Sprintf("rests on a %s %s", why, source.Type), source.ID)
	}
}

func (p *Report) stolenKey(n dag.Node, s dag.State) {
	if key, stolen := p.thefts.Behind(p, n); stolen {
		p.add(api.StolenKey, n, s.Status, "signed by a key that may have been stolen since "+schema.FormatTime(key.StolenSince)+", or by one that it was rotated to", key.Theft.ID)
	}
}
