package backup_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

func TestObjectorsThatBlockEveryQuorumPauseAnOldSnapshot(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	var secondIsDown atomic.Bool
	s.AddWitnesses(2, "all", func(i int, h http.Handler) http.Handler {
		return ledgertest.OnlyRefusing(i, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if i == 1 && secondIsDown.Load() {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			h.ServeHTTP(w, r)
		}))
	})
	s.say("a", 2)
	dir := s.copyByHand()
	s.erase("a0")
	must.Get(s.Witnesses.Await(t.Context(), s.Server.Ledger.Size()))(t)
	s.Stop()
	secondIsDown.Store(true)

	older := serve(t, dir)
	older.wantPaused()
	older.wantAnswer("/v1/actions/a0/content", 503, "signing is paused")
	if err := older.tryAppend(); !errors.Is(err, problem.Unavailable) {
		t.Errorf("an append: %v", err)
	}
	older.Stop()

	must.Get(backup.Resume(t.Context(), dir, backup.Evidence{None: true}, quiet))(t)
	must.Do(t, serve(t, dir).Server.Ledger.Health())
}
