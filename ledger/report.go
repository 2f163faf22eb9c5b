package ledger

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// reportByteBudget is how many bytes of entries and content a page of the report reads before it ends early.
const reportByteBudget = 4 * schema.MaxContentSize

// Report returns a page of the exceptions in a run, of an agent or in a period.
func (l *Ledger) Report(q api.Query) (api.Paged[api.Exception], error) {
	r, err := l.begin("report", q)
	if err != nil {
		return api.Paged[api.Exception]{}, err
	}
	report := resumed(&r, func() *query.Report { return query.NewReport(r.Query) })
	var rows []query.Row
	var next uint64
	exceptions := []api.Exception{}
	err = r.ask(func(h *query.Reader) error {
		if err := r.checkScope(h, report); err != nil {
			return err
		}
		if r.Cursor == "" && r.size == r.newest.Size && l.MayHideEntries(r.size) {
			exceptions = append(exceptions, onHold(h.Node(r.size-1)))
		}
		rows, next = report.Page(h, r.from, r.Limit)
		return nil
	})
	if err != nil {
		return api.Paged[api.Exception]{}, err
	}
	words := newRowDescriber(l, r.NoContent)
	for i, row := range rows {
		if words.bytesRead() > reportByteBudget && row.At != rows[i-1].At {
			next = row.At
			break
		}
		if i%rowsAtOnce == 0 {
			words.readAhead(rows[i:min(i+rowsAtOnce, len(rows))])
		}
		exceptions = append(exceptions, words.describe(row))
	}
	if err := words.err(); err != nil {
		return api.Paged[api.Exception]{}, err
	}
	page := pageOf(&r, exceptions, next)
	r.pause(page.NextCursor, report)
	return page, nil
}

// checkScope keeps a gate that was given a misspelt name or date from passing for lack of exceptions.
func (r *reading) checkScope(h *query.Reader, report *query.Report) error {
	switch {
	case r.Cursor != "": // the first page has checked
		return nil
	case r.From.After(r.time.Add(r.charter.MaxSkew)):
		return problem.BadParameter("from", "is later than the moment that the report is of, so nothing could match")
	case !r.To.IsZero() && !r.To.After(h.Node(0).ReceivedAt):
		return problem.BadParameter("to", "is before the ledger began, so nothing could match")
	case r.Run != "" && len(h.Filed(dag.InRun(r.Run), 0)) == 0:
		return errNoRun(r.Run)
	case r.Query.Agent != "" && !h.Knows(r.Query.Agent):
		return problem.New(problem.NotFound, "the log does not know the agent %s", r.Query.Agent)
	case r.Query.Agent != "" && r.Run != "" && !report.HasAgentInRun(h):
		return problem.New(problem.NotFound, "%s has no part in the run %.300q", r.Query.Agent, r.Run)
	}
	return nil
}

// MayHideEntries reports whether the true log may have entries beyond a size that this ledger shows as its newest. One
// that has only lost a key has them all, but may have no checkpoint for its last few.
func (l *Ledger) MayHideEntries(size uint64) bool {
	return l.historyHold() != nil || l.keyHold != nil && l.Size() > size
}

// onHold keeps a gate from passing on a copy that may lack the very entries that would fail it.
func onHold(last dag.Node) api.Exception {
	return api.Exception{
		Kind: api.LedgerOnHold, ActionID: last.ID, Index: last.Index, Agent: last.Agent,
		Detail: "the ledger is on hold, and may lack entries that were logged after this one",
	}
}
