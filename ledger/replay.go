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
	if err := l.checkReaches(size, watermark, indexFile, "if the log is the right one and has lost nothing, delete the index"); errors.Is(err, ErrLost) {
		return errors.New(err.Error()) // it is not for a repair to settle
	} else if err != nil {
		return err
	}
	if size-watermark.Size > replayStep {
		l.logger.Info("indexing the log", "from", watermark.Size, "to", size)
	}
	tree, err := merkle.LoadTree(l.store, watermark.Size)
	if err != nil {
		return err
	}
	return l.catchUp(tree, l.tree.Head())
}

// errDiverges means that what the store has does not lead from one head to another.
var errDiverges = fmt.Errorf("the log is %w: its entries do not lead to its head", ErrDamaged)

// readNext extends a tree by some of the stored entries, if they lead to a head.
func (l *Ledger) readNext(tree *merkle.Tree, head merkle.Head) (entries [][]byte, hashes [][]merkle.Hash, err error) {
	if entries, err = l.store.ReadEntries(indexRange(tree.Size(), min(tree.Size()+replayStep, head.Size))); err != nil {
		return nil, nil, err
	}
	var proof []merkle.Hash
	if hashes = extend(tree, entries); tree.Size() < head.Size {
		proof, err = merkle.ProveConsistency(l.store, tree.Size(), head.Size)
	}
	if err == nil && merkle.CheckConsistency(tree.Head(), head, proof) != nil {
		err = errDiverges
	}
	return entries, hashes, err
}

// catchUp brings the index, and the tree of what that holds, up to a head of the store's.
func (l *Ledger) catchUp(tree *merkle.Tree, head merkle.Head) error {
	for tree.Size() < head.Size {
		next := tree.Clone()
		entries, _, err := l.readNext(next, head)
		if err == nil {
			err = l.replay(tree.Size(), entries)
		}
		if err != nil {
			return err
		}
		*tree = *next
		if err := l.index.Committed(tree.Head()); err != nil {
			return err
		}
	}
	if tree.Head() != head {
		return errDiverges
	}
	return nil
}

// replay adds entries of the ledger's own log to the index, all or none. They pass through
// the same rules as at first, but for their signatures.
func (l *Ledger) replay(start uint64, raw [][]byte) error {
	entries, errs := make([]schema.Entry, len(raw)), make([]error, len(raw))
	parallel.For(len(raw), func(i int) { entries[i], errs[i] = schema.ParseEntry(raw[i]) })
	var r round
	err := l.index.Read(start, func(v *index.View) error {
		for i, entry := range entries {
			if version := l.charter.RulesAfter(v); version > dag.RulesVersion {
				return errNewerRules(version)
			}
			var record *dag.Record
			if errs[i] == nil {
				record, errs[i] = l.charter.Judge(v, &dag.Candidate{Signed: entry.Action, Trusted: true}, entry.ReceivedAt)
			}
			if errs[i] != nil {
				return fmt.Errorf("entry %d of %s cannot be replayed: %w", v.Size(), l.logName(), errs[i])
			}
			r.add(v, record, entry.Action)
		}
		r.mark(v, 0)
		return nil
	})
	if err != nil {
		l.index.Remove(r.records)
		return err
	}
	l.index.Mark(r.records, r.markings)
	return nil
}

// Read calls use with the history below size, which is at most that of the newest
// checkpoint. Use must not wait for anything.
func (l *Ledger) Read(size uint64, use func(dag.History) error) error {
	return l.index.Read(size, func(v *index.View) error { return use(v) })
}
