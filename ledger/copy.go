package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Fetch serves the checkpoint and the tiles, as an audit reads them.
func (l *Ledger) Fetch(_ context.Context, path string) ([]byte, error) {
	if tile, ok := merkle.ParseTilePath(path); ok {
		return l.ReadTile(tile)
	}
	if name, _, _ := strings.Cut(path, "?"); name != merkle.CheckpointPath {
		return nil, problem.New(problem.NotFound, "a log has no %s", path)
	}
	if l.Checkpoint().Size == 0 {
		return nil, errNoCheckpoint
	}
	return []byte(l.Checkpoint().Note), nil
}

// OpenCopy is [Open], but where dir is absent or empty it begins a copy, on hold, of the ledger
// that has the given folder and entry 0.
func OpenCopy(dir, source string, genesis []byte, why Why, options Options) (*Ledger, error) {
	options.guest = true
	return openWith(dir, options, func(f *folder) error {
		if err := (&folder{dir: source}).checkFiles(formatFile); err != nil {
			return err
		}
		charter, err := charterOf(genesis)
		if err != nil {
			return err
		}
		if _, err := copyKeys(source, dir, keyFiles, charter); err != nil {
			return err
		}
		return errors.Join(writeHold(shelf.Dir(dir), Hold{Why: why}), f.lay(genesis, charter.LogKey))
	})
}

func charterOf(genesis []byte) (dag.Charter, error) {
	entry, err := schema.ParseEntry(genesis)
	if err != nil {
		return dag.Charter{}, err
	}
	return dag.ReadCharter(entry.Action)
}

// TimeAt returns when the log reached a size. Any copy of that size is no older.
func (l *Ledger) TimeAt(size uint64) (time.Time, error) {
	var received time.Time
	err := l.Read(size, func(h dag.History) error {
		received = h.Node(size - 1).ReceivedAt
		return nil
	})
	return received, err
}

// IsAheadOf reports whether another folder of the ledger, which may be in use, is known to have signed
// for fewer entries than this one.
func (l *Ledger) IsAheadOf(source string) bool {
	for range 2 { // the file is overwritten in place, so one read may be torn
		head, err := (&folder{dir: source}).readHead()
		if err != nil || head.Size >= l.Checkpoint().Size {
			return false
		}
	}
	// A ledger without its log key does not bring that file up to date.
	_, err := readKey(source, logKeyFile, l.charter)
	return err == nil
}

var errNotHeld = errors.New("only a ledger that is on hold takes entries from another copy")

// Import adds entries of its own log to a ledger that was opened on hold, once vouch has
// accepted the head that they lead to.
func (l *Ledger) Import(entries [][]byte, vouch func(merkle.Head) error) error {
	if l.storedHold() == nil {
		return errNotHeld
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	tree := l.tree.Clone()
	hashes := extend(tree, entries)
	if err := vouch(tree.Head()); err != nil {
		return err
	}
	if err := l.store.Commit(change{From: l.tree.Head(), To: tree.Head(), Entries: entries, Hashes: hashes, Copied: true}); err != nil {
		return err
	}
	if err := l.catchUp(l.tree, tree.Head()); err != nil {
		return err
	}
	if err := l.resume(); err != nil {
		return err
	}
	return l.carryOutErasures()
}

// extend returns the hashes that each entry completes.
func extend(tree *merkle.Tree, entries [][]byte) [][]merkle.Hash {
	hashes := make([][]merkle.Hash, len(entries))
	for i, entry := range entries {
		hashes[i] = tree.Append(merkle.LeafHash(entry))
	}
	return hashes
}

// ImportContent copies what it lacks of the content in another folder of the ledger, which may
// be in use. It begins at a place that it has returned before, and ends at content whose
// entry it does not have. It also returns the entries whose content is damaged there, or
// has been erased by a statement that it does not have yet.
func (l *Ledger) ImportContent(ctx context.Context, source string, from content.Place) (_ content.Place, unreadable []uint64, _ error) {
	if l.storedHold() == nil {
		return from, nil, errNotHeld
	}
	next, err := content.Scan(filepath.Join(source, contentFile), l.charter.LogKey, from, l.Checkpoint().Size, func(pieces map[uint64]*schema.Content, _ content.Place) error {
		indexes := slices.Collect(maps.Keys(pieces))
		have, err := l.store.ReadContent(indexes, new(math.MinInt32))
		for i, piece := range have {
			if piece.Stored || piece.Damage != nil {
				delete(pieces, indexes[i])
			}
		}
		bad, vetErr := l.vetContent(pieces)
		if unreadable, err = append(unreadable, bad...), cmp.Or(err, vetErr, ctx.Err()); err != nil {
			return err
		}
		l.writing.Lock()
		defer l.writing.Unlock()
		return l.store.Commit(change{From: l.tree.Head(), To: l.tree.Head(), Contents: pieces, Copied: true})
	})
	if err != nil || unreadable != nil {
		next = from
	}
	return next, unreadable, err
}

// vetContent readies content to be copied, and takes out the entries whose content is not theirs.
func (l *Ledger) vetContent(pieces map[uint64]*schema.Content) (unreadable []uint64, _ error) {
	for index, piece := range pieces {
		switch erased, err := l.isErased(index); {
		case err != nil:
			return nil, err
		case erased: // an empty record keeps "erased" apart from "never stored"
			pieces[index] = &schema.Content{}
		case piece == nil || l.checkContent(index, piece) != nil:
			delete(pieces, index)
			unreadable = append(unreadable, index)
		}
	}
	return unreadable, nil
}

func (l *Ledger) isErased(index uint64) (erased bool, _ error) {
	err := l.Read(l.Size(), func(h dag.History) error { erased = l.removalOf(h, h.Node(index)) != nil; return nil })
	return erased, err
}

// checkContent holds content against its entry's hash.
func (l *Ledger) checkContent(index uint64, piece *schema.Content) error {
	raw, err := l.store.ReadEntries([]uint64{index})
	if err != nil {
		return err
	}
	return contentFits(index, raw[0], piece)
}

func contentFits(index uint64, raw []byte, piece *schema.Content) error {
	entry, err := schema.ParseEntry(raw)
	if err == nil {
		_, err = entry.Action.With(piece)
	}
	if err != nil {
		return fmt.Errorf("the content of entry %d is %w: %s", index, content.ErrDamaged, err.Error())
	}
	return nil
}
