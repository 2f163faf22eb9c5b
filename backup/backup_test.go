package backup_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestABackupFollowsEntriesContentErasuresAndTokens(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	s.say("a", 300)
	gone := must.Get(s.Dial().CreateToken(ctx, api.Grant{Name: "gone", Scopes: []api.Scope{api.ScopeRead}}))(t)
	late := must.Get(s.Dial().Agent(alice).Sign(client.Assert(client.Text("text of late.")), client.WithID("late")))(t)
	must.Get(s.Dial().Append(ctx, must.Get(schema.Parse(late.Bytes()))(t)))(t)
	s.erase("a1")
	s.backUp()
	s.say("b", 300)
	must.Get(s.Dial().Append(ctx, late))(t)
	s.erase("a2")
	must.Get(s.Dial().RevokeToken(ctx, gone.ID))(t)
	s.backUp()
	if holdsText(t, s.backup, "a1") || holdsText(t, s.backup, "a2") {
		t.Error("the backup holds what was erased")
	}

	dir := s.restore()
	must.Get(backup.Resume(ctx, dir, backup.Evidence{Checkpoints: []string{s.note()}}, quiet))(t)
	back := serve(t, dir)
	for id, want := range map[string]api.ContentStatus{"a0": api.Stored, "a1": api.Erased, "a2": api.Erased, "b299": api.Stored, "late": api.Stored} {
		if got := must.Get(back.Dial().Get(ctx, id))(t).Content; got != want {
			t.Errorf("the content of %s is %q", id, got)
		}
	}
	if tokens := must.Get(back.Dial().Credentials(ctx))(t).Items; back.note() != s.note() || len(tokens) != 1 {
		t.Errorf("it has the tokens %v, and the checkpoint %s", tokens, back.note())
	}
	must.Do(t, back.tryAppend())
}

func TestARestoredLedgerSignsOnlyOnceItHasCaughtUp(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	s.say("a", 5)
	s.backUp()
	old := s.note()
	s.say("b", 5)
	s.erase("a0")
	dir := s.restore()

	held := serve(t, dir)
	if r := must.Get(held.Dial().Get(ctx, "a0"))(t); r.Action.Attached != nil || held.note() != old {
		t.Errorf("on hold, it shows %+v under %s", r.Action.Attached, held.note())
	}
	if err := held.tryAppend(); !errors.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), "poccd resume") {
		t.Errorf("an append on hold: %v", err)
	}
	held.Stop()
	for _, step := range []struct {
		evidence backup.Evidence
		want     error
	}{
		{backup.Evidence{}, backup.ErrNoEvidence},
		{backup.Evidence{Checkpoints: []string{serve(t, t.TempDir()).note()}}, problem.BadRequest},
		{backup.Evidence{Checkpoints: []string{s.note(), old}}, backup.ErrBehind},
		{backup.Evidence{Checkpoints: []string{old}, None: true}, backup.ErrBehind}, // it does not forget
		{backup.Evidence{Checkpoints: []string{old}, From: source(t, s.export())}, backup.ErrNoEvidence},
		{backup.Evidence{Checkpoints: []string{s.note()}}, nil},
	} {
		if _, err := backup.Resume(ctx, dir, step.evidence, quiet); !errors.Is(err, step.want) {
			t.Fatalf("got %v, want %v", err, step.want)
		}
	}
	if back := serve(t, dir); back.note() != s.note() || holdsText(t, dir, "a0") || back.tryAppend() != nil {
		t.Errorf("it has %s, and the erased text: %t", back.note(), holdsText(t, dir, "a0"))
	}
}

func TestWitnessesSayHowFarTheLogHadGot(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	var publishes atomic.Bool
	witnesses := s.AddWitnesses(2, "all", func(_ int, h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && !publishes.Load() {
				r.URL.Path = "/absent"
			}
			h.ServeHTTP(w, r)
		})
	})
	s.say("a", 3)
	s.backUp()
	behind := s.restore()
	s.say("b", 3)
	s.backUp()
	s.Stop()
	if _, err := backup.Resume(ctx, behind, backup.Evidence{}, quiet); !errors.Is(err, backup.ErrBehind) {
		t.Errorf("the older backup, with witnesses that publish nothing: %v", err)
	}
	must.Get(backup.Resume(ctx, s.restore(), backup.Evidence{}, quiet))(t)
	publishes.Store(true)
	if _, err := backup.Resume(ctx, behind, backup.Evidence{None: true}, quiet); !errors.Is(err, backup.ErrBehind) {
		t.Errorf("the older backup: %v", err)
	}
	whole, unheard := s.restore(), s.restore()
	if r := must.Get(backup.Resume(ctx, whole, backup.Evidence{}, quiet))(t); r.Witnesses["w2"] != 7 {
		t.Errorf("got %+v", r)
	}
	witnesses[0].Close()
	if _, err := backup.Resume(ctx, unheard, backup.Evidence{Checkpoints: []string{s.note()}}, quiet); !errors.Is(err, backup.ErrNoEvidence) {
		t.Errorf("with one of two witnesses: %v", err)
	}
}

