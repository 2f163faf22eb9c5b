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

// A Report finds the exceptions among the actions in a scope: a run, an agent, a
// period, or what several of those have in common. What it keeps from one page to
// the next only saves work.
type Report struct {
	scope api.Filter
	kind  api.ExceptionKind
	taint *dag.Taint
	// runs holds the runs that have been looked at for a closing.
	runs map[string]bool

	// For the current page:
	*Reader
	period *search
	rows   []api.Exception
}

// NewReport returns a report of one kind of exception, or with "" of all.
func NewReport(scope api.Filter, kind api.ExceptionKind) *Report {
	return &Report{scope: scope, kind: kind, taint: dag.NewTaint(), runs: map[string]bool{}}
}

// Page returns the exceptions of the actions from an index on, and where to go on.
// It stops once it has limit rows, but never within the rows of one action.
func (p *Report) Page(r *Reader, from uint64, limit int) (rows []api.Exception, next uint64) {
	p.Reader, p.period, p.rows = r, r.period(p.scope, 0), []api.Exception{}
	s := p.candidates(p.scope.Run, from)
	for ; s.advance(scanBudget) && len(p.rows) < limit; s.next++ {
		if n := r.Node(s.next); p.inScope(n) {
			p.examine(n)
		}
	}
	rows, next = p.rows, s.resume()
	p.Reader, p.period, p.rows = nil, nil, nil
	return rows, next
}

// candidates returns a search that holds all that is both in scope and in a run.
func (p *Report) candidates(run string, from uint64) *search {
	s := &search{reader: p.Reader, next: max(from, p.period.next), end: p.period.end}
	if run != "" {
		s.within(dag.InRun(run))
	}
	if agent := p.scope.Agent; agent != "" {
		s.within(append(topicsOf(agent), dag.PerformedBy(schema.Offer))...)
	}
	return s
}

// inScope counts as an agent's its own actions, the tasks that it owes or is owed,
// and the bindings of its name.
func (p *Report) inScope(n dag.Node) bool {
	agent := p.scope.Agent
	return p.period.next <= n.Index && n.Index < p.period.end && (p.scope.Run == "" || n.Run == p.scope.Run) &&
		(agent == "" || agent == n.Agent || n.Statement == schema.KeyBind && agent == n.Party ||
			n.IsTask() && (agent == dag.OrdererOf(n) || agent == dag.PerformerOf(p, n)))
}

func (p *Report) wants(kind api.ExceptionKind) bool { return p.kind == "" || p.kind == kind }

func (p *Report) add(kind api.ExceptionKind, n dag.Node, status dag.Status, detail string, cites ...string) {
	if p.wants(kind) {
		p.rows = append(p.rows, api.Exception{
			Kind: kind, ActionID: n.ID, Index: n.Index, Agent: n.Agent, RunID: n.Run, Status: status, Cites: cites, Detail: detail,
		})
	}
}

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

func (p *Report) task(n dag.Node, s dag.State) {
	if !n.IsTask() {
		return
	}
	performer := cmp.Or(s.Performer, "nobody, since it is unclaimed")
	if s.Overdue {
		p.add(api.OverdueTask, n, s.Status, fmt.Sprintf("due %s, and owed by %s", schema.FormatTime(n.Deadline), performer))
	}
	if s.Late {
		p.add(api.LateTask, n, s.Status, fmt.Sprintf("due %s, and fulfilled later by %s", schema.FormatTime(n.Deadline), performer), s.ClosedBy)
	}
	if s.Status == dag.Failed {
		p.add(api.FailedTask, n, s.Status, "failed by "+performer, s.ClosedBy)
	}
	if s.Verdict == schema.Rejected {
		p.add(api.RejectedTask, n, s.Status, "fulfilled by "+performer+", and rejected", s.ClosedBy, s.ReviewedBy)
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
	p.add(api.UnfinishedRun, n, s.Status, "its run has no run.close; the action cited is its last", p.Node(latest).ID)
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

// stolenKey goes by received_at, since a thief could backdate a timestamp.
func (p *Report) stolenKey(n dag.Node, s dag.State) {
	key := dag.StateOfKey(p, dag.KeyAt(p, n.Agent, n.Index))
	if !key.StolenSince.IsZero() && !n.ReceivedAt.Before(key.StolenSince) {
		p.add(api.StolenKey, n, s.Status, "signed by a key that may have been stolen since "+schema.FormatTime(key.StolenSince), key.Theft.ID)
	}
}
