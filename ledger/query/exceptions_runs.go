package query

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func (p *Report) runOf(n dag.Node) dag.Run {
	run, _ := dag.FindRun(p, p.doubts.Thefts, n.Run, p.closers)
	return run
}

// run lists how a run has ended, at the first of its actions in scope. A closing that is in scope is left to
// [Report.closing].
func (p *Report) run(n dag.Node, s dag.State) {
	if n.Run == "" || p.isPartFromOutside(n) || !p.beginsRun(n) {
		return
	}
	run := p.runOf(n)
	if work, open := run.OpenSince(); open {
		row := p.row(api.UnfinishedRun, n, s.Status, "its run has no run.close that counts after its last work", work.ID)
		row.Subject = p.subject(work)
		p.add(row)
	}
	for closing := range run.Closings(n.Index) {
		if !p.inScope(closing) {
			p.judgeClosing(run, closing)
		}
	}
}

// beginsRun reports whether n is the first action of its run to be in scope.
func (p *Report) beginsRun(n dag.Node) bool {
	first, known := p.firstInScope[n.Run]
	if !known {
		s := p.candidates(n.Run, 0)
		for s.advance(math.MaxInt) && s.next < n.Index && !p.inScope(p.Node(s.next)) {
			s.next++
		}
		first = s.next
		p.firstInScope[n.Run] = first
	}
	return first == n.Index
}

// closing lists what is wrong with a run.close in scope, and the tasks that it left open outside the scope.
func (p *Report) closing(closing dag.Node) {
	run := p.runOf(closing)
	p.judgeClosing(run, closing)
	holdsWholeRun := p.scope.Agent == "" && p.scope.From.IsZero()
	if closing.Outcome != schema.Succeeded || holdsWholeRun {
		return
	}
	s := &search{reader: p.Reader, next: run.SuccessBefore(closing.Index), end: closing.Index}
	for s.within(dag.InRun(closing.Run)).marked(dag.Open.Marks()); s.advance(math.MaxInt); s.next++ {
		if task := p.Node(s.next); task.IsTask() && !p.inScope(task) {
			p.leftOpen(task, task, p.state(task))
		}
	}
}

func (p *Report) judgeClosing(run dag.Run, closing dag.Node) {
	if closing.Outcome == schema.Failed {
		row := p.row(api.FailedRun, closing, p.state(closing).Status, "closed as failed by "+closing.Agent)
		row.Complaint = closing.Index
		p.add(row)
		return
	}
	if !run.MayClose(closing) {
		detail := fmt.Sprintf("closed as succeeded by %s, but begun by %s", closing.Agent, run.First.Agent)
		p.add(p.row(api.ClosedByOther, closing, p.state(closing).Status, detail, run.First.ID))
	}
}

// underRecoveredKey lists where an agent goes on in a run with a key that the operator has bound meanwhile. A binding
// that is in scope has a row of its own.
func (p *Report) underRecoveredKey(n dag.Node, s dag.State) {
	if binding, recovered := dag.RecoveryBefore(p, n); recovered && !p.inScope(binding) {
		detail := fmt.Sprintf("signed with a key that the operator gave %s during the run", n.Agent)
		p.add(p.row(api.KeyRecovery, n, s.Status, detail, binding.ID))
	}
}

// leftOpen lists a task that is still open, though the run of the action that ordered or claimed it has since been closed
// as succeeded.
func (p *Report) leftOpen(task, begun dag.Node, s dag.State) {
	if begun.Run == "" || s.Status != dag.Open {
		return
	}
	for closing := range p.runOf(begun).Closings(begun.Index) {
		if closing.Outcome == schema.Succeeded {
			detail := "its run was closed as succeeded, but it is still owed by " + cmp.Or(s.Performer, "whoever claims it")
			p.add(p.row(api.TaskLeftOpen, task, s.Status, detail, closing.ID))
			return
		}
	}
}
