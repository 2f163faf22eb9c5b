package ledger

import (
	"errors"
	"fmt"
	"os"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// replayStep is how many entries are read and parsed at a time.
const replayStep = 2048

// openIndex brings the index up to the end of the log, from nothing if its file
// is lost or damaged.
func (l *Ledger) openIndex(foldAfter int) error {
	path := l.folder.path(indexFile)
	x, watermark, err := index.Open(path, foldAfter, l.logger)
	if errors.Is(err, boltfile.ErrDamaged) {
		l.logger.Warn("rebuilding the index from the log", "cause", err)
		if err = os.Remove(path); err == nil {
			x, watermark, err = index.Open(path, foldAfter, l.logger)
		}
	}
	if err != nil {
		return err
	}
	l.index = x
	// An index is folded only after the log's commit. If it knows more than the
	// log, it is evidence of loss, and is not to be thrown away unasked.
	size := l.tree.Size()
	if err := l.checkReaches(size, watermark, indexFile, "if the log is the right one and has lost nothing, delete the index"); err != nil {
		return err
	}
	if size-watermark.Size > replayStep {
		l.logger.Info("indexing the log", "from", watermark.Size, "to", size)
	}
	for start := watermark.Size; start < size; start += replayStep {
		if err := l.replay(start, min(start+replayStep, size)); err != nil {
			return err
		}
	}
	return nil
}

// replay adds entries of the ledger's own log to the index. They pass through
// the same rules as at first, but for their signatures.
func (l *Ledger) replay(start, end uint64) error {
	raw, err := l.store.ReadEntries(indexRange(start, end))
	if err != nil {
		return err
	}
	entries, errs := make([]schema.Entry, len(raw)), make([]error, len(raw))
	parallel.For(len(raw), func(i int) { entries[i], errs[i] = schema.ParseEntry(raw[i]) })
	var r round
	err = l.index.Read(start, func(v *index.View) error {
		for i, entry := range entries {
			if version := l.charter.RulesAfter(v); version > dag.RulesVersion {
				return errNewerRules(version)
			}
			var record *dag.Record
			if errs[i] == nil {
				record, errs[i] = l.charter.Judge(v, &dag.Candidate{Signed: entry.Action, Trusted: true}, entry.ReceivedAt)
			}
			if errs[i] != nil {
				return fmt.Errorf("entry %d of %s cannot be replayed: %w", v.Size(), l.folder.path(logFile), errs[i])
			}
			r.add(v, record, entry.Action)
		}
		r.mark(v, 0)
		return nil
	})
	if err != nil {
		return err
	}
	l.index.Mark(r.records, r.markings)
	tree, err := merkle.LoadTree(l.store, end)
	if err != nil {
		return err
	}
	return l.index.Committed(tree.Head())
}

// Read calls use with the history below size, which is at most that of the newest
// checkpoint. Use must not wait for anything.
func (l *Ledger) Read(size uint64, use func(dag.History) error) error {
	return l.index.Read(size, func(v *index.View) error { return use(v) })
}
