package ledger

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// ReadBack reads a folder's log and content once, in order, against their stored hashes and checksums.
// It returns the entries whose content is damaged, and fails with [ErrDamaged] if the log is. Unlike
// [Ledger.Scrub] it parses nothing and skips the index, since a copy has checked all that it took.
func (l *Ledger) ReadBack(ctx context.Context) (damaged []uint64, _ error) {
	for start, size := uint64(0), l.Size(); start < size; start += merkle.TileWidth {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		end := min(start+merkle.TileWidth, size)
		indexes := indexRange(start, end)
		if _, err := l.store.ReadEntries(indexes); err != nil {
			return nil, err
		}
		if err := l.checkHashes(start, end); err != nil {
			return nil, err
		}
		var unreadable []uint64
		for _, index := range indexes {
			_, _, err := l.content.Read(index, schema.MaxContentSize)
			if errors.Is(err, content.ErrDamaged) {
				unreadable = append(unreadable, index)
			} else if err != nil {
				return nil, err
			}
		}
		err := l.Read(size, func(h dag.History) error {
			for _, index := range unreadable {
				if l.removalOf(h, h.Node(index)) == nil { // erased content fails its checksum too
					damaged = append(damaged, index)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return damaged, nil
}

// MendContent writes the damaged content of entries, in ascending order, anew from another folder of
// the ledger, which may be in use. It returns the entries whose content is damaged there too.
func (l *Ledger) MendContent(ctx context.Context, source string, damaged []uint64) (left []uint64, _ error) {
	mended := map[uint64]bool{}
	mend := func(pieces map[uint64]*schema.Content, _ content.Place) error {
		for index, piece := range pieces {
			_, wanted := slices.BinarySearch(damaged, index)
			if !wanted || piece == nil || l.checkContent(index, piece) != nil {
				continue
			}
			err := errors.Join(l.content.MendHead(index), l.content.Repair(index, piece))
			if err != nil && !errors.Is(err, content.ErrDamaged) {
				return err
			}
			mended[index] = err == nil
		}
		return ctx.Err()
	}
	_, err := content.Scan(filepath.Join(source, contentFile), l.charter.LogKey, content.Place{}, l.Size(), mend)
	if err != nil && !errors.Is(err, content.ErrDamaged) {
		return nil, err
	}
	for _, index := range damaged {
		if !mended[index] {
			left = append(left, index)
		}
	}
	return left, nil
}

// CountPurgedAlone counts the entries whose content has been purged from this copy, but neither purged
// nor erased in another folder of the ledger.
func (l *Ledger) CountPurgedAlone(source string) (int, error) {
	var theirs purgeList
	if err := theirs.load(shelf.Dir(source)); err != nil {
		return 0, err
	}
	shared, alone := theirs.list(), map[uint64]bool{}
	for name, p := range l.purges.list() {
		if _, has := shared[name]; has {
			continue
		}
		err := l.inSteps(p.Entries, 0, countStep, func(indexes []uint64) error {
			return l.eachStored(indexes, func(h dag.History, n dag.Node, stored bool) {
				_, erased := dag.ErasureOf(h, n)
				_, purged := shared.covering(n)
				if stored && !erased && !purged {
					alone[n.Index] = true
				}
			})
		})
		if err != nil {
			return 0, err
		}
	}
	return len(alone), nil
}

// CountWithoutContent counts the actions from an index on whose content the ledger does not have, though
// no erasure or purge covers it. Statements do not count, since all that they say is in the log.
func (l *Ledger) CountWithoutContent(from uint64) (count int, _ error) {
	for start, size := from, l.Size(); start < size; start += merkle.TileWidth {
		indexes := indexRange(start, min(start+merkle.TileWidth, size))
		err := l.eachStored(indexes, func(h dag.History, n dag.Node, stored bool) {
			if !stored && n.Statement == "" && l.removalOf(h, n) == nil {
				count++
			}
		})
		if err != nil {
			return 0, err
		}
	}
	return count, nil
}

// eachStored tells visit whether content was ever stored for each of the entries.
func (l *Ledger) eachStored(indexes []uint64, visit func(h dag.History, n dag.Node, stored bool)) error {
	pieces, err := l.store.ReadContent(indexes, new(math.MinInt32)) // with no room, it only says which exist
	if err != nil {
		return err
	}
	return l.Read(l.Size(), func(h dag.History) error {
		for i, piece := range pieces {
			visit(h, h.Node(indexes[i]), piece.Stored || piece.Damage != nil)
		}
		return nil
	})
}
