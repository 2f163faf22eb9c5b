package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/schema"
)

// These are how many rows, and how many retries of one row, have their entries read together.
const (
	rowsAtOnce    = 128
	retriesAtOnce = 8
)

// A rowDescriber gives the rows of a report their words.
type rowDescriber struct {
	// shown reads what the caller may see. compared always reads content, to tell whether a failure was recovered, so
	// that the verdict does not depend on the token.
	shown, compared *wordReader
}

func newRowDescriber(l *Ledger, noContent bool) rowDescriber {
	return rowDescriber{shown: &wordReader{ledger: l, noContent: noContent}, compared: &wordReader{ledger: l}}
}

func (d rowDescriber) bytesRead() int { return d.shown.bytesRead + d.compared.bytesRead }

func (d rowDescriber) err() error { return cmp.Or(d.shown.err, d.compared.err) }

// readAhead forgets what it has read, and reads the entries that the next rows show.
func (d rowDescriber) readAhead(rows []query.Row) {
	d.shown.forget()
	d.compared.forget()
	var subjects []query.Subject
	for _, row := range rows {
		subjects = append(subjects, row.Subject, row.Doubted, query.Subject{Index: row.Complaint})
	}
	d.shown.read(subjects...)
}

func (d rowDescriber) describe(row query.Row) api.Exception {
	e := row.Exception
	e.Gist, e.Error = d.gist(row.Subject), d.shown.of(row.Complaint).Error
	if row.Complaint == row.Subject.Index {
		e.Text = "" // it would say the same as the error
	}
	if e.Cause != nil {
		e.Cause.Gist = d.gist(row.Doubted)
	}
	e.RecoveredBy = d.recovery(row.Subject, row.Retries.Declared, query.Task.IsSameWork)
	if e.RecoveredBy == "" {
		e.RecoveredBy = d.recovery(row.Subject, row.Retries.Later, query.Task.IsSameCall)
	}
	if e.RecoveredBy != "" {
		e.Detail += ", and recovered by a later try"
	}
	return e
}

func (d rowDescriber) gist(s query.Subject) api.Gist {
	own, pair := d.shown.of(s.Index), d.shown.of(s.Pair)
	return api.Gist{Tool: cmp.Or(own.SignedTool, own.Tool, pair.SignedTool, pair.Tool), Text: own.Text}
}

// recovery returns the id of the first of some tries that is like a failed task, or "".
func (d rowDescriber) recovery(failed query.Subject, tries []query.Subject, alike func(a, b query.Task) bool) string {
	task := func(s query.Subject) query.Task {
		return query.Task{Order: d.compared.of(s.Index), Ending: d.compared.of(s.Pair)}
	}
	for retries := range slices.Chunk(tries, retriesAtOnce) {
		d.compared.read(append([]query.Subject{failed}, retries...)...)
		for _, retry := range retries {
			if alike(task(failed), task(retry)) {
				return retry.ID
			}
		}
	}
	return ""
}

// A wordReader reads entries and their content, and keeps only their words.
type wordReader struct {
	ledger    *Ledger
	noContent bool
	words     map[uint64]query.Words
	bytesRead int
	// err is the first failure to read. The words are of no use after one.
	err error
}

func (w *wordReader) forget() {
	w.words = map[uint64]query.Words{0: {}} // in a row, 0 stands for no entry
}

// of returns the words of an entry. One that could not be read together with others is read alone.
func (w *wordReader) of(index uint64) query.Words {
	w.read(query.Subject{Index: index})
	return w.words[index]
}

// read reads the entries of some subjects together, as far as their content fits in memory.
func (w *wordReader) read(subjects ...query.Subject) {
	var indexes []uint64
	for _, s := range subjects {
		for _, index := range [...]uint64{s.Index, s.Pair} {
			if _, known := w.words[index]; !known {
				indexes = append(indexes, index)
			}
		}
	}
	if indexes != nil && w.err == nil {
		slices.Sort(indexes)
		w.err = w.readEntries(slices.Compact(indexes))
	}
}

func (w *wordReader) readEntries(indexes []uint64) error {
	pieces, err := w.readContent(indexes)
	if errors.Is(err, content.ErrDamaged) && len(indexes) > 1 {
		return nil // each will be read alone
	}
	if errors.Is(err, content.ErrDamaged) { // a row can do without its text
		pieces, err = make([]holding, 1), nil
	}
	if err != nil {
		return err
	}
	entries, err := w.ledger.store.ReadEntries(indexes)
	if err != nil {
		return err
	}
	for i, index := range indexes {
		entry, err := schema.ParseEntry(entries[i])
		if err != nil {
			return err
		}
		w.bytesRead += len(entries[i])
		if hadNoRoom := pieces[i].Stored && pieces[i].Content == nil; !hadNoRoom {
			w.words[index] = query.WordsOf(entry.Action, pieces[i].Content)
		}
	}
	return nil
}

func (w *wordReader) readContent(indexes []uint64) ([]holding, error) {
	if w.noContent || w.ledger.historyHold() != nil {
		return make([]holding, len(indexes)), nil
	}
	room := schema.MaxContentSize
	pieces, err := w.ledger.readContent(indexes, &room)
	w.bytesRead += schema.MaxContentSize - room
	return pieces, err
}
