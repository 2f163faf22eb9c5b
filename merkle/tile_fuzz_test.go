package merkle_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func FuzzTilePath(f *testing.F) {
	for _, tile := range []merkle.Tile{{Width: 256}, {Level: 1, Index: 1234067, Width: 8}, {Level: merkle.EntryLevel, Index: 1000, Width: 255}, {Level: 63, Index: 1<<64 - 1, Width: 1}, {Index: 1}} {
		f.Add(tile.Path())
	}
	f.Fuzz(func(t *testing.T, path string) {
		tile, ok := merkle.ParseTilePath(path)
		if ok && (tile.Path() != path || tile.Width < 1 || tile.Width > merkle.TileWidth || tile.In(1000) && tile.Index > 3) {
			t.Fatalf("%q reads as %+v", path, tile)
		}
		// The checksum database spells the height too, and calls entries data.
		rest, isTile := strings.CutPrefix(path, "tile/")
		theirs, err := tlog.ParseTilePath("tile/8/" + strings.NewReplacer("entries", "data", "data", "?").Replace(rest))
		want := isTile && err == nil && theirs.L <= 63
		if tile.Index < 1<<63 && (ok != want || ok && tile != merkle.Tile{Level: theirs.L, Index: uint64(theirs.N), Width: theirs.W}) {
			t.Fatalf("%q reads as %+v, %t; tlog has %+v, %v", path, tile, ok, theirs, err)
		}
	})
}

func FuzzTile(f *testing.F) {
	stored, _ := grow(3)
	hashes, entries := must.Get(merkle.ReadTile(stored, merkle.TileAt(3, 0, 0)))(f), merkle.MarshalBundle([][]byte{entry(0), nil, entry(2)})
	for width := range uint8(4) {
		f.Add(hashes, false, width)
		f.Add(entries, true, width)
	}
	f.Fuzz(func(t *testing.T, data []byte, ofEntries bool, last uint8) {
		tile, join := merkle.Tile{Width: int(last) + 1}, func(items [][]byte) []byte { return bytes.Join(items, nil) }
		if ofEntries {
			tile.Level, join = merkle.EntryLevel, merkle.MarshalBundle
		}
		items, err := tile.Split(data)
		whole := len(items) == tile.Width && bytes.Equal(join(items), data)
		if !bytes.HasPrefix(data, join(items)) || whole != (err == nil) || !ofEntries && whole != (len(data) == tile.Width*merkle.HashSize) {
			t.Fatalf("%s splits into %q and %v", tile.Path(), items, err)
		}
	})
}
