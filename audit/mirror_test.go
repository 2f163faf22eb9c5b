package audit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A mirror replays no rules, so its logs can hold anything.
func numbers(n int, more ...[]byte) forge.Files {
	entries := make([][]byte, n)
	for i := range entries {
		entries[i] = fmt.Append(nil, i)
	}
	return forge.Log(signer, append(entries, more...))
}

type mirror struct {
	*audit.Mirror
	t   *testing.T
	dir string
}

func newMirror(t *testing.T, logs ...forge.Files) *mirror {
	m := &mirror{t: t, dir: t.TempDir()}
	m.restart()
	t.Cleanup(func() { must.Do(t, m.Close()) })
	for _, files := range logs {
		m.pass(files)
	}
	return m
}

func (m *mirror) restart() {
	if m.Mirror != nil {
		must.Do(m.t, m.Close())
	}
	m.Mirror = must.Get(audit.OpenMirror(audit.Folder(m.dir)))(m.t)
}

func (m *mirror) update(source audit.Source) error {
	return m.Update(m.t.Context(), source, must.Get(audit.FetchCheckpoint(m.t.Context(), source, policyWith(m.t, "", "none")))(m.t))
}

// pass updates the folder, expects all of the log there, and returns the tiles that were fetched.
func (m *mirror) pass(files forge.Files) []string {
	m.t.Helper()
	source := &counting{Source: files}
	must.Do(m.t, m.update(source))
	m.wantAll(files)
	return source.tiles()
}

func (m *mirror) wantAll(files forge.Files) {
	m.t.Helper()
	held := m.files()
	for path, want := range files {
		if !bytes.Equal(held[path], want) {
			m.t.Fatalf("%s differs", path)
		}
	}
}

func (m *mirror) files() forge.Files {
	files, root := forge.Files{}, os.DirFS(m.dir)
	must.Do(m.t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != ".lock" {
			files[path], err = fs.ReadFile(root, path)
		}
		return err
	}))
	return files
}

func (m *mirror) wantOnly(files forge.Files) {
	m.t.Helper()
	if held := m.files(); !maps.EqualFunc(held, files, bytes.Equal) {
		m.t.Errorf("the folder holds %q, want %q", slices.Sorted(maps.Keys(held)), slices.Sorted(maps.Keys(files)))
	}
}

type counting struct {
	audit.Source
	mu    sync.Mutex
	paths []string
}

func (c *counting) Fetch(ctx context.Context, path string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paths = append(c.paths, path)
	return c.Source.Fetch(ctx, path)
}

// tiles leaves out the checkpoint, which came first.
func (c *counting) tiles() []string { return slices.Compact(slices.Sorted(slices.Values(c.paths[1:]))) }

func TestMirrorCrossesTheEndsOfTiles(t *testing.T) {
	t.Parallel()
	m := newMirror(t)
	for _, size := range []int{1, 2, 255, 256, 257, 512, 1000, 65537} {
		m.pass(numbers(size))
	}
}

func TestMirrorReadsOnlyWhatIsNew(t *testing.T) {
	m := newMirror(t, numbers(1030))
	m.restart()
	// It would mend this if it looked.
	must.Do(t, os.Remove(filepath.Join(m.dir, "tile/entries/001")))
	for _, step := range []struct {
		size int
		want string
	}{
		{1030, ""},
		{1031, "tile/0/004.p/7 tile/1/000.p/4 tile/entries/004.p/7"},
		{1281, "tile/0/004 tile/0/005.p/1 tile/1/000.p/5 tile/entries/004 tile/entries/005.p/1"},
	} {
		source := &counting{Source: numbers(step.size)}
		must.Do(t, m.update(source))
		if got := strings.Join(source.tiles(), " "); got != step.want {
			t.Errorf("size %d: fetched %q, want %q", step.size, got, step.want)
		}
	}
}

func TestMirrorRefusesAnotherHistory(t *testing.T) {
	for name, c := range map[string]struct {
		log  forge.Files
		want string
	}{
		"shorter":     {numbers(299), "cut short"},
		"as long":     {numbers(299, []byte("x")), "two histories"},
		"longer":      {numbers(299, []byte("x"), []byte("y")), "two histories"},
		"another log": {forge.Log(neighbour, entries(301)), "is of the log"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, numbers(3), numbers(300))
			before := m.files()
			m.restart()
			m.Keep = 0
			wantFault(t, m.update(c.log), noEntry, c.want)
			m.wantOnly(before)
		})
	}
}

