package durable_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/must"
)

func TestCreateNeverReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.key")
	must.Do(t, durable.Create(path, []byte("first"), 0o600))
	if err := durable.Create(path, []byte("second"), 0o644); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again: got %v", err)
	}
	if got := must.Get(os.ReadFile(path))(t); string(got) != "first" {
		t.Errorf("the file holds %q", got)
	}
	if mode := must.Get(os.Stat(path))(t).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file has mode %v", mode)
	}
}

func TestReplaceIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	path, full := filepath.Join(dir, "export"), errors.New("the disk is full")
	must.Do(t, durable.Replace(path, 0o600, durable.Bytes([]byte("first"))))
	must.Do(t, durable.Replace(path, 0o600, durable.Bytes([]byte("second"))))
	err := durable.Replace(path, 0o600, func(w io.Writer) error { return errors.Join(durable.Bytes([]byte("half"))(w), full) })
	if got, left := must.Get(os.ReadFile(path))(t), must.Get(os.ReadDir(dir))(t); !errors.Is(err, full) || string(got) != "second" || len(left) != 1 {
		t.Errorf("got %v; the file holds %q, and the folder %v", err, got, left)
	}
}

func TestReplaceKeepsWhatIsNoPlainFile(t *testing.T) {
	dir := t.TempDir()
	if err := durable.Replace(dir, 0o600, durable.Bytes(nil)); err == nil || !strings.Contains(err.Error(), "not a plain file") {
		t.Errorf("replacing a folder gave %v", err)
	}
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	must.Do(t, durable.Create(path, nil, 0o600))
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	must.Do(t, durable.Replace(link, 0o600, durable.Bytes([]byte("new"))))
	if got := must.Get(os.ReadFile(path))(t); string(got) != "new" {
		t.Errorf("the link's file holds %q", got)
	}
}

func TestRemoveFreesTheName(t *testing.T) {
	t.Chdir(t.TempDir()) // a bare name has a folder to sync too
	must.Do(t, durable.Create("token", nil, 0o600))
	must.Do(t, durable.Remove("token"))
	if err := durable.Remove("token"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("removing it again: got %v", err)
	}
}

func TestAMissingFolderIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "file")
	if err := durable.Create(path, nil, 0o600); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Create: got %v", err)
	}
	if err := durable.SyncName(path); !errors.Is(err, fs.ErrNotExist) && runtime.GOOS != "windows" {
		t.Errorf("SyncName: got %v", err)
	}
}
