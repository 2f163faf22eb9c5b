package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/merkle"
)

// A Fault is evidence that the log, or this copy of it, is wrong. Any other error
// means that the audit could not tell.
type Fault struct {
	// Entry is the first entry at fault, if the fault lies in one.
	Entry *uint64
	// ActionID is that entry's id, if it could be read.
	ActionID string
	// Err says why. For a broken rule it is a *problem.Error.
	Err error
	// Evidence, if there is any, is a file that the log's key vouches for: a [merkle.Fork],
	// the proof of the entry, or a checkpoint that the log does not reach.
	Evidence []byte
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

// ErrForked matches a [*Fault] whose evidence is a [merkle.Fork].
var ErrForked = errors.New("the log has signed two histories")

// A sighting is a checkpoint of the log from another source, which the log must extend.
type sighting struct {
	merkle.Checkpoint
	// source continues "the log does not extend".
	source string
}

func (s sighting) cutShort(size uint64) *Fault {
	fault := faultf("the log was cut short: it has %d entries, but %s is signed for %d", size, s.source, s.Size)
	fault.Evidence = []byte(s.Note)
	return fault
}

func (s sighting) forked(fork *merkle.Fork) *Fault {
	fault := faultf("%w: the one that it shows was rewritten, and does not extend %s, of %d entries with the root %s", ErrForked, s.source, s.Size, s.Root)
	fault.Evidence = fork.Marshal()
	return fault
}

// extendedBy checks a checkpoint that is no smaller, with its tiles from a [markedSource].
func (s sighting) extendedBy(tiles merkle.Tiles, newer merkle.Checkpoint) error {
	switch fork, err := merkle.Compare(tiles, s.Checkpoint, newer); {
	case fork != nil:
		return s.forked(fork)
	case err == nil || errors.Is(err, ErrUnreachable) || isFault(err):
		return err
	default:
		return &Fault{Err: err}
	}
}

// Tiles reads the hashes of a checkpoint's tree.
func Tiles(ctx context.Context, source Source, c merkle.Checkpoint) merkle.Tiles {
	return merkle.Tiles{Size: c.Size, Fetch: func(tile merkle.Tile) ([][]byte, error) { return FetchTile(ctx, source, tile) }}
}

// proveEntry returns the proof file of an entry, or nil if the log has not signed for
// the entry as the source has it.
func proveEntry(ctx context.Context, source Source, c merkle.Checkpoint, index uint64) []byte {
	tile := merkle.TileAt(c.Size, merkle.EntryLevel, index/merkle.TileWidth)
	entries, err := FetchTile(ctx, source, tile)
	if err != nil {
		return nil
	}
	entry := entries[index-tile.First()]
	hashes, err := merkle.ProveInclusion(Tiles(ctx, source, c), c.Size, index)
	if err != nil || merkle.CheckInclusion(c.Head, index, merkle.LeafHash(entry), hashes[0]) != nil {
		return nil
	}
	return merkle.ProofFile{Entry: entry, Index: index, Hashes: hashes[0], Checkpoint: c.Note}.Marshal()
}
