package query

import (
	"math"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A Report finds the exceptions among the actions in a scope: a run, an agent, a
// period, or what several of those have in common. What it keeps from one page to
// the next only saves work.
type Report struct {
	scope   api.Filter
	kind    api.ExceptionKind
	closers []string
	doubts  *dag.Doubts
	// firstInScope holds the first action in scope of each run that has been looked at.
	firstInScope map[string]uint64

	// For the current page:
	*Reader
	period *search
	// reached is the entry that the page has come to. At is the action that is being examined: that one, or a part of it.
	reached uint64
	at      dag.Node
	rows    []Row
}

// A Row is an exception, with the entries from which its words are to be taken.
type Row struct {
	api.Exception
	// At is the entry whose examination gave the row. A page may end before the first row of any such entry.
	At uint64
	// Subject gives the row its gist, and Doubted gives its cause one.
	Subject, Doubted Subject
	// Complaint is the entry whose content says what is wrong, or 0.
	Complaint uint64
	// Retries are those of a failed task.
	Retries Retries
}

// A Subject is an action that a row describes.
type Subject struct {
	ID    string
	Index uint64
	// Pair is the ending of a task, or the task of an ending, since either may name the tool. It is 0 if there is none.
	Pair uint64
}

// NewReport returns the report that a query asks for.
func NewReport(q api.Query) *Report {
	return &Report{
		scope: q.Filter, kind: q.Kind, closers: q.Closers,
		doubts: dag.NewDoubts(), firstInScope: map[string]uint64{},
	}
}

// Page returns the exceptions of the actions from an index on, and where to go on.
// It stops once it has limit rows, but never within the rows of one action.
func (p *Report) Page(r *Reader, from uint64, limit int) (rows []Row, next uint64) {
	r.doubts = p.doubts
	p.Reader, p.period = r, r.period(p.scope, 0)
	if from == 0 {
		p.reached = 0
		p.earlierRevocations()
	}
	s := p.fallenDue(from, limit)
	if s.next >= s.end {
		for s = p.candidates(p.scope.Run, from); s.advance(scanBudget) && len(p.rows) < limit; s.next++ {
			p.reached = s.next
			if n := r.Node(s.next); p.inScope(n) {
				p.examine(n)
			}
		}
	}
	rows, next = p.rows, s.resume()
	p.Reader, p.period, p.rows = nil, nil, nil
	return rows, next
}

// fallenDue lists the tasks from before the period that were overdue in it and still are,
// which no action in the period would lead to. It returns how far it got.
func (p *Report) fallenDue(from uint64, limit int) *search {
	s := p.candidates(p.scope.Run, 0)
	s.next, s.end = from, p.period.next
	for s.marked(dag.Open.Marks()); s.advance(scanBudget) && len(p.rows) < limit; s.next++ {
		p.reached = s.next
		if n := p.Node(s.next); n.IsTask() && p.hasFallenDue(n) {
			p.overdue(n, p.state(n))
		}
	}
	return s
}

// hasFallenDue reports whether a task is one that [Report.fallenDue] lists if it is overdue.
func (p *Report) hasFallenDue(task dag.Node) bool {
	wasDue := p.scope.To.IsZero() || task.Deadline.Before(p.scope.To)
	return task.Index < p.period.next && wasDue && p.concerns(task)
}

// revocations are filed under no agent, so the report of one looks at them all.
var revocations = []dag.Topic{
	dag.OfStatement(schema.PassportRevoke), dag.OfStatement(schema.RecordRevoke), dag.OfStatement(schema.StampRevoke),
}

// earlierRevocations lists the revocations for cause that stand against the scope's agent, and that its run or its
// period leaves out.
func (p *Report) earlierRevocations() {
	if p.scope.Agent == "" {
		return
	}
	all := dag.NewCursor(p, revocations...)
	for index := all.Seek(0); index < p.period.end; index = all.Seek(index + 1) {
		n := p.Node(index)
		if dag.IsRevocationForCause(n) && !p.inScope(n) && dag.HolderOf(p, p.Node(n.Subject)) == p.scope.Agent {
			p.revokedForCause(n)
		}
	}
}

// candidates returns a search that holds all that is both in scope and in a run.
func (p *Report) candidates(run string, from uint64) *search {
	s := &search{reader: p.Reader, next: max(from, p.period.next), end: p.period.end}
	if run != "" {
		s.within(dag.InRun(run))
	}
	if agent := p.scope.Agent; agent != "" {
		s.within(slices.Concat(topicsOf(agent), revocations, []dag.Topic{dag.PerformedBy(schema.Offer)})...)
	}
	return s
}

func (p *Report) inScope(n dag.Node) bool {
	return p.period.next <= n.Index && n.Index < p.period.end && p.concerns(n)
}

// concerns is inScope whatever the time. It counts as an agent's its own actions, the
// tasks that it owes or is owed, the bindings of its name, and the reports and revocations against it.
func (p *Report) concerns(n dag.Node) bool {
	agent := p.scope.Agent
	switch {
	case p.scope.Run != "" && n.Run != p.scope.Run:
		return p.isPartFromOutside(n)
	case agent == "" || agent == n.Agent:
		return true
	case n.Statement == schema.KeyBind || n.Statement == schema.AgentReport:
		return agent == n.Party
	case dag.IsRevocationForCause(n):
		return agent == dag.HolderOf(p, p.Node(n.Subject))
	}
	return n.IsTask() && (agent == dag.OrdererOf(n) || agent == dag.PerformerOf(p, n))
}

// isOfOneRun reports whether the scope is a run, and nothing narrows that.
func (p *Report) isOfOneRun() bool {
	return p.scope.Run != "" && p.scope.Agent == "" && p.scope.From.IsZero() && p.scope.To.IsZero()
}

// isPartFromOutside reports whether n is not in the run that the report is of, but is a part of a delegation that is.
func (p *Report) isPartFromOutside(n dag.Node) bool {
	if n.Run == p.scope.Run || !p.isOfOneRun() {
		return false
	}
	for n.Depth > 1 && n.Run != p.scope.Run {
		n = p.Node(n.Subject)
	}
	return n.Run == p.scope.Run
}

// HasAgentInRun reports whether anything in the scope's run concerns its agent, at any time.
func (p *Report) HasAgentInRun(r *Reader) bool {
	p.Reader, p.period = r, r.period(api.Filter{}, 0)
	for s := p.candidates(p.scope.Run, 0); s.advance(math.MaxInt); s.next++ {
		if p.concerns(r.Node(s.next)) {
			return true
		}
	}
	return false
}

// isListedHere reports whether the action that is being examined is the first of those involved to be in scope. An
// exception can involve several actions, each of which leads to it, and this lists it once. An absent one has no ID.
func (p *Report) isListedHere(involved ...dag.Node) bool {
	for _, n := range involved {
		if n.ID != "" && p.inScope(n) {
			return n.Index == p.at.Index
		}
	}
	return false
}

func (p *Report) wants(kind api.ExceptionKind) bool { return p.kind == "" || p.kind == kind }

// add lists a row, if its kind is wanted.
func (p *Report) add(row Row) {
	if p.wants(row.Kind) {
		row.At = p.reached
		p.rows = append(p.rows, row)
	}
}

// row returns an exception of n.
func (p *Report) row(kind api.ExceptionKind, n dag.Node, status dag.Status, detail string, cites ...string) Row {
	return Row{
		Exception: api.Exception{
			Kind: kind, ActionID: n.ID, Index: n.Index, Agent: n.Agent, RunID: n.Run, Status: status, Cites: cites, Detail: detail,
		},
		Subject: p.subject(n),
	}
}

func (r *Reader) subject(n dag.Node) Subject {
	subject := Subject{ID: n.ID, Index: n.Index}
	if n.IsTask() {
		ending, _ := dag.EndingOf(r, n.Index)
		subject.Pair = ending.Index
	} else if actsOnTask(n) {
		subject.Pair = n.Subject
	}
	return subject
}

// actsOnTask reports whether n ends or reviews the task that is its subject.
func actsOnTask(n dag.Node) bool {
	return n.Type == schema.Fulfill || n.Statement == schema.TaskClose || n.Statement == schema.TaskReview
}

// find returns the action with an id that a state names. For "" it returns a node with no ID.
func (r *Reader) find(id string) dag.Node {
	if id == "" {
		return dag.Node{}
	}
	n, _ := dag.Find(r, id)
	return n
}
