package ledger

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/merkle"
)

// This file is how a ledger without its log key finds a checkpoint to serve. It shows the log as
// far as the largest checkpoint that the key once signed, and keeps any later entries back.

var errNoCheckpoint = errors.New(logKeyFile + " is lost, and no checkpoint that it signed was kept, " +
	"so no entry can be proved. Put the key back, or give `poccd check --checkpoint` the newest checkpoint or " +
	"proof that any client, monitor or export has. `poccd check --unproved` saves the entries without a proof")

// Size returns the number of entries in the log. Only without the log key can that be more than
// the newest checkpoint covers.
func (l *Ledger) Size() uint64 { return l.size.Load() }

// ownCheckpoint returns the checkpoint in the folder's [signatureFile], or the zero value if there is no sound one.
func (l *Ledger) ownCheckpoint() (merkle.Checkpoint, error) {
	record, err := shelf.ReadOptional(shelf.Dir(l.folder.dir), signatureFile)
	c, unsound := l.own.Open(unpackCheckpoint(l.charter.Origin, record))
	if unsound != nil {
		return merkle.Checkpoint{}, err
	}
	return c, nil
}

// keptNotes returns, unverified, the checkpoint from each place where one may have been kept.
func (l *Ledger) keptNotes() ([]string, error) {
	own, ownErr := l.ownCheckpoint()
	witnessed, witnessedErr := shelf.ReadOptional(l.files, shelf.Witnessed)
	notes := []string{own.Note, string(witnessed), cmp.Or(l.held.Load(), &Hold{}).Checkpoint}
	if err := cmp.Or(ownErr, witnessedErr); err != nil || l.node == nil {
		return notes, err
	}
	record, err := l.node.db.Signature()
	return append(notes, unpackCheckpoint(l.charter.Origin, record)), err
}

// publishKept publishes the largest checkpoint that was kept and that the log has. With none, it
// publishes the empty tree, unsigned. The caller holds writing.
func (l *Ledger) publishKept() error {
	l.size.Store(l.tree.Size())
	if l.published.Load() == nil {
		l.publish(merkle.Checkpoint{Origin: l.charter.Origin, Head: merkle.NewTree().Head()}, time.Time{})
	}
	notes, err := l.keptNotes()
	if err != nil {
		return err
	}
	for _, note := range notes {
		kept, unsound := l.own.Open(note)
		if unsound != nil {
			continue
		}
		had, err := l.Had(kept.Head)
		if had {
			err = l.publishIfNewer(kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// publishIfNewer takes a checkpoint that the log has. The caller holds writing.
func (l *Ledger) publishIfNewer(c merkle.Checkpoint) error {
	if c.Size <= l.Checkpoint().Size {
		return nil
	}
	bare, err := l.own.Open(c.Bare()) // cosignatures are for the collector to vouch for
	if err != nil {
		return err
	}
	var lastReceived time.Time
	err = l.Read(c.Size, func(h dag.History) error {
		lastReceived = h.Node(c.Size - 1).ReceivedAt
		return nil
	})
	if err != nil {
		return err
	}
	if err := l.folder.signature.write(bare); err != nil {
		return err
	}
	l.publish(bare, lastReceived)
	return nil
}

// checkProvable refuses to serve a log of which nothing can be proved, and warns if a part cannot be.
func (l *Ledger) checkProvable() error {
	provable := l.Checkpoint().Size
	if provable == 0 {
		return errNoCheckpoint
	}
	if provable < l.Size() {
		l.logger.Warn("the last entries are not served, since no kept checkpoint covers them; see `poccd check --help`",
			"provable", provable, "entries", l.Size())
	}
	return nil
}

// WriteUnproved writes the entries that no checkpoint covers, one to a line.
func (l *Ledger) WriteUnproved(to io.Writer) error {
	lines := bufio.NewWriter(to)
	for start, end := l.Checkpoint().Size, l.Size(); start < end; start += replayStep {
		entries, err := l.store.ReadEntries(indexRange(start, min(start+replayStep, end)))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			_, _ = fmt.Fprintf(lines, "%s\n", entry) // Flush reports the error
		}
	}
	return lines.Flush()
}
