package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

const mirrorLock = ".lock"

// A Mirror keeps a [Folder] up to date with a log. Wherever it is stopped, the folder is a
// whole log as of its checkpoint. It is not safe for concurrent use.
type Mirror struct {
	// Progress, if set, is told how many entries of all have been copied.
	Progress func(done, all uint64)
	// Keep is how long partial tiles outlast the coming of their full tile: 10 minutes,
	// unless it is changed. A reader that takes longer must fall back to the full tile.
	Keep time.Duration

	folder Folder
	lock   *flock.Flock
	// held is the folder's checkpoint, and whole the size up to which its tiles are taken to be sound.
	held  merkle.Checkpoint
	whole uint64
	// partials has the full tile of each partial one in the folder. It is nil until the first update.
	partials map[merkle.Tile]bool
	// mendFrom is the entry at which the next [Mirror.Mend] begins, or nil before the first.
	mendFrom *uint64
}

// OpenMirror takes a folder until [Mirror.Close]. If it has to make the folder, only its own user may enter.
func OpenMirror(folder Folder) (*Mirror, error) {
	if err := os.MkdirAll(filepath.Dir(folder.path("")), 0o777); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return nil, err
	}
	m := &Mirror{Keep: 10 * time.Minute, folder: folder, lock: flock.New(folder.path(mirrorLock))}
	locked, err := m.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another export; stop that one, or name another folder", folder)
	}
	if err == nil {
		m.held, err = folder.Claim()
	}
	if err == nil { // an export that was killed may have left a checkpoint that would not last
		err = durable.SyncPath(folder.path(merkle.CheckpointPath))
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.whole = m.held.Size
	return m, nil
}

// Claim returns the folder's checkpoint, whoever has signed it. It is zero if there is none.
func (f Folder) Claim() (merkle.Checkpoint, error) {
	c, err := textfile.Load(f.path(merkle.CheckpointPath), 1<<20, func(file []byte) (c merkle.Checkpoint, err error) {
		if c.Note, err = merkle.SavedCheckpoint(file); err == nil {
			c.Origin, c.Head, err = merkle.Claims(c.Note)
		}
		return c, err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	return c, err
}

// Close releases the folder.
func (m *Mirror) Close() error { return m.lock.Close() }

// Update brings the folder up to a checkpoint whose signatures the caller has checked. It
// replays no rules: that is left to whoever audits the folder.
//
// If the checkpoint does not extend the folder's, the error is a [*Fault] and nothing has
// changed. A tile that does not match the checkpoint is a [*Fault] too, and is not written.
// After an error that matches [ErrUnreachable], it can be called again.
func (m *Mirror) Update(ctx context.Context, source Source, checkpoint merkle.Checkpoint) error {
	c := m.newCopier(source, checkpoint)
	c.progress = m.Progress
	if err := m.admit(ctx, c); err != nil {
		return err
	}
	if err := m.prune(); err != nil {
		return err
	}
	m.expect(checkpoint.Size)
	if err := c.run(ctx); err != nil {
		return err
	}
	if err := c.settle(); err != nil {
		return err
	}
	if checkpoint.Note != m.held.Note { // an idle log's cosignatures are renewed
		if err := m.folder.Write(merkle.CheckpointPath, []byte(checkpoint.Note)); err != nil {
			return err
		}
	}
	m.held, m.whole = checkpoint, checkpoint.Size
	return nil
}

func (m *Mirror) newCopier(source Source, checkpoint merkle.Checkpoint) *copier {
	return &copier{
		to: m.folder, source: markedSource{source}, checkpoint: checkpoint, from: m.whole,
		edge: map[merkle.Tile][][]byte{}, names: map[string]string{},
	}
}

// admit checks that the copier's checkpoint extends the folder's, and writes nothing.
func (m *Mirror) admit(ctx context.Context, c *copier) error {
	held, offered := sighting{m.held, "the folder's checkpoint"}, c.checkpoint
	switch {
	case held.Size == 0:
		return c.checkEdge(ctx)
	case held.Origin != offered.Origin:
		return faultf("%s is of the log %q, not of %q", held.source, held.Origin, offered.Origin)
	case held.Size > offered.Size:
		return held.explainBehind(ctx, c.source, offered)
	case held.Head == offered.Head && m.whole == held.Size:
		return nil
	}
	if err := c.checkEdge(ctx); err != nil {
		return err
	}
	return held.extendedBy(c.tiles(ctx), offered)
}
