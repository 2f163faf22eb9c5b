package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/must"
)

func TestMendGoesRoundTheWholeFolder(t *testing.T) {
	t.Parallel()
	files := numbers(9000) // which takes three calls
	m := newMirror(t, files)
	round := func() (mended, fetched []string) {
		source := &counting{Source: files}
		for range 3 {
			mended = append(mended, must.Get(m.Mend(t.Context(), source))(t)...)
		}
		return slices.Sorted(slices.Values(mended)), source.paths
	}
	if mended, fetched := round(); mended != nil || fetched != nil {
		t.Errorf("for a sound folder it wrote %q, and fetched %q", mended, fetched)
	}
	lost := []string{"checkpoint", "tile/0/017", "tile/1/000.p/35", "tile/entries/000", "tile/entries/035.p/40"}
	for _, path := range lost {
		must.Do(t, os.Remove(filepath.Join(m.dir, path)))
	}
	must.Do(t, audit.Folder(m.dir).Write("tile/entries/033", files["tile/entries/032"]))
	if mended, _ := round(); !slices.Equal(mended, slices.Insert(lost, 4, "tile/entries/033")) {
		t.Errorf("it mended %q", mended)
	}
	m.wantOnly(files)
}

func TestNewFolderIsPrivate(t *testing.T) {
	files := logOf(1)
	folder, err := copyOf(t, files, checkpointOf(files))
	must.Do(t, err)
	for _, want := range []os.FileMode{0o700, 0o750} { // a mode that the operator has set stays
		if got := must.Get(os.Stat(string(folder)))(t).Mode().Perm(); got != want {
			t.Errorf("the folder has the mode %o, want %o", got, want)
		}
		must.Do(t, os.Chmod(string(folder), 0o750))
		must.Do(t, audit.Copy(t.Context(), folder, files, must.Get(policy.Open(checkpointOf(files)))(t), nil))
	}
}
