// Package backup copies a ledger, checks and mends one, and decides when a copy may sign again.
//
// A backup is a data folder that is on hold. It takes entries only as far as they lead to a
// checkpoint, and carries out erasures as the ledger did. So restoring, catching up and
// backing up are one operation.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Source is a copy of a ledger that can be read.
type Source struct {
	Log audit.Source
	// Dir is its data folder, if it has one here: an export has no keys or content.
	Dir string
	// ledger is set if the folder has been opened.
	ledger *ledger.Ledger
	// server is set if a server is using it.
	server *server
}

// CheckNotMoved refuses the folder of a node as the source of a backup, which may exist already.
func CheckNotMoved(source, backup string) error {
	if !ledger.IsNode(source) {
		return nil
	}
	err := fmt.Errorf("%s is a node's folder, and its ledger has moved to PostgreSQL or began there; "+
		"back up its keys, and the database with PostgreSQL's own tools", source)
	if ledger.Exists(backup) {
		return fmt.Errorf("%w. No later erasure reaches %s, so delete that, "+
			"or destroy its content with `poccd purge --all`", err, backup)
	}
	return err
}

// OpenSource opens a backup, a data folder that is not in use, or an export.
func OpenSource(dir string, options ledger.Options) (Source, error) {
	if !ledger.Exists(dir) {
		return Source{Log: audit.Folder(dir)}, nil
	}
	l, err := ledger.OpenExisting(dir, options)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		err = fmt.Errorf("%w; to be read, the folder must be writable, so copy it first", err)
	}
	return Source{Log: l, Dir: dir, ledger: l}, err
}

// Close releases the source's folder.
func (s Source) Close() error {
	if s.server != nil {
		s.server.close()
	}
	if s.ledger == nil {
		return nil
	}
	return s.ledger.Close()
}

// checkpoint returns the source's newest, which must be of the ledger in dir.
func (s Source) checkpoint(ctx context.Context, dir string) (merkle.Checkpoint, error) {
	policy, err := merkle.ReadPolicy(filepath.Join(dir, ledger.PolicyFile))
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	c, err := audit.FetchCheckpoint(ctx, s.Log, policy.WithoutQuorum())
	if err != nil {
		return c, fmt.Errorf("the source of the copy is not usable for %s: %w", dir, err)
	}
	return c, nil
}

// entries returns those of one tile under a checkpoint, which nothing vouches for yet.
func (s Source) entries(ctx context.Context, c merkle.Checkpoint, tile uint64) ([][]byte, error) {
	if tile*merkle.TileWidth >= c.Size {
		return nil, nil
	}
	return audit.FetchTile(ctx, s.Log, merkle.TileAt(c.Size, merkle.EntryLevel, tile))
}
