package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

func TestMonitorKeepsItsPlace(t *testing.T) {
	w := newWatch(t, policy)
	for _, step := range []struct {
		size int
		read []string
	}{
		{1, []string{"000.p/1"}}, {255, []string{"000.p/255"}}, {256, []string{"000"}}, {256, nil},
		{257, []string{"001.p/1"}}, {515, []string{"001", "002.p/3"}}, {520, []string{"002.p/8"}}, {520, nil},
	} {
		s := w.pass(logOf(step.size))
		if w.wantRead(step.read...); s.Checkpoint.Size != uint64(step.size) || s.Actions[schema.Reason] != uint64(step.size-1) || s.Charter != charter {
			t.Errorf("at %d entries: %+v", step.size, s.Report)
		}
		w.restart()
	}
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	if changed := change(must.Get(os.ReadFile(path))(t)); changed != nil {
		must.Do(t, os.WriteFile(path, changed, 0o600))
	} else {
		must.Do(t, os.Remove(path))
	}
}

func TestJournalIsOnlyACache(t *testing.T) {
	for name, c := range map[string]struct {
		file   string
		change func([]byte) []byte
		read   []string
	}{
		"missing":            {"journal", func([]byte) []byte { return nil }, []string{"000.p/9"}},
		"cut short":          {"journal", func(b []byte) []byte { return b[:len(b)-1] }, []string{"000.p/9"}},
		"changed":            {"journal", func(b []byte) []byte { b[len(b)/2]++; return b }, []string{"000.p/9"}},
		"of another release": {"place.json", func(b []byte) []byte { return replace(b, `"layout `, `"old `) }, []string{"000.p/9"}},
		"with a torn tail":   {"journal", func(b []byte) []byte { return slices.Concat(b, b[:50]) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatch(t, policy)
			w.pass(logOf(9))
			w.stop()
			edit(t, filepath.Join(w.dir, c.file), c.change)
			w.restart()
			wantFork(t, w.fail(logOf(8, entryOf(thought("other"), agent, noon))), policy, "showed before")
			w.restart()
			w.pass(logOf(9))
			w.wantRead(c.read...)
			w.restart()
			w.pass(logOf(9))
			w.wantRead()
			w.pass(logOf(10))
			w.restart()
			w.pass(logOf(10))
			w.wantRead()
		})
	}
}

func wantRefused(t *testing.T, dir string, policy *merkle.Policy, text string) {
	t.Helper()
	m, err := audit.OpenMonitor(dir, logOf(1), policy)
	if err == nil {
		must.Do(t, m.Close())
	}
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

func TestFolderThatCannotBeUsed(t *testing.T) {
	w := newWatch(t, policy)
	w.pass(logOf(3))
	wantRefused(t, w.dir, policy, "in use by another monitor")
	w.stop()
	wantRefused(t, w.dir, fixed(merkle.ParsePolicy(merkle.PolicyFile(fixed(merkle.LogKey(origin, stranger.Public()))))), "its own folder")

	path := filepath.Join(w.dir, "place.json")
	whole := must.Get(os.ReadFile(path))(t)
	for _, c := range []struct {
		file []byte
		want string
	}{
		{[]byte{}, "damaged"}, {whole[:len(whole)/2], "damaged"}, {[]byte("{}"), "damaged"},
		{replace(whole, `"checkpoint"`, `"checkpoinu"`), "damaged"},
		{replace(whole, `\n3\n`, `\n2\n`), "does not fit the policy"},
	} {
		must.Do(t, os.WriteFile(path, c.file, 0o600))
		wantRefused(t, w.dir, policy, c.want)
	}
	must.Do(t, os.WriteFile(path, whole, 0o600))
	w.restart() // so no refusal has kept the lock, or harmed the journal
	w.pass(logOf(3))
	w.wantRead()
}

func TestForeignFolderIsLeftAlone(t *testing.T) {
	for _, name := range []string{"notes.txt", "journal"} {
		dir := t.TempDir()
		must.Do(t, os.WriteFile(filepath.Join(dir, name), []byte("dear diary"), 0o600))
		wantRefused(t, dir, policy, "not a monitor's folder")
		if kept := must.Get(os.ReadFile(filepath.Join(dir, name)))(t); string(kept) != "dear diary" || len(must.Get(os.ReadDir(dir))(t)) != 1 {
			t.Errorf("the folder was changed, and its %s holds %q", name, kept)
		}
	}
}
