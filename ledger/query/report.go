package query

import (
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
	runs   map[string]bool
	thefts dag.Thefts

	// For the current page:
	*Reader
	period *search
	rows   []api.Exception
}

// NewReport returns a report of one kind of exception, or with "" of all.
func NewReport(scope api.Filter, kind api.ExceptionKind) *Report {
	return &Report{scope: scope, kind: kind, taint: dag.NewTaint(), runs: map[string]bool{}, thefts: dag.NewThefts()}
}

// Page returns the exceptions of the actions from an index on, and where to go on.
// It stops once it has limit rows, but never within the rows of one action.
func (p *Report) Page(r *Reader, from uint64, limit int) (rows []api.Exception, next uint64) {
	p.Reader, p.period, p.rows = r, r.period(p.scope, 0), []api.Exception{}
	s := p.fallenDue(from, limit)
	if s.next >= s.end {
		for s = p.candidates(p.scope.Run, from); s.advance(scanBudget) && len(p.rows) < limit; s.next++ {
			if n := r.Node(s.next); p.inScope(n) {
				p.examine(n)
			}
		}
	}
	rows, next = p.rows, s.resume()
	p.Reader, p.period, p.rows = nil, nil, nil
	return rows, next
}

// fallenDue lists the overdue tasks from before the period whose deadlines lie in it,
// which no action in the period would lead to. It returns how far it got.
func (p *Report) fallenDue(from uint64, limit int) *search {
	s := p.candidates(p.scope.Run, 0)
	s.next, s.end = from, p.period.next
	for s.marked(dag.Open.Marks()); s.advance(scanBudget) && len(p.rows) < limit; s.next++ {
		n := p.Node(s.next)
		if n.IsTask() && p.concerns(n) && !n.Deadline.Before(p.scope.From) && (p.scope.To.IsZero() || n.Deadline.Before(p.scope.To)) {
			p.overdue(n, p.Item(n).State)
		}
	}
	return s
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

func (p *Report) inScope(n dag.Node) bool {
	return p.period.next <= n.Index && n.Index < p.period.end && p.concerns(n)
}

// concerns is inScope whatever the time. It counts as an agent's its own actions, the
// tasks that it owes or is owed, and the bindings of its name.
func (p *Report) concerns(n dag.Node) bool {
	agent := p.scope.Agent
	return (p.scope.Run == "" || n.Run == p.scope.Run) &&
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
