package audit

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/merkle"
)

// Copy writes the log in source, as of a checkpoint, to a folder that [Run] can
// read and any web server can serve. It checks only that each file is whole. The
// checkpoint goes last, so a copy that was cut short is not taken for a log.
// Progress, if not nil, is told how many entries of all have been copied.
func Copy(ctx context.Context, to Folder, source Source, checkpoint merkle.Checkpoint, progress func(done, all uint64)) error {
	copiers, copying := errgroup.WithContext(ctx)
	copiers.SetLimit(8) // each spends most of its time waiting for the network or a sync
	for level := merkle.EntryLevel; merkle.TileAt(checkpoint.Size, level, 0).Width > 0; level++ {
		for tile := merkle.TileAt(checkpoint.Size, level, 0); tile.Width > 0 && copying.Err() == nil; tile = merkle.TileAt(checkpoint.Size, level, tile.Index+1) {
			copiers.Go(func() error { return copyTile(copying, to, source, tile) })
			if level == merkle.EntryLevel && progress != nil {
				progress(tile.First()+uint64(tile.Width), checkpoint.Size)
			}
		}
	}
	if err := cmp.Or(copiers.Wait(), ctx.Err()); err != nil {
		return err
	}
	return to.Write(merkle.CheckpointPath, []byte(checkpoint.Note))
}

func copyTile(ctx context.Context, to Folder, source Source, tile merkle.Tile) error {
	found, data, err := fetchCovering(ctx, source, tile)
	if err == nil {
		_, err = found.Split(data)
	}
	if err != nil {
		return err
	}
	return to.Write(found.Path(), data)
}
