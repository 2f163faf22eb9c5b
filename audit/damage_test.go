package audit_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func folderOf(t *testing.T, files forge.Files) audit.Folder {
	dir := t.TempDir()
	for path, data := range files {
		path = filepath.Join(dir, path)
		must.Do(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	}
	return audit.Folder(dir)
}

// In these logs the checkpoint is honest, and the files beside it are not.
func TestDamagedCopy(t *testing.T) {
	const (
		size               = 260
		bundle, lastBundle = "tile/entries/000", "tile/entries/001.p/4"
		tile, upperTile    = "tile/0/000", "tile/1/000.p/1"
	)
	// swap puts in the files of a log in which one entry is another.
	swap := func(index int, entry []byte, paths ...string) func(forge.Files) {
		changed := entries(size)
		changed[index] = entry
		return func(f forge.Files) {
			for _, path := range paths {
				f[path] = forge.Log(signer, changed)[path]
			}
		}
	}
	cut := func(path string, length int) func(forge.Files) {
		return func(f forge.Files) { f[path] = f[path][:length] }
	}
	remove := func(path string) func(forge.Files) { return func(f forge.Files) { delete(f, path) } }
	tampered, substitute := replace(entries(6)[5], `"e5"`, `"f5"`), entryOf(thought("x"), agent, noon)
	fiveEntries := len(merkle.MarshalBundle(entries(5)))

	for name, c := range map[string]struct {
		damage func(forge.Files)
		entry  int
		want   string
	}{
		"a byte of an action":            {swap(5, tampered, bundle), 5, "it was altered, and no longer matches its hash in tile/0/000: bad_signature"},
		"a byte of received_at":          {swap(5, entryOf(thought("e5"), agent, noon.Add(time.Millisecond)), bundle), 5, "does not match its hash in tile/0/000"},
		"a byte and its tile":            {swap(5, tampered, bundle, tile), 5, "bad_signature"},
		"a valid entry and its tile":     {swap(5, substitute, bundle, tile), noEntry, "entries 0 to 255 do not match their hash in tile/1/000.p/1"},
		"a valid entry and all tiles":    {swap(5, substitute, bundle, tile, upperTile), noEntry, "or an earlier one with every tile above it"},
		"a valid last entry and tile":    {swap(259, substitute, lastBundle, "tile/0/001.p/4"), noEntry, "one from entry 256 on was altered"},
		"a hash in a tile":               {swap(5, substitute, tile), 5, "one of the two was altered"},
		"a hash in an upper tile":        {swap(5, substitute, upperTile), noEntry, "entries 0 to 255 do not match"},
		"a bundle cut within an entry":   {cut(bundle, fiveEntries+10), 5, "cut short after 5"},
		"a bundle cut between entries":   {cut(bundle, fiveEntries), 5, "cut short after 5"},
		"a bundle cut within a length":   {cut(bundle, fiveEntries+1), 5, "cut short after 5"},
		"an emptied bundle":              {cut(lastBundle, 0), 256, "cut short after 0"},
		"a cut tile":                     {cut(tile, 100), noEntry, "tile/0/000 is cut short"},
		"a cut upper tile":               {cut(upperTile, 31), noEntry, "tile/1/000.p/1 is cut short"},
		"a missing bundle":               {remove(lastBundle), 256, "lacks tile/entries/001.p/4"},
		"a missing tile":                 {remove(tile), noEntry, "lacks tile/0/000"},
		"a missing upper tile":           {remove(upperTile), noEntry, "lacks tile/1/000.p/1"},
		"more than the bundle calls for": {func(f forge.Files) { f[bundle] = append(f[bundle], 0) }, noEntry, "1 bytes after its last item"},
	} {
		t.Run(name, func(t *testing.T) {
			files := logOf(size)
			c.damage(files)
			wantFault(t, run(t, folderOf(t, files)), c.entry, c.want)
		})
	}
}

func TestEveryByteOfTheTilesIsChecked(t *testing.T) {
	files := logOf(2)
	for _, path := range []string{"tile/entries/000.p/2", "tile/0/000.p/2"} {
		for i := range files[path] {
			files[path][i] ^= 1
			err := run(t, folderOf(t, files))
			if fault, ok := errors.AsType[*audit.Fault](err); !ok || fault.Entry == nil {
				t.Fatalf("byte %d of %s: got %v, want a fault in an entry", i, path, err)
			}
			files[path][i] ^= 1
		}
	}
}
