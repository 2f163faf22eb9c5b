package audit

import (
	"context"

	"github.com/pocc-ledger/pocc/merkle"
)

// Copy writes the log in source, as of a checkpoint, to a folder that [Run] can
// read. It checks nothing. The checkpoint goes last, so a copy that was cut short
// is not taken for a log.
func Copy(ctx context.Context, to Folder, source Source, checkpoint merkle.Checkpoint) error {
	for level := merkle.EntryLevel; merkle.TileAt(checkpoint.Size, level, 0).Width > 0; level++ {
		for tile := merkle.TileAt(checkpoint.Size, level, 0); tile.Width > 0; tile = merkle.TileAt(checkpoint.Size, level, tile.Index+1) {
			found, data, err := fetchCovering(ctx, source, tile)
			if err == nil {
				err = to.Write(found.Path(), data)
			}
			if err != nil {
				return err
			}
		}
	}
	return to.Write(merkle.CheckpointPath, []byte(checkpoint.Note))
}
