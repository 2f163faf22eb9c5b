package backup_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
)

func (s site) wantPaused() {
	s.t.Helper()
	if hold := s.Server.Ledger.Hold(); hold == nil || hold.Why != ledger.Paused {
		s.t.Fatalf("the hold is %+v", hold)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("never came true: ", what)
		}
	}
}

func TestAnOldSnapshotPausesBeforeItSigns(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.AddWitnesses(1, "all", ledgertest.OnlyRefusing)
	s.say("a", 2)
	dir := s.copyByHand()
	s.erase("a0")
	s.backUp()
	s.Stop()

	// Retention is due at once, and would be the first to sign.
	options := httpapi.Options{Ledger: ledger.Options{Retain: time.Millisecond}}
	older := site{Ledger: ledgertest.StartIn(t, dir, options), t: t}
	older.wantPaused()
	if err := older.tryAppend(); !errors.Is(err, problem.Unavailable) {
		t.Errorf("an append: %v", err)
	}
	for _, path := range []string{"/readyz", "/v1/actions/a0/content", "/api/passport?revoked=1", "/v1/bundle?run=r"} {
		older.wantAnswer(path, 503, "signing is paused")
	}
	older.wantAnswer("/v1/actions/a0/proof", 200, "")
	older.wantAnswer("/metrics", 200, "pocc_paused 1")
	older.Stop()
	if _, err := os.Stat(filepath.Join(dir, "hold")); err == nil || older.Server.Ledger.Size() != 3 {
		t.Fatalf("it has stored a hold, or has grown to %d entries", older.Server.Ledger.Size())
	}

	if _, err := backup.Resume(t.Context(), dir, backup.Evidence{}, quiet); !errors.Is(err, backup.ErrRefused) {
		t.Fatalf("resuming without the lost entries: %v", err)
	}
	refused := must.Get(ledger.OpenExisting(dir, quiet))(t) // this asks no witness
	if hold := refused.Hold(); hold == nil || hold.Why != ledger.Objected || refused.CheckPurgeable(t.Context()) != nil {
		t.Errorf("after the refusal its hold is %+v", hold)
	}
	must.Do(t, refused.Close())
	must.Get(backup.Resume(t.Context(), dir, backup.Evidence{From: source(t, s.backup)}, quiet))(t)
	must.Do(t, serve(t, dir).tryAppend())
}

func TestAnotherHistoryOfTheSameSizePauses(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnprocessableEntity, http.StatusConflict} { // by the protocol's version
		s := serve(t, t.TempDir())
		rival := serve(t, s.copyByHand())
		rival.say("x", 2)
		s.AddWitnesses(1, "all", func(i int, h http.Handler) http.Handler {
			return ledgertest.OnlyRefusing(i, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				answer := httptest.NewRecorder()
				h.ServeHTTP(answer, r)
				if answer.Code == http.StatusUnprocessableEntity {
					answer.Code = status
				}
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w)
			}))
		})
		s.say("a", 2)
		policy := must.Get(os.ReadFile(filepath.Join(s.Dir, ledger.PolicyFile)))(t)
		must.Do(t, os.WriteFile(filepath.Join(rival.Dir, ledger.PolicyFile), policy, 0o600))
		rival.Restart()
		rival.wantPaused()
	}
}

func TestAnUnsignedRefusalNeverLasts(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	var lies [3]atomic.Bool
	s.AddWitnesses(3, "2", func(i int, h http.Handler) http.Handler { return ledgertest.Lying(&lies[i])(i, h) })
	lies[0].Store(true)
	s.Restart()
	s.say("a minority does not pause it", 1)

	lies[1].Store(true)
	action := must.Get(s.Server.Ledger.State([]byte(`{"statement": {"type": "content.erase", "before": "2020-01-01T00:00:00Z"}}`)))(t)
	eventually(t, "a quorum refuses", func() bool { return s.Witnesses.Status().Items[1].Failing })
	if err := s.Server.Ledger.Health(); err != nil {
		t.Fatalf("a running ledger has stopped after entry %d: %v", action.Index, err)
	}

	s.Restart()
	s.wantPaused()
	lies[1].Store(false)
	eventually(t, "the pause ends", func() bool { return s.Server.Ledger.Health() == nil })
	must.Do(t, s.tryAppend())
}

func TestAWitnessThatDoesNotAnswerOnlyDelaysTheStart(t *testing.T) {
	t.Parallel()
	s, release := serve(t, t.TempDir()), make(chan struct{})
	defer close(release)
	s.AddWitnesses(1, "all", func(int, http.Handler) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release })
	})
	must.Do(t, s.Server.Ledger.Health())
}

func TestOverrulingLastsUntilTheWitnessCosigns(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	var lies atomic.Bool
	s.AddWitnesses(1, "all", ledgertest.Lying(&lies))
	s.backUp()
	s.Stop()
	lies.Store(true)
	for _, dir := range []string{s.Dir, s.restore()} {
		resumed := must.Get(backup.Resume(t.Context(), dir, backup.Evidence{None: true}, quiet))(t)
		if len(resumed.Overruled) != 1 {
			t.Fatalf("got %+v", resumed)
		}
		lies.Store(true)
		again := serve(t, dir)
		again.Restart()
		must.Do(t, again.Server.Ledger.Health())

		lies.Store(false)
		again.Restart()
		eventually(t, "the witness counts again", func() bool {
			return string(must.Get(os.ReadFile(filepath.Join(dir, "overruled")))(t)) == "\n"
		})
		lies.Store(true)
		again.Restart()
		again.wantPaused()
	}
}

// The protocol lets a witness publish a checkpoint that is an hour old.
func TestResumeDoesNotGoByAStaleCheckpoint(t *testing.T) {
	s := serve(t, t.TempDir())
	stale := s.note()
	s.AddWitnesses(1, "all", func(_ int, h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				_, _ = w.Write([]byte(stale))
				return
			}
			h.ServeHTTP(w, r)
		})
	})
	s.backUp()
	s.say("a", 2)
	if _, err := backup.Resume(t.Context(), s.restore(), backup.Evidence{}, quiet); !errors.Is(err, backup.ErrBehind) {
		t.Errorf("got %v", err)
	}
}

func TestALedgerWithoutItsKeyDoesNotLackWhatItCannotProve(t *testing.T) {
	for _, wrap := range []func(int, http.Handler) http.Handler{ledgertest.OnlyRefusing, nil} {
		s := serve(t, t.TempDir())
		s.AddWitnesses(1, "all", wrap)
		early := s.note()
		s.say("a", 2)
		s.Stop()
		must.Do(t, errors.Join(os.Remove(filepath.Join(s.Dir, "log.key")), os.Remove(filepath.Join(s.Dir, "head.sig"))))
		must.Do(t, os.WriteFile(filepath.Join(s.Dir, "witnessed"), []byte(early), 0o600))
		s.Restart()
		if why := s.Server.Ledger.Hold().Why; why != ledger.KeyLost {
			t.Errorf("it is on hold as %q", why)
		}
		if wrap == nil {
			eventually(t, "it takes the witness's checkpoint", func() bool { return s.Server.Ledger.Checkpoint().Size == 3 })
		}
	}
}
