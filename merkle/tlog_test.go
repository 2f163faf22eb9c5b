package merkle_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestTlogAgreesWithEveryRootAndProof(t *testing.T) {
	const largest = 1025
	stored, heads := grow(largest)
	theirs := growOracle(t, largest)
	failures := make([]error, largest)
	parallel.For(largest, func(i int) {
		size := uint64(i + 1)
		root, err := tlog.TreeHash(int64(size), theirs)
		besidePowerOfTwo := bits.OnesCount64(size-1) == 1 || bits.OnesCount64(size) == 1 || bits.OnesCount64(size+1) == 1
		switch {
		case err != nil || heads[size] != merkle.Head{Size: size, Root: merkle.Hash(root)}:
			failures[i] = fmt.Errorf("the head is %v; tlog has %v, %w", heads[size], root, err)
		case everySize || size <= 64 || besidePowerOfTwo || size%199 == 0:
			failures[i] = compareProofs(stored[:size], theirs, heads)
		}
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		t.Errorf("size %d: %v", i+1, failures[i])
	}
}

// compareProofs makes each proof that ends at the whole of stored in both ways,
// and has this package check it.
func compareProofs(stored store, theirs oracle, heads []merkle.Head) error {
	size := uint64(len(stored))
	leaves := make([]uint64, size)
	for i := range leaves {
		leaves[i] = uint64(i)
	}
	inclusions, err := merkle.ProveInclusion(stored, size, leaves...)
	if err != nil {
		return err
	}
	for index, ours := range inclusions {
		want, err := tlog.ProveRecord(int64(size), int64(index), theirs)
		if err = errors.Join(err, sameProof(ours, want), merkle.CheckInclusion(heads[size], uint64(index), stored[index][0], ours)); err != nil {
			return fmt.Errorf("inclusion of %d: %w", index, err)
		}
	}
	for from := uint64(1); from <= size; from++ {
		ours, ourErr := merkle.ProveConsistency(stored, from, size)
		want, err := tlog.ProveTree(int64(size), int64(from), theirs)
		if err = errors.Join(ourErr, err, sameProof(ours, want), merkle.CheckConsistency(heads[from], heads[size], ours)); err != nil {
			return fmt.Errorf("consistency from %d: %w", from, err)
		}
	}
	return nil
}

func sameProof(ours []merkle.Hash, theirs []tlog.Hash) error {
	if !slices.EqualFunc(ours, theirs, func(a merkle.Hash, b tlog.Hash) bool { return a == merkle.Hash(b) }) {
		return fmt.Errorf("the proof is %v; tlog has %v", ours, theirs)
	}
	return nil
}

func TestTlogAgreesWithTiles(t *testing.T) {
	const levelTwo = merkle.TileWidth * merkle.TileWidth
	stored, _ := grow(levelTwo + 300)
	theirs := growOracle(t, levelTwo+300)
	for _, size := range []uint64{1, 255, 256, 257, 512, 1025, levelTwo - 1, levelTwo, levelTwo + 300} {
		// Only the last few tiles of a level can differ from size to size.
		for _, want := range slices.Concat(tlog.NewTiles(merkle.TileHeight, 0, int64(min(size, 1025))),
			tlog.NewTiles(merkle.TileHeight, max(int64(size)-600, 0), int64(size))) {
			tile := merkle.Tile{Level: want.L, Index: uint64(want.N), Width: want.W}
			// x/mod's paths have a height, which C2SP dropped.
			if path := strings.Replace(want.Path(), "tile/8/", "tile/", 1); tile.Path() != path || !tile.In(size) {
				t.Errorf("size %d: got %s, in the tree: %t; want %s", size, tile.Path(), tile.In(size), path)
			}
			if !bytes.Equal(must.Get(merkle.ReadTile(stored[:size], tile))(t), must.Get(tlog.ReadTileData(want, theirs))(t)) {
				t.Errorf("size %d: %s is not what tlog has", size, tile.Path())
			}
		}
		for _, want := range tlog.NewTiles(merkle.TileHeight, 0, int64(size)) {
			if got := merkle.TileAt(size, want.L, uint64(want.N)); got.Width != want.W {
				t.Errorf("size %d: got %s, want %s", size, got.Path(), want.Path())
			}
		}
	}
}
