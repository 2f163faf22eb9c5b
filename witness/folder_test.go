package witness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestAFolderKeepsOneWitnessForOneProcess(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	first := must.Get(witness.OpenFolder(dir, ""))(t)
	must.Do(t, first.Write("memory", []byte("kept")))
	_, err := witness.OpenFolder(dir, "")
	wantError(t, err, "in use by another witness")
	must.Do(t, first.Close())
	_, err = witness.OpenFolder(dir, "another")
	wantError(t, err, `not "another"`)
	name, _, _ := strings.Cut(first.Cosigner.Key, "+")
	for _, name := range []string{"", name} {
		again := must.Get(witness.OpenFolder(dir, name))(t)
		if again.Cosigner.Key != first.Cosigner.Key || string(must.Get(again.Read("memory"))(t)) != "kept" {
			t.Errorf("it is now %s", again.Cosigner.Key)
		}
		must.Do(t, again.Close())
	}
	if mode := must.Get(os.Stat(filepath.Join(dir, "witness.key")))(t).Mode(); mode.Perm() != 0o600 {
		t.Errorf("its key has the mode %v", mode)
	}
}

func TestADamagedFolderGetsNoNewKey(t *testing.T) {
	for _, tt := range []struct{ file, content, want string }{
		{"witness.key", "", "not both"},
		{"witness.vkey", "", "not both"},
		{"witness.key", "garbage", "witness.key"},
		{"witness.key", string(identity.GenerateKey().PEM()), "not of one key"},
		{"witness.vkey", "garbage", "not of one key"},
	} {
		dir := t.TempDir()
		folder := must.Get(witness.OpenFolder(dir, "w"))(t)
		must.Do(t, folder.Write(logID+".checkpoint", nil))
		must.Do(t, folder.Close())
		path := filepath.Join(dir, tt.file)
		if must.Do(t, os.Remove(path)); tt.content != "" {
			must.Do(t, os.WriteFile(path, []byte(tt.content), 0o600))
		}
		_, err := witness.OpenFolder(dir, "")
		wantError(t, err, tt.want)
	}
}

func TestARefusedFolderIsLeftAsItWas(t *testing.T) {
	dir := t.TempDir()
	must.Do(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	_, err := witness.OpenFolder(dir, "")
	wantError(t, err, `holds "notes.txt"`)
	_, err = witness.OpenFolder(filepath.Join(dir, "new"), "two words")
	wantError(t, err, "a witness's name must be")
	if entries := must.Get(os.ReadDir(dir))(t); len(entries) != 1 {
		t.Errorf("it now holds %v", entries)
	}
}

func TestACreationThatWasCutShortIsDoneAgain(t *testing.T) {
	dir := t.TempDir()
	must.Do(t, must.Get(witness.OpenFolder(dir, "w"))(t).Close())
	must.Do(t, os.Rename(filepath.Join(dir, "witness.vkey"), filepath.Join(dir, "witness.vkey.partial")))
	for range 2 {
		must.Do(t, must.Get(witness.OpenFolder(dir, "other"))(t).Close())
	}
}