func TestMirrorWritesNoTileThatWasNotSigned(t *testing.T) {
	honest := numbers(600)
	for path := range honest {
		for _, before := range [][]forge.Files{nil, {numbers(3)}} {
			if path == merkle.CheckpointPath {
				continue
			}
			m, altered := newMirror(t, before...), maps.Clone(honest)
			was := m.files()[merkle.CheckpointPath]
			altered[path] = slices.Clone(honest[path])
			altered[path][len(altered[path])-1] ^= 1
			wantFault(t, m.update(altered), noEntry, "signed for 600 entries")
			if now := m.files(); now[path] != nil || !bytes.Equal(now[merkle.CheckpointPath], was) {
				t.Errorf("with %s altered, it or the checkpoint was written", path)
			}
		}
	}
}

func TestMirrorGoesOnAfterAFailure(t *testing.T) {
	m, log := newMirror(t, numbers(3)), numbers(600)
	if err := m.update(failing{log, "tile/entries/002.p/88", problem.Internal}); !errors.Is(err, audit.ErrUnreachable) {
		t.Fatalf("got %v, want a log that cannot be read", err)
	}
	m.wantAll(numbers(3))
	if fetched := m.pass(log); slices.Contains(fetched, "tile/entries/000") {
		t.Errorf("it fetched again what it had: %q", fetched)
	}
}

func TestPartialTilesGoOnlyAfterTheirFullTileHasAged(t *testing.T) {
	for _, restart := range []bool{false, true} {
		m := newMirror(t, logOf(3), logOf(5), logOf(256), logOf(257), logOf(257))
		m.wantAll(withoutCheckpoint(logOf(3)))
		if restart {
			m.restart()
		}
		m.Keep = 0
		m.pass(logOf(258))
		want := logOf(258)
		maps.Copy(want, withoutCheckpoint(logOf(257))) // they have no full tile yet
		m.wantOnly(want)

		slow := m.files()
		slow[merkle.CheckpointPath] = logOf(3)[merkle.CheckpointPath]
		must.Do(t, run(t, serve(t, slow)))
	}
}

func withoutCheckpoint(files forge.Files) forge.Files {
	delete(files, merkle.CheckpointPath)
	return files
}

func TestMirrorRemovesItsOwnDraftsOnly(t *testing.T) {
	m, want := newMirror(t, numbers(3)), numbers(3)
	want["notes.ABCDEFGH.partial"] = []byte("x")
	for _, path := range []string{"checkpoint.ABCDEFGH.partial", "tile/0/000.p/4.ABCDEFGH.partial", "notes.ABCDEFGH.partial"} {
		must.Do(t, audit.Folder(m.dir).Write(path, []byte("x")))
	}
	m.restart()
	m.pass(numbers(3))
	m.wantOnly(want)
}

func TestMirrorTakesNewCosignatures(t *testing.T) {
	m, renewed := newMirror(t, logOf(5)), logOf(5)
	renewed[merkle.CheckpointPath] = []byte(seenAt(t, logOf(5), noon))
	m.pass(renewed)
}

func TestCopyMendsAnEarlierCopy(t *testing.T) {
	files := numbers(600)
	m := newMirror(t, files)
	must.Do(t, m.Close())
	must.Do(t, errors.Join(os.Remove(filepath.Join(m.dir, "tile/0/001")), audit.Folder(m.dir).Write("tile/entries/000", nil)))
	must.Do(t, audit.Copy(t.Context(), audit.Folder(m.dir), files, must.Get(policy.Open(checkpointOf(files)))(t), nil))
	m.wantOnly(files)
}

func TestAuditAwaitsAMirror(t *testing.T) {
	trusted := witnessSaying(t, checkpointOf(logOf(7)), "")
	for size, want := range map[int]error{6: audit.ErrBehind, 7: nil} {
		files := logOf(4)
		now := 4
		_, err := audit.Run(t.Context(), files, trusted, audit.Options{AskWitnesses: true, Await: func() bool {
			now++
			maps.Copy(files, logOf(now))
			return now <= size
		}})
		if !errors.Is(err, want) {
			t.Errorf("a mirror that gets to %d entries: got %v, want %v", size, err, want)
		}
	}
}
