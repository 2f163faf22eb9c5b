// Package forge makes the log of a dishonest operator, for an auditor's tests.
package forge

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pocc-ledger/pocc/merkle"
)

// Files is a log in tlog-tiles layout, by path. It is an audit.Source.
type Files map[string][]byte

// Fetch returns the file at path.
func (f Files) Fetch(ctx context.Context, path string) ([]byte, error) {
	path, _, _ = strings.Cut(path, "?")
	file, ok := f[path]
	if !ok {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return file, ctx.Err()
}

// Log returns the tiles and the signed checkpoint of any entries at all.
func Log(signer *merkle.Signer, entries [][]byte) Files {
	files, tree, size := Files{}, merkle.NewTree(), uint64(len(entries))
	add := func(level int, position uint64, item []byte) {
		path := merkle.TileAt(size, level, position/merkle.TileWidth).Path()
		files[path] = append(files[path], item...)
	}
	for i, entry := range entries {
		add(merkle.EntryLevel, uint64(i), merkle.MarshalBundle([][]byte{entry}))
		completed := tree.Append(merkle.LeafHash(entry))
		for height := 0; height < len(completed); height += merkle.TileHeight {
			add(height/merkle.TileHeight, uint64(i)>>height, completed[height][:])
		}
	}
	files[merkle.CheckpointPath] = []byte(signer.Sign(tree.Head()).Note)
	return files
}