func TestACopyByHandStopsWhenAClientShowsItMore(t *testing.T) {
	s := serve(t, t.TempDir())
	older := serve(t, s.copyByHand())
	s.say("a", 2)
	config := older.Config
	config.Since = s.note()
	if _, err := client.Dial(t.Context(), config); !errors.Is(err, client.ErrInconsistent) {
		t.Fatalf("dialling: %v", err)
	}
	for range 2 {
		if err := older.tryAppend(); !errors.Is(err, problem.Unavailable) {
			t.Errorf("an append: %v", err)
		}
		older.Restart()
	}
	must.Do(t, s.tryAppend())
}

func TestACopyByHandStopsWhenAWitnessHasSeenMore(t *testing.T) {
	s := serve(t, t.TempDir())
	s.AddWitnesses(1, "all", nil)
	dir := s.copyByHand()
	s.say("a", 2)
	older := serve(t, dir)
	for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); older.Server.Ledger.Hold() == nil; {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal("it goes on signing")
		}
	}
}

func TestAStrayCopyCanBeDisowned(t *testing.T) {
	s, ctx := serve(t, t.TempDir()), t.Context()
	stray := serve(t, s.copyByHand())
	stray.say("x", 1)
	s.AddWitnesses(1, "all", nil)
	s.say("a", 2)
	show := func() { must.Get(s.Dial().Post(ctx, "v1/checkpoints", "text/plain", []byte(stray.note())))(t) }
	show()
	s.Stop()
	if _, err := backup.Resume(ctx, s.Dir, backup.Evidence{None: true}, quiet); !errors.Is(err, audit.ErrForked) {
		t.Fatalf("got %v", err)
	}
	must.Get(backup.Resume(ctx, s.Dir, backup.Evidence{Disown: true}, quiet))(t)
	s.Restart()
	show()
	must.Do(t, s.tryAppend())
}

func TestWhatABackupRefuses(t *testing.T) {
	s := serve(t, t.TempDir())
	older, other := serve(t, s.copyByHand()), s.copyByHand()
	s.say("a", 3)
	s.backUp()
	if err := older.tryBackUp(s.backup); err == nil || !strings.Contains(err.Error(), "older copy") {
		t.Errorf("an older copy: %v", err)
	}
	older.say("x", 2)
	if err := older.tryBackUp(s.backup); !errors.Is(err, audit.ErrForked) {
		t.Errorf("a shorter fork: %v", err)
	}
	older.say("y", 5)
	if err := older.tryBackUp(s.backup); err == nil || !strings.Contains(err.Error(), "another history") {
		t.Errorf("a longer fork: %v", err)
	}
	if err := serve(t, t.TempDir()).tryBackUp(s.backup); err == nil {
		t.Error("it takes another ledger")
	}
	if err := s.tryBackUp(other); err == nil || !strings.Contains(err.Error(), "holds a ledger already") {
		t.Errorf("into a ledger's own folder: %v", err)
	}
	if _, err := backup.Resume(t.Context(), s.backup, backup.Evidence{None: true}, quiet); err == nil {
		t.Error("a backup has become a ledger")
	}
	if back := serve(t, s.restore()); back.note() != s.note() {
		t.Errorf("the backup has become %s", back.note())
	}
}

func TestADamagedBackupIsNotRestored(t *testing.T) {
	for name, text := range map[string]string{"log.db": `"a7"`, "content.dat": "text of a7."} {
		s, dir := serve(t, t.TempDir()), t.TempDir()
		s.say("a", 300)
		s.backUp()
		flip(t, filepath.Join(s.backup, name), text, 1)
		from := *source(t, s.backup)
		if _, err := (backup.Restorer{Dir: dir, Options: quiet}).Run(t.Context(), from); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := backup.Resume(t.Context(), dir, backup.Evidence{None: true}, quiet); err == nil {
			t.Errorf("%s: what was left of the restore has been resumed", name)
		}
		if done, err := (backup.Restorer{Dir: dir, Options: quiet, SkipDamaged: true}).Run(t.Context(), from); (err == nil) != (name == "content.dat") || err == nil && len(done.Skipped) != 1 {
			t.Errorf("%s, without damaged content: %+v, %v", name, done, err)
		}
	}
}

// flip changes a bit near each place where a file has some text.
func flip(t *testing.T, path, text string, offset int) {
	file := must.Get(os.ReadFile(path))(t)
	for at, rest := 0, string(file); strings.Contains(rest[at:], text); at++ {
		at += strings.Index(rest[at:], text)
		file[at+offset] ^= 1
	}
	must.Do(t, os.WriteFile(path, file, 0o600))
}
