package backup_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
)

func grant(t *testing.T, dir, name string) api.Token {
	return must.Get(auth.NewStore(dir).Create(api.Grant{Name: name, Scopes: []api.Scope{api.ScopeAdmin}}))(t)
}

func accepts(dir string, token api.Token) bool {
	_, err := auth.NewStore(dir).Authenticate(token.Secret)
	return err == nil
}

// accessFiles returns the files that say who may use a folder, and whether it may sign.
func accessFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	tokens := must.Get(fs.Glob(os.DirFS(dir), "tokens/*"))(t)
	for _, name := range append(tokens, ledger.PolicyFile, "hold") {
		files[name] = string(must.Get(os.ReadFile(filepath.Join(dir, name)))(t))
	}
	return files
}

func TestARefusedPassChangesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	stolen := grant(t, s.Dir, "stolen")
	withoutWitnesses := serve(t, s.copyByHand())
	s.AddWitnesses(1, "all", nil)
	s.say("a", 2)
	sameSize := serve(t, s.copyByHand())
	must.Do(t, s.Dial().RevokeToken(t.Context(), stolen.ID))
	grant(t, s.Dir, "fresh")
	s.backUp()
	before := accessFiles(t, s.backup)
	wantRefusal := func(err error, why string) {
		t.Helper()
		if _, refused := errors.AsType[*audit.Fault](err); !refused || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
		if !maps.Equal(before, accessFiles(t, s.backup)) {
			t.Fatalf("the pass that was refused with %q has changed the backup", err)
		}
	}
	wantRefusal(sameSize.tryBackUp(s.backup), stolen.ID)

	// With the token revoked there too, only its log shows what it is.
	must.Do(t, withoutWitnesses.Dial().RevokeToken(t.Context(), stolen.ID))
	wantRefusal(withoutWitnesses.tryBackUp(s.backup), "its backup has 3")
	oldFolderTrueServer := withoutWitnesses.servedAt(s.Config.URL)
	to := must.Get(backup.Open(t.Context(), s.backup, s.live(), quiet))(t)
	wantRefusal(errors.Join(to.Update(t.Context(), oldFolderTrueServer), to.Close()), "not the folder")
	withoutWitnesses.say("x", 5)
	wantRefusal(withoutWitnesses.tryBackUp(s.backup), "another history")

	must.Do(t, sameSize.Dial().RevokeToken(t.Context(), stolen.ID))
	must.Do(t, sameSize.tryBackUp(s.backup))
	s.backUp()
	if !maps.Equal(before, accessFiles(t, s.backup)) {
		t.Error("a token that the snapshot never had has not come back with the true ledger")
	}
}

func TestResumeTakesTheRevocationsOfALaterBackup(t *testing.T) {
	t.Parallel()
	s, ctx := serve(t, t.TempDir()), t.Context()
	unrecorded, recorded := grant(t, s.Dir, "unrecorded"), grant(t, s.Dir, "recorded")
	s.backUp()
	dir := s.restore()
	s.say("a", 2)
	must.Do(t, s.Dial().RevokeToken(ctx, unrecorded.ID))
	for _, record := range must.Get(filepath.Glob(filepath.Join(s.Dir, "tokens", "*.revoked")))(t) {
		must.Do(t, os.Remove(record)) // the first release wrote none
	}
	must.Do(t, s.Dial().RevokeToken(ctx, recorded.ID))
	later := t.TempDir()
	must.Do(t, s.tryBackUp(later))
	afterRestore := grant(t, dir, "made after the restore")

	evidence := backup.Evidence{From: source(t, later), Checkpoints: []string{s.note()}}
	resumed := must.Get(backup.Resume(ctx, dir, evidence, quiet))(t)
	if accepts(dir, unrecorded) || accepts(dir, recorded) || !accepts(dir, afterRestore) {
		t.Errorf("it accepts %+v", resumed.Valid)
	}
	if !slices.Contains(resumed.Revoked, recorded.ID) || len(resumed.Valid.Items) != 2 || resumed.WithoutContent != 0 {
		t.Errorf("got %+v", resumed)
	}
}

func TestResumeComparesAFolderThatIsNotOnHold(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	dir := s.copyByHand()
	s.say("a", 1)
	for _, evidence := range []backup.Evidence{{Checkpoints: []string{s.note()}}, {None: true}} {
		if _, err := backup.Resume(t.Context(), dir, evidence, quiet); !errors.Is(err, backup.ErrBehind) {
			t.Errorf("%+v gives %v", evidence, err)
		}
	}
}
