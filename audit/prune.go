package audit

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/merkle"
)

// partialSuffix turns the path of a full tile into that of the folder of its partial ones.
const partialSuffix = ".p"

// expect notes the partial tiles of a tree before they are written, since that may fail half way.
func (m *Mirror) expect(size uint64) {
	for _, tile := range edgeOf(size) {
		tile.Width = merkle.TileWidth
		if m.partials[tile] = true; tile.Level == 0 {
			tile.Level = merkle.EntryLevel
			m.partials[tile] = true
		}
	}
}

// prune removes partial tiles whose full tile is old enough, and under the folder's checkpoint.
// It needs no sync: what comes back after a power cut is found again.
func (m *Mirror) prune() error {
	if m.partials == nil {
		if err := m.survey(); err != nil {
			return err
		}
	}
	for full := range m.partials {
		path := m.folder.path(full.Path())
		if info, err := os.Stat(path); err == nil && full.In(m.held.Size) && time.Since(info.ModTime()) >= m.Keep {
			if err := os.RemoveAll(path + partialSuffix); err != nil {
				return err
			}
			delete(m.partials, full)
		}
	}
	return nil
}

// survey lists the folder, once, for the partial tiles and the drafts of earlier exports.
func (m *Mirror) survey() error {
	partials := map[merkle.Tile]bool{}
	err := fs.WalkDir(os.DirFS(string(m.folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != "." && !strings.HasPrefix(path+"/", "tile/") {
			return fs.SkipDir
		}
		if name, ok := strings.CutSuffix(path, partialSuffix); ok {
			if full, ok := merkle.ParseTilePath(name); ok {
				partials[full] = true
			}
		}
		if name, ok := durable.DraftOf(path); ok {
			if _, ok := merkle.ParseTilePath(name); ok || name == merkle.CheckpointPath {
				return os.Remove(m.folder.path(path))
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("tidying %s: %w", m.folder, err)
	}
	m.partials = partials
	return nil
}
