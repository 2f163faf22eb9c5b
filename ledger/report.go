package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// reportContentBudget is how many bytes of content a page of the report reads before it ends early.
	reportContentBudget = 4 * schema.MaxContentSize
	// rowsAtOnce is how many rows have their entries read together.
	rowsAtOnce = 128
)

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
		if err := checkScope(h, q.Filter); err != nil {
			return err
		}
		if r.Cursor == "" && r.size == r.newest.Size && l.mayHideEntries(r.size) {
			exceptions = append(exceptions, onHold(h.Node(r.size-1)))
		}
		rows, next = report.Page(h, r.from, r.Limit)
		return nil
	})
	if err != nil {
		return api.Paged[api.Exception]{}, err
	}
	words := rowReader{reading: &r}
	for i, row := range rows {
		if words.bytesRead > reportContentBudget && row.At != rows[i-1].At {
			next = row.At
			break
		}
		if i%rowsAtOnce == 0 {
			words.readAhead(rows[i:min(i+rowsAtOnce, len(rows))])
		}
		exceptions = append(exceptions, words.describe(row))
	}
	if words.err != nil {
		return api.Paged[api.Exception]{}, words.err
	}
	page := pageOf(&r, exceptions, next)
	r.pause(page.NextCursor, report)
	return page, nil
}

// checkScope keeps a gate that was given a misspelt name from passing for lack of exceptions.
func checkScope(h *query.Reader, scope api.Filter) error {
	if scope.Run != "" && len(h.Filed(dag.InRun(scope.Run), 0)) == 0 {
		return errNoRun(scope.Run)
	}
	if scope.Agent != "" && !h.Knows(scope.Agent) {
		return problem.New(problem.NotFound, "the log does not know the agent %s", scope.Agent)
	}
	return nil
}

// mayHideEntries reports whether the true log may have entries beyond a size that this ledger shows as its newest. One
// that has only lost a key has them all, but may have no checkpoint for its last few.
func (l *Ledger) mayHideEntries(size uint64) bool {
	return l.historyHold() != nil || l.keyHold != nil && l.Size() > size
}

// onHold keeps a gate from passing on a copy that may lack the very entries that would fail it.
func onHold(last dag.Node) api.Exception {
	return api.Exception{
		Kind: api.LedgerOnHold, ActionID: last.ID, Index: last.Index, Agent: last.Agent,
		Detail: "the ledger is on hold, and may lack entries that were logged after this one",
	}
}

// A rowReader gives the rows of a report their words, from the entries and their content. It reads content for any
// caller to tell whether a failure was recovered, so that the verdict does not depend on the token.
type rowReader struct {
	*reading
	words     map[uint64]query.Words
	bytesRead int
	// err is the first failure to read. The words are of no use after one.
	err error
}

// readAhead reads together the entries that some rows need, as far as their content fits in memory.
func (w *rowReader) readAhead(rows []query.Row) {
	w.words = map[uint64]query.Words{0: {}} // in a row, 0 stands for no entry
	withContent := map[uint64]bool{}
	for _, row := range rows {
		needsContent := !w.NoContent || len(row.Retries) > 0
		for _, s := range append([]query.Subject{row.Subject, row.Doubted, {Index: row.Complaint}}, row.Retries...) {
			withContent[s.Index] = withContent[s.Index] || needsContent
			withContent[s.Pair] = withContent[s.Pair] || needsContent
		}
	}
	delete(withContent, 0)
	w.read(withContent)
}

// read reads entries, and the content of those that map to true. It leaves out an entry whose content has no room.
func (w *rowReader) read(withContent map[uint64]bool) {
	indexes := slices.Sorted(maps.Keys(withContent))
	entries, err := w.store.ReadEntries(indexes)
	if err != nil {
		w.err = cmp.Or(w.err, err)
		return
	}
	contents, tooLarge := w.readContents(slices.DeleteFunc(slices.Clone(indexes), func(i uint64) bool { return !withContent[i] }))
	for i, index := range indexes {
		entry, err := schema.ParseEntry(entries[i])
		if err != nil {
			w.err = cmp.Or(w.err, err)
		} else if !tooLarge[index] {
			w.words[index] = query.WordsOf(entry.Action, contents[index])
		}
	}
}

func (w *rowReader) readContents(indexes []uint64) (contents map[uint64]*schema.Content, tooLarge map[uint64]bool) {
	if len(indexes) == 0 || w.historyHold() != nil {
		return nil, nil
	}
	room := schema.MaxContentSize
	found, err := w.readContent(indexes, &room)
	w.bytesRead += schema.MaxContentSize - room
	w.err = cmp.Or(w.err, err)
	contents, tooLarge = map[uint64]*schema.Content{}, map[uint64]bool{}
	for i, piece := range found {
		contents[indexes[i]], tooLarge[indexes[i]] = piece.Content, piece.Stored && piece.Content == nil
	}
	return contents, tooLarge
}

// of returns the words of an entry. One that readAhead had no room for is read alone.
func (w *rowReader) of(index uint64) query.Words {
	if _, read := w.words[index]; !read && w.err == nil {
		w.read(map[uint64]bool{index: true})
	}
	return w.words[index]
}

func (w *rowReader) describe(row query.Row) api.Exception {
	e := row.Exception
	e.Gist = w.gist(row.Subject)
	if e.Cause != nil {
		e.Cause.Gist = w.gist(row.Doubted)
	}
	if row.Complaint == row.Subject.Index {
		e.Text = "" // it would say the same as the error
	}
	if !w.NoContent {
		e.Error = w.of(row.Complaint).Error
	}
	for _, retry := range row.Retries {
		if w.task(row.Subject).IsSameWork(w.task(retry)) {
			e.RecoveredBy, e.Detail = retry.ID, e.Detail+", and recovered by a later try"
			break
		}
	}
	return e
}

func (w *rowReader) task(s query.Subject) query.Task {
	return query.Task{Order: w.of(s.Index), Ending: w.of(s.Pair)}
}

func (w *rowReader) gist(s query.Subject) api.Gist {
	own, pair := w.of(s.Index), w.of(s.Pair)
	if w.NoContent {
		return api.Gist{Tool: cmp.Or(own.SignedTool, pair.SignedTool)}
	}
	return api.Gist{Tool: cmp.Or(own.SignedTool, own.Tool, pair.SignedTool, pair.Tool), Text: own.Text}
}
