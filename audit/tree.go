package audit

import (
	"context"

	"github.com/pocc-ledger/pocc/merkle"
)

// A treeCheck rebuilds the tree, and holds the tiles above level 0 against it.
type treeCheck struct {
	*merkle.Tree
	source Source
	size   uint64
	// tiles holds the hashes of the tile in use at each level.
	tiles map[int][][]byte
}

func newTreeCheck(source Source, size uint64) *treeCheck {
	return &treeCheck{Tree: merkle.NewTree(), source: source, size: size, tiles: map[int][][]byte{}}
}

func (t *treeCheck) append(ctx context.Context, leaf merkle.Hash) error {
	completed := t.Append(leaf)
	for height := merkle.TileHeight; height < len(completed); height += merkle.TileHeight {
		node := t.Size()>>height - 1
		tile := merkle.TileAt(t.size, height/merkle.TileHeight, node/merkle.TileWidth)
		if node == tile.First() {
			var err error
			if t.tiles[tile.Level], err = fetchTile(ctx, t.source, tile); err != nil {
				return err
			}
		}
		if merkle.Hash(t.tiles[tile.Level][node-tile.First()]) != completed[height] {
			return faultf("entries %d to %d do not match their hash in %s: one of them, or that tile, was altered", node<<height, t.Size()-1, tile.Path())
		}
	}
	return nil
}
