package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A Source is a log in tlog-tiles layout: a [Folder], or a server behind a
// client.Conn. Nothing that it returns is trusted.
type Source interface {
	// Fetch returns the file at a path such as "checkpoint" or "tile/0/000". If
	// there is none, its error matches fs.ErrNotExist or problem.NotFound. The
	// checkpoint's path may end in a query, which only a ledger heeds.
	Fetch(ctx context.Context, path string) ([]byte, error)
}

// A Folder is an export on disk.
type Folder string

// Fetch implements [Source].
func (f Folder) Fetch(ctx context.Context, path string) ([]byte, error) {
	path, _, _ = strings.Cut(path, "?")
	return textfile.Load(f.path(path), merkle.MaxTileSize, func(file []byte) ([]byte, error) { return file, ctx.Err() })
}

func (f Folder) path(path string) string { return filepath.Join(string(f), filepath.FromSlash(path)) }

// Write stores a file in the folder. A reader finds the old file or the new, and
// never a part. Whoever may enter the folder can read it, whatever the umask.
func (f Folder) Write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.path(path)), 0o777); err != nil {
		return err
	}
	return durable.Publish(f.path(path), data)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, problem.NotFound)
}

// fetchCovering returns a tile's file, or else the full tile's, since a log may
// drop a partial tile once the full one exists.
func fetchCovering(ctx context.Context, source Source, tile merkle.Tile) (found merkle.Tile, data []byte, err error) {
	data, err = source.Fetch(ctx, tile.Path())
	if tile.Width < merkle.TileWidth && isMissing(err) {
		full := merkle.Tile{Level: tile.Level, Index: tile.Index, Width: merkle.TileWidth}
		if data, err := source.Fetch(ctx, full.Path()); !isMissing(err) {
			return full, data, err
		}
	}
	return tile, data, err
}

// FetchTile returns a tile's hashes or entries. If the tile is malformed, it returns those that are
// whole, and an error. That is a [*Fault] only for a [Folder], since whatever comes from a server may have
// been cut or replaced on its way.
func FetchTile(ctx context.Context, source Source, tile merkle.Tile) ([][]byte, error) {
	found, data, err := fetchCovering(ctx, source, tile)
	// A server may have a bad day, but an export is all there is of it.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, faultf("the export lacks %s, which its checkpoint calls for", tile.Path())
	}
	if err != nil {
		return nil, err
	}
	items, malformed := found.Split(data)
	items = items[:min(len(items), tile.Width)]
	// A page can have the length of a tile of hashes. Real hashes are never text.
	if malformed == nil && (tile.Level == merkle.EntryLevel || !utf8.Valid(data)) {
		return items, nil
	}
	transitDamage := client.CheckArrived(data)
	switch {
	case transitDamage != nil && (len(data) > 0 || !isFolder(source)):
		return nil, fmt.Errorf("%w: %s: %w", ErrUnreachable, found.Path(), transitDamage)
	case malformed == nil:
		return items, nil
	case isFolder(source):
		return items, &Fault{Err: malformed}
	case tile.Level == merkle.EntryLevel && len(items) > 0 && !bytes.HasPrefix(items[0], []byte(`{"action":`)):
		items = nil // it is no bundle, so its pieces are no entries
	}
	return items, fmt.Errorf("%w: %w: %w", ErrUnreachable, client.ErrUnreadable, malformed)
}

func isFolder(source Source) bool {
	_, is := source.(Folder)
	return is
}
