// Package audit replays a whole log, and trusts nothing but a policy.
//
// It reads only the checkpoint and the tiles, once and in order. It recomputes
// every hash, checks every signature with [crypto/ed25519], and passes every
// entry through the rules that the server ran.
package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// Options adjust [Run].
type Options struct {
	// Since is a checkpoint of this log that was seen earlier, which the log must
	// extend. Without it or a witness, a log that was cut short or rewritten by
	// its own operator passes.
	Since string
	// Progress, if set, is told how many entries of all have been checked.
	Progress func(done, all uint64)
}

// A Report says what an audit has shown.
type Report struct {
	Checkpoint merkle.Checkpoint
	Charter    dag.Charter
	// Since is the size of the earlier checkpoint that the log extends, or 0.
	Since uint64
	// Actions counts the entries by type.
	Actions map[schema.Type]uint64
	// Retired says that the last entry retires the ledger.
	Retired bool
}

// A Fault is evidence that the log, or this copy of it, is wrong. Any other error
// means that the audit could not tell.
type Fault struct {
	// Entry is the first entry at fault, if the fault lies in one.
	Entry *uint64
	// ActionID is that entry's id, if it could be read.
	ActionID string
	// Err says why. For a broken rule it is a *problem.Error.
	Err error
}

func faultf(format string, args ...any) *Fault { return &Fault{Err: fmt.Errorf(format, args...)} }

func (f *Fault) Error() string {
	switch {
	case f.Entry == nil:
		return f.Err.Error()
	case f.ActionID == "":
		return fmt.Sprintf("entry %d: %v", *f.Entry, f.Err)
	}
	return fmt.Sprintf("entry %d (%q): %v", *f.Entry, f.ActionID, f.Err)
}

func (f *Fault) Unwrap() error { return f.Err }

// ErrNewerRules means that all hashes hold, but that from some entry on the log
// follows rules which this release does not know.
var ErrNewerRules = errors.New("the log uses newer rules than this release knows")

// Run audits the log in source. If the log is at fault, the error is a [*Fault].
func Run(ctx context.Context, source Source, policy *merkle.Policy, options Options) (Report, error) {
	checkpoint, since, err := openHeads(ctx, source, policy, options.Since)
	if err != nil {
		return Report{}, err
	}
	tree, rules := newTreeCheck(source, checkpoint.Size), newReplay(checkpoint)
	for b := range bundles(ctx, source, checkpoint, &rules.names) {
		for i, entry := range b.entries {
			if err := checkEntry(ctx, tree, rules, entry, b.hashes[i]); err != nil {
				return Report{}, err
			}
			if tree.Size() == since.Size && tree.Head() != since {
				return Report{}, faultf("the log was rewritten: its first %d entries have the root %s, but the saved checkpoint has %s", since.Size, tree.Head().Root, since.Root)
			}
		}
		if b.err != nil {
			return Report{}, b.err
		}
		if options.Progress != nil {
			options.Progress(tree.Size(), checkpoint.Size)
		}
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	if head := tree.Head(); head != checkpoint.Head {
		return Report{}, faultf("the entries have the root %s, but the checkpoint has %s: one from entry %d on was altered, or an earlier one with every tile above it",
			head.Root, checkpoint.Root, (head.Size-1)/merkle.TileWidth*merkle.TileWidth)
	}
	report, err := rules.finish()
	report.Since = since.Size
	return report, err
}

// openHeads returns the log's checkpoint, and the head that was saved earlier.
func openHeads(ctx context.Context, source Source, policy *merkle.Policy, saved string) (checkpoint merkle.Checkpoint, since merkle.Head, err error) {
	file, err := source.Fetch(ctx, merkle.CheckpointPath)
	if err != nil {
		return checkpoint, since, fmt.Errorf("reading the log's checkpoint: %w", err)
	}
	note, err := merkle.SavedCheckpoint(file)
	if err == nil {
		checkpoint, err = policy.Open(note)
	}
	switch {
	case err != nil:
		return checkpoint, since, &Fault{Err: err}
	case checkpoint.Size == 0:
		return checkpoint, since, faultf("the log is empty, but a ledger always holds its genesis")
	case saved == "":
		return checkpoint, since, nil
	}
	earlier, err := policy.WithoutQuorum().Open(saved)
	switch {
	case err != nil:
		err = faultf("the saved checkpoint: %w", err)
	case earlier.Origin != checkpoint.Origin:
		err = faultf("the saved checkpoint is of the log %q, not of %q", earlier.Origin, checkpoint.Origin)
	case earlier.Size == 0:
		err = faultf("the saved checkpoint is of an empty log, which no ledger signs")
	case earlier.Size > checkpoint.Size:
		err = faultf("the log was cut short: it has %d entries, but it once signed for %d", checkpoint.Size, earlier.Size)
	}
	return checkpoint, earlier.Head, err
}

// checkEntry checks the next entry against its hash in the tile, the rules, and
// the tiles above.
func checkEntry(ctx context.Context, tree *treeCheck, rules *replay, e *entry, tiled merkle.Hash) error {
	index := tree.Size()
	err := rules.judge(e)
	if e.leaf != tiled {
		tile := merkle.TileAt(tree.size, 0, index/merkle.TileWidth).Path()
		if err != nil {
			err = fmt.Errorf("it was altered, and no longer matches its hash in %s: %w", tile, err)
		} else {
			err = fmt.Errorf("it does not match its hash in %s: one of the two was altered", tile)
		}
	}
	if err != nil {
		return &Fault{Entry: &index, ActionID: e.id(), Err: err}
	}
	return tree.append(ctx, e.leaf)
}
