package ledger

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A backup is the folder of a ledger that has been shut down, with what it held
// and how it answered.
type backup struct {
	files   files
	actions []*schema.Signed
	answers map[string]string
}

func newBackup(t *testing.T, rounds int) backup {
	r := rigOf(t, nil)
	r.options.FoldAfter = 100
	must.Do(t, r.open())
	b := backup{actions: r.fill(rounds)}
	b.answers = r.answers(b.actions)
	r.close()
	b.files = r.files()
	return b
}

// with returns a closed copy in which one file has other content, or if that is
// nil is missing.
func (b backup) with(t *testing.T, name string, content []byte) *rig {
	changed := maps.Clone(b.files)
	if changed[name] = content; content == nil {
		delete(changed, name)
	}
	return rigOf(t, changed)
}

// mustMatch checks that r opens, and answers as the original did.
func (b backup) mustMatch(r *rig) {
	r.t.Helper()
	must.Do(r.t, r.open())
	got := r.answers(b.actions)
	for question, want := range b.answers {
		if got[question] != want {
			r.t.Fatalf("%s:\n got %s\nwant %s", question, got[question], want)
		}
	}
}

func TestCreation(t *testing.T) {
	r := rigOf(t, nil)
	created := 0
	r.dir, r.options.Origin = filepath.Join(r.dir, "not", "there"), ""
	r.options.OnCreate = func() error { created++; return nil }
	must.Do(t, r.open())
	info, checkpoint := r.Info(), r.Checkpoint()
	if genesis := must.Get(r.Get(dag.GenesisID, api.Query{}))(t); genesis.Index != 0 || checkpoint.Size != 1 {
		t.Errorf("the genesis is entry %d of %d", genesis.Index, checkpoint.Size)
	}
	if key := must.Get(identity.ReadKey(r.path(AuthorityKeyFile)))(t); key.DID() != info.Authority {
		t.Errorf("the authority is %s, but its file holds %s", info.Authority, key)
	}
	for _, name := range []string{".", logKeyFile, AuthorityKeyFile, logFile, indexFile, contentFile, contentMapFile} {
		if mode := must.Get(os.Stat(r.path(name)))(t).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
	if r.restart(); r.Info() != info || r.Checkpoint().Note != checkpoint.Note || created != 1 {
		t.Errorf("after a restart: %+v, created %d times", r.Info(), created)
	}

	other := rigOf(t, nil)
	other.options.Origin = ""
	must.Do(t, os.Mkdir(other.path("lost+found"), 0o700)) // a fresh volume counts as empty
	must.Do(t, other.open())
	if second := other.Info(); second.Origin == info.Origin || second.Authority == info.Authority {
		t.Errorf("two new ledgers are alike: %+v", second)
	}
}

func TestInterruptedCreationStartsAgain(t *testing.T) {
	r := rigOf(t, nil)
	r.options.OnCreate = func() error { return errors.New("disk full") }
	r.mustRefuse("disk full")
	remains := r.files()
	// A crash can leave any of them, and the last one half written.
	left := files{unfinishedFile: remains[unfinishedFile]}
	for _, name := range []string{logFile, headFile, logKeyFile, AuthorityKeyFile, formatFile} {
		for _, content := range [][]byte{remains[name][:len(remains[name])/2], remains[name]} {
			left[name] = content
			again := rigOf(t, left)
			must.Do(t, again.open())
			if _, unfinished := again.files()[unfinishedFile]; unfinished || again.Checkpoint().Size != 1 {
				t.Errorf("after %s: the ledger is not a finished, new one", name)
			}
		}
	}
}

func TestBackupRestoredOverInterruptedCreationIsKept(t *testing.T) {
	b := newBackup(t, 1)
	r := b.with(t, unfinishedFile, []byte{})
	r.mustRefuse("delete", unfinishedFile)
	must.Do(t, os.Remove(r.path(unfinishedFile)))
	b.mustMatch(r)
}

func TestEachFileLostOrReplaced(t *testing.T) {
	b, other := newBackup(t, 2), newBackup(t, 2)
	const repaired = ""
	for name, causes := range map[string]struct{ lost, swapped, garbled string }{
		formatFile:     {"missing or empty", repaired, "this release reads only"},
		signatureFile:  {repaired, repaired, repaired},
		logFile:        {"missing or empty", "different roots", "damaged"},
		headFile:       {"missing or empty", "different roots", "damaged"},
		contentFile:    {"missing or empty", "another ledger's", "damaged"},
		contentMapFile: {repaired, repaired, repaired},
		indexFile:      {repaired, "delete the index", repaired},
		PolicyFile:     {repaired, "does not name this ledger", "line 1"},
	} {
		for _, tc := range []struct {
			how, cause string
			content    []byte
		}{
			{"missing", causes.lost, nil},
			{"empty", causes.lost, []byte{}},
			{"another ledger's", causes.swapped, other.files[name]},
			{"garbled", causes.garbled, []byte("poccd data folder, format 2\n")},
		} {
			t.Run(name+" "+tc.how, func(t *testing.T) {
				r := b.with(t, name, tc.content)
				if tc.cause == repaired {
					b.mustMatch(r)
					return
				}
				before := r.files()
				r.mustRefuse(name, tc.cause)
				after := r.files()
				// Opening the index is a write, though of nothing new.
				after[indexFile] = before[indexFile]
				if !maps.EqualFunc(before, after, bytes.Equal) {
					t.Error("the refusal changed the folder")
				}
				must.Do(t, os.WriteFile(r.path(name), b.files[name], 0o600))
				b.mustMatch(r)
			})
		}
	}
}

func TestOperatorsPolicyIsKept(t *testing.T) {
	b := newBackup(t, 1)
	edited := append([]byte("# ours\r\n"), b.files[PolicyFile]...)
	r := b.with(t, PolicyFile, edited)
	if b.mustMatch(r); !bytes.Equal(r.files()[PolicyFile], edited) {
		t.Error("the policy was rewritten")
	}
}

func TestFolderInUse(t *testing.T) {
	first, second := newRig(t), rigOf(t, nil)
	second.dir = first.dir
	second.mustRefuse("in use")
	second.mustRefuse("in use") // the first refusal has not released the lock
	first.add(first.assertion("a"))
	first.close()
	must.Do(t, second.open())
}

func TestOrigin(t *testing.T) {
	r := newRig(t)
	r.close()
	r.options.Origin = "ledger.test/other"
	r.mustRefuse(origin, "ledger.test/other")
	r.options.Origin = ""
	must.Do(t, r.open())

	unfit := rigOf(t, nil)
	unfit.options.Origin = "has space"
	if unfit.mustRefuse(merkle.CheckOrigin("has space").Error()); len(unfit.files()) > 0 {
		t.Error("a bad origin left files behind")
	}
}

func TestForeignFolderIsLeftUntouched(t *testing.T) {
	r := rigOf(t, files{"thesis.tex": []byte("years of work"), headFile: []byte("of another program")})
	r.mustRefuse(r.dir, "not empty")
	if names := slices.Sorted(maps.Keys(r.files())); !slices.Equal(names, []string{headFile, "thesis.tex"}) {
		t.Errorf("the folder now holds %q", names)
	}
}
