package durable_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
