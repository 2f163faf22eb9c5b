package audit_test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// grownLog has the checkpoint of 3 entries, and only the full tiles that have
// since replaced its partial ones.
func grownLog() forge.Files {
	files := logOf(256)
	files[merkle.CheckpointPath] = logOf(3)[merkle.CheckpointPath]
	return files
}

// serve publishes a source over HTTP, with a problem for whatever it lacks.
func serve(t *testing.T, source audit.Source) audit.Source {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, err := source.Fetch(r.Context(), strings.TrimPrefix(r.URL.Path, "/"))
		if err != nil {
			code, ok := errors.AsType[problem.Code](err)
			if !ok {
				code = problem.NotFound
			}
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(code.Status())
			file = []byte(`{"code":"` + code + `","detail":"as the test wishes"}`)
		}
		_, _ = w.Write(file)
	}))
	t.Cleanup(server.Close)
	return must.Get(client.NewConn(client.Config{URL: server.URL, RetryFor: -1}))(t)
}

func TestFullTileStandsInForPartial(t *testing.T) {
	for name, source := range map[string]audit.Source{"export": grownLog(), "server": serve(t, grownLog())} {
		if report, err := audit.Run(t.Context(), source, policy, audit.Options{}); err != nil || report.Actions["REASON"] != 2 {
			t.Errorf("%s: got %v, %v; want just the checkpoint's entries", name, report.Actions, err)
		}
	}
}

func TestUnreadableFullTileIsNotAFault(t *testing.T) {
	wantUndecided(t, run(t, failing{grownLog(), "tile/0/000", fs.ErrPermission}), fs.ErrPermission)
}

func TestHTTPErrorIsNotAFault(t *testing.T) {
	for _, path := range []string{merkle.CheckpointPath, "tile/0/000.p/3", "tile/entries/000.p/3"} {
		for _, code := range []problem.Code{problem.Unauthorized, problem.NotFound, problem.Internal} {
			t.Run(path+" "+string(code), func(t *testing.T) {
				wantUndecided(t, run(t, serve(t, failing{logOf(3), path, code})), code)
			})
		}
	}
	t.Run("an upper tile", func(t *testing.T) {
		wantUndecided(t, run(t, serve(t, failing{logOf(256), "tile/1/000.p/1", problem.Internal})), problem.Internal)
	})
}

func copyOf(t *testing.T, source audit.Source, checkpoint string) (audit.Folder, error) {
	folder := audit.Folder(filepath.Join(t.TempDir(), "export"))
	return folder, audit.Copy(t.Context(), folder, source, must.Get(policy.Open(checkpoint))(t), nil)
}

func TestCopy(t *testing.T) {
	for _, size := range []int{1, 256, 513} {
		files := logOf(size)
		folder, err := copyOf(t, files, checkpointOf(files))
		must.Do(t, err)
		for path, want := range files {
			if got, err := os.ReadFile(filepath.Join(string(folder), path)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("size %d: %s differs (%v)", size, path, err)
			}
		}
	}
}

func TestCopyOfAGrownLogPasses(t *testing.T) {
	// The source's own checkpoint has moved on, and its partial tiles are gone.
	folder, err := copyOf(t, logOf(256), checkpointOf(logOf(3)))
	must.Do(t, err)
	if report, err := audit.Run(t.Context(), folder, policy, audit.Options{}); err != nil || report.Checkpoint.Size != 3 {
		t.Errorf("got size %d, %v; want 3", report.Checkpoint.Size, err)
	}
}

func TestUnfinishedCopyIsNotALog(t *testing.T) {
	files := logOf(257)
	folder, err := copyOf(t, failing{files, "tile/1/000.p/1", problem.Internal}, checkpointOf(files))
	if !errors.Is(err, problem.Internal) {
		t.Errorf("got %v, want the source's error", err)
	}
	wantUndecided(t, run(t, folder), fs.ErrNotExist)
}

func TestFolderThatLacksABundle(t *testing.T) {
	files := logOf(3)
	folder, err := copyOf(t, files, checkpointOf(files))
	must.Do(t, err)
	must.Do(t, os.RemoveAll(filepath.Join(string(folder), "tile", "entries")))
	wantFault(t, run(t, folder), 0, "lacks tile/entries/000.p/3")
}
