package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/merkle"
)

// Copy writes the log in source, as of a checkpoint, to a folder that [Run] can
// read and any web server can serve. It is one [Mirror.Update], which also mends the
// tiles of an earlier copy.
// Progress, if not nil, is told how many entries of all have been copied.
func Copy(ctx context.Context, to Folder, source Source, checkpoint merkle.Checkpoint, progress func(done, all uint64)) error {
	m, err := OpenMirror(to)
	if err != nil {
		return err
	}
	m.Progress, m.whole = progress, 0
	return errors.Join(m.Update(ctx, source, checkpoint), m.Close())
}

// A copier brings a folder's tiles up to a checkpoint. It works from the root down, so
// each tile has been checked against the one above it before it is written.
type copier struct {
	to         Folder
	source     Source
	checkpoint merkle.Checkpoint
	// from is the size of a tree whose tiles the folder has.
	from uint64
	// recheck, if set, picks tiles of that tree which are looked at all the same.
	recheck  func(merkle.Tile) bool
	progress func(done, all uint64)
	// edge holds the partial tiles of hashes, which together make the root.
	edge map[merkle.Tile][][]byte

	workers *errgroup.Group
	mu      sync.Mutex
	// names has a path in each folder that leads to a copied tile, by that folder.
	names map[string]string
	// written has the path of each tile that was written.
	written []string
}

// skips reports whether the folder is taken to have a tile, and all below it.
func (c *copier) skips(tile merkle.Tile) bool {
	return tile.In(c.from) && (c.recheck == nil || !c.recheck(tile))
}

// edgeOf returns the partial tiles of hashes in a tree, from the top down.
func edgeOf(size uint64) (tiles []merkle.Tile) {
	for level := 0; size>>(level*merkle.TileHeight) > 0; level++ {
		if tile := merkle.TileAt(size, level, size>>(level*merkle.TileHeight)/merkle.TileWidth); tile.Width > 0 {
			tiles = slices.Insert(tiles, 0, tile)
		}
	}
	return tiles
}

// tiles reads the source's hashes, and keeps those of the edge.
func (c *copier) tiles(ctx context.Context) merkle.Tiles {
	return merkle.Tiles{Size: c.checkpoint.Size, Fetch: func(tile merkle.Tile) ([][]byte, error) {
		if hashes, ok := c.edge[tile]; ok {
			return hashes, nil
		}
		hashes, err := FetchTile(ctx, c.source, tile)
		if err == nil && tile.Width < merkle.TileWidth {
			c.edge[tile] = hashes
		}
		return hashes, err
	}}
}

// checkEdge must pass before run, which trusts the edge.
func (c *copier) checkEdge(ctx context.Context) error {
	tree, err := merkle.LoadTree(c.tiles(ctx), c.checkpoint.Size)
	if err == nil && tree.Head() != c.checkpoint.Head {
		return faultf("the log's tiles do not add up to the root that it signed for %d entries", c.checkpoint.Size)
	}
	return err
}

func (c *copier) run(ctx context.Context) (err error) {
	c.workers, ctx = errgroup.WithContext(ctx)
	c.workers.SetLimit(8) // each spends most of its time waiting for the network or a sync
	for _, tile := range edgeOf(c.checkpoint.Size) {
		if err == nil && !c.skips(tile) {
			err = c.copyEdge(ctx, tile)
		}
	}
	return cmp.Or(c.workers.Wait(), err)
}

func (c *copier) copyEdge(ctx context.Context, tile merkle.Tile) error {
	isEdge := func(hashes [][]byte) bool { return slices.EqualFunc(hashes, c.edge[tile], bytes.Equal) }
	if _, held := c.held(ctx, tile, isEdge); !held {
		if err := c.write(tile, c.edge[tile]); err != nil {
			return err
		}
	}
	return c.copyBelow(ctx, tile, c.edge[tile])
}

// copyBelow copies what the hashes of a tile vouch for.
func (c *copier) copyBelow(ctx context.Context, tile merkle.Tile, hashes [][]byte) error {
	if tile.Level == 0 {
		tile.Level = merkle.EntryLevel
		_, err := c.copyTile(ctx, tile, func(entries [][]byte) bool {
			return slices.EqualFunc(entries, hashes, func(entry, hash []byte) bool { return merkle.LeafHash(entry) == merkle.Hash(hash) })
		})
		return err
	}
	for i, hash := range hashes {
		below := merkle.Tile{Level: tile.Level - 1, Index: tile.First() + uint64(i), Width: merkle.TileWidth}
		if c.skips(below) {
			continue
		}
		descend := func() error {
			hashes, err := c.copyTile(ctx, below, func(hashes [][]byte) bool { return merkle.RootOf(hashes) == merkle.Hash(hash) })
			if err != nil {
				return err
			}
			return c.copyBelow(ctx, below, hashes)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if below.Level == 0 {
			c.workers.Go(descend)
			if c.progress != nil {
				c.progress(below.First()+merkle.TileWidth, c.checkpoint.Size)
			}
		} else if err := descend(); err != nil {
			return err
		}
	}
	return nil
}

// held returns the folder's own copy of a tile, if that is sound.
func (c *copier) held(ctx context.Context, tile merkle.Tile, holds func([][]byte) bool) ([][]byte, bool) {
	file, err := c.to.Fetch(ctx, tile.Path())
	if err != nil {
		return nil, false
	}
	items, err := tile.Split(file)
	if err != nil || !holds(items) {
		return nil, false
	}
	if !tile.In(c.from) { // a copy that was cut short has left it, and may not have synced its name
		c.note(tile)
	}
	return items, true
}

// copyTile fetches a tile only if the folder has no sound copy of it.
func (c *copier) copyTile(ctx context.Context, tile merkle.Tile, holds func([][]byte) bool) ([][]byte, error) {
	if items, held := c.held(ctx, tile, holds); held {
		return items, nil
	}
	items, err := FetchTile(ctx, c.source, tile)
	if err != nil {
		return nil, err
	}
	if !holds(items) {
		return nil, faultf("the log's %s is not what it signed for %d entries", tile.Path(), c.checkpoint.Size)
	}
	return items, c.write(tile, items)
}

func (c *copier) write(tile merkle.Tile, items [][]byte) error {
	c.note(tile)
	c.mu.Lock()
	c.written = append(c.written, tile.Path())
	c.mu.Unlock()
	if tile.Level == merkle.EntryLevel {
		return c.to.Write(tile.Path(), merkle.MarshalBundle(items))
	}
	return c.to.Write(tile.Path(), bytes.Join(items, nil))
}

func (c *copier) note(tile merkle.Tile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := tile.Path(); name != "."; name = path.Dir(name) {
		c.names[path.Dir(name)] = name
	}
}

// settle makes the way to each copied tile last, and opens it to a web server. It leaves
// the mode of the folder itself, which says who gets in.
func (c *copier) settle() error {
	for dir, name := range c.names {
		info, err := os.Stat(c.to.path(dir))
		if err == nil && dir != "." && info.Mode()&0o055 != 0o055 {
			err = os.Chmod(c.to.path(dir), info.Mode()|0o055)
		}
		if err = cmp.Or(err, durable.SyncName(c.to.path(name))); err != nil {
			return err
		}
	}
	return nil
}
