package merkle

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

const (
	// TileHeight is how many levels of the tree one level of tiles spans.
	TileHeight = 8
	// TileWidth is the number of hashes or entries in a full tile.
	TileWidth = 1 << TileHeight
	// EntryLevel is the Level of a tile that holds entries instead of hashes.
	EntryLevel = -1
	// MaxTileSize is the length of the largest entry bundle that can exist.
	MaxTileSize = TileWidth * (2 + 0xffff)
	// CheckpointPath is where a log publishes its checkpoint, beside its tiles.
	CheckpointPath = "checkpoint"

	maxTileLevel = 63
)

// A Tile names a run of hashes at tree level 8×Level, or a bundle of entries.
type Tile struct {
	Level int
	Index uint64
	Width int // 1 to TileWidth
}

// TileAt returns the tile at level and index in a tree of the given size. Its
// width is 0 if the tree does not reach it.
func TileAt(size uint64, level int, index uint64) Tile {
	row := size >> (TileHeight * max(level, 0))
	tile := Tile{Level: level, Index: index}
	switch {
	case index < row/TileWidth:
		tile.Width = TileWidth
	case index == row/TileWidth:
		tile.Width = int(row % TileWidth)
	}
	return tile
}

// In reports whether a tree of the given size holds all of the tile.
func (t Tile) In(size uint64) bool { return t.Width <= TileAt(size, t.Level, t.Index).Width }

// First returns the position in its row of the tile's first hash or entry.
func (t Tile) First() uint64 { return t.Index * TileWidth }

// Path returns the tile's path below the log's prefix, such as
// tile/0/x001/234.p/5.
func (t Tile) Path() string {
	level := strconv.Itoa(t.Level)
	if t.Level == EntryLevel {
		level = "entries"
	}
	index := fmt.Sprintf("%03d", t.Index%1000)
	for n := t.Index / 1000; n > 0; n /= 1000 {
		index = fmt.Sprintf("x%03d/%s", n%1000, index)
	}
	if t.Width < TileWidth {
		return fmt.Sprintf("tile/%s/%s.p/%d", level, index, t.Width)
	}
	return fmt.Sprintf("tile/%s/%s", level, index)
}

// ParseTilePath is the inverse of [Tile.Path].
func ParseTilePath(path string) (Tile, bool) {
	// Read loosely, then demand the one spelling that Path gives.
	rest, width, partial := strings.Cut(strings.TrimPrefix(path, "tile/"), ".p/")
	level, index, _ := strings.Cut(rest, "/")
	tile := Tile{Level: EntryLevel, Width: TileWidth}
	if level != "entries" {
		tile.Level, _ = strconv.Atoi(level)
	}
	if partial {
		tile.Width, _ = strconv.Atoi(width)
	}
	tile.Index, _ = strconv.ParseUint(strings.NewReplacer("x", "", "/", "").Replace(index), 10, 64)
	return tile, tile.Level >= EntryLevel && tile.Level <= maxTileLevel && tile.Width > 0 && tile.Path() == path
}

// ReadTile returns the bytes of a tile of hashes.
func ReadTile(r HashReader, t Tile) ([]byte, error) {
	ids := make([]NodeID, t.Width)
	for i := range ids {
		ids[i] = NodeID{Level: uint(t.Level * TileHeight), Index: t.First() + uint64(i)}
	}
	hashes, err := r.ReadHashes(ids)
	if err != nil {
		return nil, err
	}
	data := make([]byte, 0, len(hashes)*HashSize)
	for _, hash := range hashes {
		data = append(data, hash[:]...)
	}
	return data, nil
}

// MarshalBundle returns the bundle that holds entries, none of which may be
// longer than 65,535 bytes.
func MarshalBundle(entries [][]byte) []byte {
	size := 0
	for _, entry := range entries {
		size += 2 + len(entry)
	}
	data := make([]byte, 0, size)
	for _, entry := range entries {
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(entry))), entry...)
	}
	return data
}

// Split cuts a tile's bytes into its hashes or entries. If they are not exactly
// as many as the tile is wide, it returns an error with those that are whole.
func (t Tile) Split(data []byte) ([][]byte, error) {
	items := make([][]byte, 0, t.Width)
	for len(items) < t.Width {
		start, end := 0, HashSize
		if t.Level == EntryLevel && len(data) >= 2 {
			start, end = 2, 2+int(binary.BigEndian.Uint16(data))
		}
		if len(data) < end {
			return items, fmt.Errorf("%s is cut short after %d of its %d items", t.Path(), len(items), t.Width)
		}
		items, data = append(items, data[start:end]), data[end:]
	}
	if len(data) > 0 {
		return items, fmt.Errorf("%s has %d bytes after its last item", t.Path(), len(data))
	}
	return items, nil
}

// Tiles reads the hashes of a tree off its tiles. Nothing vouches for them until a
// proof that is made of them has been checked.
type Tiles struct {
	Size uint64
	// Fetch returns the hashes of a tile, as [Tile.Split] does.
	Fetch func(Tile) ([][]byte, error)
}

// ReadHashes implements [HashReader].
func (t Tiles) ReadHashes(ids []NodeID) ([]Hash, error) {
	hashes, fetched := make([]Hash, len(ids)), map[Tile][][]byte{}
	for i, id := range ids {
		if LastLeaf(id) >= t.Size {
			return nil, fmt.Errorf("entry %d lies beyond a tree of %d entries", LastLeaf(id), t.Size)
		}
		// The node is the root of a few neighbours in a tile's row.
		height := id.Level % TileHeight
		first := id.Index << height
		tile := TileAt(t.Size, int(id.Level/TileHeight), first/TileWidth)
		if fetched[tile] == nil {
			var err error
			if fetched[tile], err = t.Fetch(tile); err != nil {
				return nil, err
			}
		}
		hashes[i] = RootOf(fetched[tile][first-tile.First():][:1<<height])
	}
	return hashes, nil
}

// RootOf returns the root above some neighbouring hashes of a tile.
func RootOf(hashes [][]byte) Hash {
	subtree := NewTree()
	for _, hash := range hashes {
		subtree.Append(Hash(hash))
	}
	return subtree.Head().Root
}
