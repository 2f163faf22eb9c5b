package merkle_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestTilePathsRoundTrip(t *testing.T) {
	for path, want := range map[string]merkle.Tile{
		"tile/0/000":                 {Width: 256},
		"tile/0/005.p/1":             {Index: 5, Width: 1},
		"tile/1/999.p/255":           {Level: 1, Index: 999, Width: 255},
		"tile/2/x001/000":            {Level: 2, Index: 1000, Width: 256},
		"tile/63/x001/x000/067":      {Level: 63, Index: 1_000_067, Width: 256},
		"tile/entries/000":           {Level: merkle.EntryLevel, Width: 256},
		"tile/entries/x001/234.p/56": {Level: merkle.EntryLevel, Index: 1234, Width: 56},
	} {
		if got, ok := merkle.ParseTilePath(path); !ok || got != want || want.Path() != path {
			t.Errorf("%s reads as %v, %t; %v is spelled %s", path, got, ok, want, want.Path())
		}
	}
}

func TestATileHasOnePath(t *testing.T) {
	for _, path := range []string{
		"", "tile", "tile/0", "tile/0/", "0/000", "/tile/0/000", "tile/0/000/", "tile/8/0/000", "tile/data/000", "tile/0/../entries/000",
		"tile/-1/000", "tile/-2/000", "tile/64/000", "tile/00/000", "tile/+0/000", "tile/Entries/000",
		"tile/0/0", "tile/0/1000", "tile/0/x000", "tile/0/x000/001", "tile/0/001/000", "tile/0/-01", "tile/0/x018/x446/x744/x073/x709/x551/616",
		"tile/0/000.p", "tile/0/000.p/", "tile/0/000.p/0", "tile/0/000.p/-1", "tile/0/000.p/01", "tile/0/000.p/256", "tile/0/000.p/1.p/1",
	} {
		if tile, ok := merkle.ParseTilePath(path); ok {
			t.Errorf("%q reads as %v", path, tile)
		}
	}
}

func TestWhichTilesATreeHolds(t *testing.T) {
	for _, tt := range []struct {
		tile  merkle.Tile
		first uint64 // the least size that holds it
	}{
		{merkle.Tile{Width: 1}, 1},
		{merkle.Tile{Width: 256}, 256},
		{merkle.Tile{Level: merkle.EntryLevel, Index: 1, Width: 44}, 300},
		{merkle.Tile{Level: 1, Width: 1}, 256},
		{merkle.Tile{Level: 1, Index: 1, Width: 2}, 258 * 256},
		{merkle.Tile{Level: 7, Width: 1}, 1 << 56},
	} {
		// A partial tile stays readable for whoever holds an old checkpoint.
		if tt.tile.In(tt.first-1) || !tt.tile.In(tt.first) || !tt.tile.In(tt.first*100) {
			t.Errorf("%s should be in trees from size %d on", tt.tile.Path(), tt.first)
		}
	}
	// The positions of these overflow 64 bits, and must not wrap round to 0.
	for _, tile := range []merkle.Tile{{Index: 1 << 56, Width: 1}, {Level: 8, Width: 1}, {Level: 32, Width: 1}} {
		if tile.In(math.MaxUint64) {
			t.Errorf("%s is in a tree", tile.Path())
		}
	}
}

func TestABundleIsEntriesBehindTheirLengths(t *testing.T) {
	longest := bytes.Repeat([]byte("x"), 0xffff)
	entries := [][]byte{[]byte("ab"), {}, longest}
	bundle := merkle.MarshalBundle(entries)
	if want := "\x00\x02ab\x00\x00\xff\xff" + string(longest); string(bundle) != want {
		t.Errorf("the bundle begins %q", bundle[:10])
	}
	if got := must.Get(merkle.Tile{Level: merkle.EntryLevel, Width: 3}.Split(bundle))(t); !slices.EqualFunc(got, entries, bytes.Equal) {
		t.Errorf("it splits into %.10q", got)
	}
}

func TestSplitWantsExactlyTheTilesItems(t *testing.T) {
	hashes := [][]byte{bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32), bytes.Repeat([]byte{3}, 32)}
	for level, data := range map[int][]byte{0: slices.Concat(hashes...), merkle.EntryLevel: merkle.MarshalBundle(hashes)} {
		tile := merkle.Tile{Level: level, Width: 3}
		for length := range len(data) + 1 {
			items, err := tile.Split(data[:length])
			if whole := length / (len(data) / 3); !slices.EqualFunc(items, hashes[:whole], bytes.Equal) || (err == nil) != (whole == 3) {
				t.Errorf("%d bytes of %s: got %d items, %v", length, tile.Path(), len(items), err)
			}
		}
		_, err := tile.Split(append(data, 0, 0))
		wantError(t, "too long", err, tile.Path()+" has 2 bytes after")
	}
}
