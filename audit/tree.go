package audit

import (
	"context"

	"github.com/pocc-ledger/pocc/merkle"
)

// A treeCheck rebuilds the tree, and holds the tiles above level 0 against it.
type treeCheck struct {
	*merkle.Tree
	source Source
	// size is that of the checkpoint, and tiles holds the hashes of its tiles that are in use.
	size  uint64
	tiles map[merkle.Tile][][]byte
	// completed are the hashes that the last leaf has completed, until they are checked.
	completed []merkle.Hash
}

// check holds those hashes against their tiles.
func (t *treeCheck) check(ctx context.Context) error {
	for height := merkle.TileHeight; height < len(t.completed); height += merkle.TileHeight {
		node := t.Size()>>height - 1
		tile := merkle.TileAt(t.size, height/merkle.TileHeight, node/merkle.TileWidth)
		if t.tiles[tile] == nil {
			hashes, err := FetchTile(ctx, t.source, tile)
			if err != nil {
				return err
			}
			t.tiles[tile] = hashes
		}
		if merkle.Hash(t.tiles[tile][node-tile.First()]) != t.completed[height] {
			return faultf("entries %d to %d do not match their hash in %s: one of them, or that tile, was altered", node<<height, t.Size()-1, tile.Path())
		}
	}
	t.completed = nil
	return nil
}
