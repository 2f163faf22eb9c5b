package modeltest

import (
	"cmp"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// sample picks from all the log an entry that passes a test, if any does.
func (g *generator) sample(m *model, test func(*entry) bool) *entry {
	if passed := m.where(test); passed != nil && g.chance(85) {
		return oneOf(g, passed...)
	}
	return &m.log[g.IntN(len(m.log))]
}

func hasReferences(e *entry) bool { return len(e.references()) > 0 }
func hasSubject(e *entry) bool    { return e.subject() != "" }
func hasRun(e *entry) bool        { return e.RunID != "" }
func hasChanged(e *entry) bool {
	return e.revisedBy != "" || e.challenges > 0 || e.closedBy != "" || e.ParentID != ""
}

func (g *generator) bound(m *model) time.Time { return g.around(oneOf(g, m.log...).receivedAt) }

func (g *generator) pastRun(m *model) string { return cmp.Or(g.sample(m, hasRun).RunID, "absent") }

func (g *generator) pastAgent(m *model) string { return oneOf(g, g.agent(), oneOf(g, m.log...).Agent) }

// limit splits an answer of a given length into a few pages, and at times many.
func (g *generator) limit(length int) int {
	return min(1+length/20+g.IntN(1+length*2/3), api.MaxPageSize)
}

// some makes a few of the changes.
func (g *generator) some(changes ...func()) {
	for range oneOf(g, 1, 1, 1, 2, 2, 3) {
		oneOf(g, changes...)()
	}
}

// filter returns a filter with a few of its parameters set, which mostly finds something.
func (g *generator) filter(m *model) (f api.Filter) {
	reference := func() string {
		return oneOf(g, append([]string{"absent"}, g.sample(m, hasReferences).references()...)...)
	}
	for tries := oneOf(g, 1, 4); tries > 0 && (f == api.Filter{} || m.list(f) == nil); tries-- {
		f = api.Filter{}
		g.some(
			func() { f.Agent = g.pastAgent(m) },
			func() { f.Type = oneOf(g, schema.Types...) },
			func() { f.Statement = oneOf(g, schema.StatementTypes...) },
			func() { f.DependsOn = reference() },
			func() { f.About = cmp.Or(maybe(g, 70, g.sample(m, hasSubject).subject()), reference()) },
			func() { f.Chain = g.sample(m, isRevisable).ID },
			func() { f.Run = g.pastRun(m) },
			func() { f.Trace = g.trace() },
			func() { f.Hash = oneOf(g, g.hash(), g.entry(m).hash()) },
			func() { f.Status = oneOf(g, dag.Statuses...) },
			func() { f.Performer = g.pastAgent(m) },
			func() { f.Orderer = g.pastAgent(m) },
			func() { f.Accused = g.pastAgent(m) },
			func() { f.Unreviewed = true },
			func() { f.From = g.bound(m) },
			func() { f.To = g.bound(m) },
		)
	}
	return inOrder(f)
}

func inOrder(f api.Filter) api.Filter {
	if !f.To.IsZero() && f.To.Before(f.From) {
		f.From, f.To = f.To, f.From
	}
	return f
}

func (g *generator) period(m *model) api.Filter {
	return inOrder(api.Filter{From: maybe(g, 40, g.bound(m)), To: maybe(g, 40, g.bound(m))})
}

// scope returns what a report is to be of.
func (g *generator) scope(m *model) (q api.Query) {
	g.some(
		func() { q.Run = g.pastRun(m) },
		func() { q.Agent = g.pastAgent(m) },
		func() { q.From = g.bound(m) },
		func() { q.To = g.bound(m) },
		// Just after a task was ordered, so that it ends or falls due within the period.
		func() {
			q.From = g.sample(m, func(e *entry) bool { return e.Deadline != "" }).receivedAt.Add(time.Millisecond)
		},
		func() { q.Kind = oneOf(g, api.ExceptionKinds...) },
		func() {
			q.From = g.sample(m, func(e *entry) bool { return e.Type == schema.Fulfill && m.state(e, e.receivedAt).Late }).receivedAt
		},
	)
	q.Filter, q.Closers = inOrder(q.Filter), g.closers(m)
	return q
}

// closers returns a few agents and keys, or mostly none.
func (g *generator) closers(m *model) (closers []string) {
	for range oneOf(g, 0, 0, 1, 2) {
		closing := g.sample(m, isClosing)
		closers = append(closers, oneOf(g, closing.Agent, closing.signer))
	}
	return closers
}
