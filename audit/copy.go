package audit

import (
	"context"

	"github.com/pocc-ledger/pocc/merkle"
)

// Copy writes the log in source, as of a checkpoint, to a folder that [Run] can
// read and any web server can serve. It checks only that each file is whole. The
// checkpoint goes last, so a copy that was cut short is not taken for a log.
// Progress, if not nil, is told how many entries of all have been copied.
func Copy(ctx context.Context, to Folder, source Source, checkpoint merkle.Checkpoint, progress func(done, all uint64)) error {
	for level := merkle.EntryLevel; merkle.TileAt(checkpoint.Size, level, 0).Width > 0; level++ {
		for tile := merkle.TileAt(checkpoint.Size, level, 0); tile.Width > 0; tile = merkle.TileAt(checkpoint.Size, level, tile.Index+1) {
			found, data, err := fetchCovering(ctx, source, tile)
			if err == nil {
				_, err = found.Split(data)
			}
			if err == nil {
				err = to.Write(found.Path(), data)
			}
			if err != nil {
				return err
			}
			if level == merkle.EntryLevel && progress != nil {
				progress(tile.First()+uint64(tile.Width), checkpoint.Size)
			}
		}
	}
	return to.Write(merkle.CheckpointPath, []byte(checkpoint.Note))
}
