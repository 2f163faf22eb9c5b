package nodetest

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
)

// withoutKeys returns a new folder that has only the node's policy and admin token.
func withoutKeys(t *testing.T, node *ledgertest.Ledger) string {
	dir := node.Keys()
	must.Do(t, errors.Join(os.Remove(filepath.Join(dir, "log.key")), os.Remove(filepath.Join(dir, ledger.AuthorityKeyFile))))
	return dir
}

func outliveKeys(t *testing.T, s site) {
	node := start(t, 1, on(s.url))[0]
	record(t, node, "said with the keys")
	last := node.Ledger.Checkpoint().Note
	node.Stop()

	// The database is enough, without the node's folder.
	heir := ledgertest.StartIn(t, withoutKeys(t, node), httpapi.Options{Ledger: on(s.url)})
	if got := heir.Audit().Checkpoint.Note; got != last {
		t.Errorf("a new folder shows %q", got)
	}
	signsNothing(t, s.Server, s.database, heir)

	// So is the folder, after a crash that kept the checkpoint from the database.
	s.Exec(s.database, `DELETE FROM pocc_files WHERE name = 'head.sig'`)
	safe := node.Keys()
	must.Do(t, os.WriteFile(filepath.Join(node.Dir, "log.key"), alice.PEM(), 0o600))
	node.Restart()
	if got := node.Audit().Checkpoint.Note; got != last {
		t.Errorf("the node shows %q", got)
	}
	_, err := try(t, node, "said with the wrong key")
	wantError(t, err, "log.key is not the key")
	must.Get(node.Ledger.TakeKeys(safe))(t)
	node.Restart()
	record(t, node, "said with the key back")

	other := start(t, 1, on(pgtest.URL(s.NewDatabase(), s.Address)))[0]
	_, err = ledger.Open(withoutKeys(t, other), on(s.url))
	wantError(t, err, "another ledger's")
}

func followWithoutKey(t *testing.T, s site) {
	nodes := start(t, 2, on(s.url))
	keyless, sound := nodes[0], nodes[1]
	must.Do(t, os.Remove(filepath.Join(keyless.Dir, "log.key")))
	keyless.Restart()
	record(t, sound, "said to the other")
	eventually(t, "it shows what the other has signed", func() bool { return keyless.Ledger.Checkpoint().Size == 2 })
	eventually(t, "the other leads", sound.Ledger.Leads)
}

func pauseAlone(t *testing.T, s site) {
	running := start(t, 1, on(s.url))[0]
	var lies atomic.Bool
	running.AddWitnesses(1, "all", ledgertest.Lying(&lies))
	lies.Store(true)
	late := running.AddNode(s.url)
	signsNothing(t, s.Server, s.database, late)
	must.Get(running.Ledger.State([]byte(`{"statement": {"type": "content.erase", "before": "2020-01-01T00:00:00Z"}}`)))(t)

	must.Get(backup.Resume(t.Context(), running.Keys(), backup.Evidence{None: true}, on(s.url)))(t)
	eventually(t, "the paused node hears of the resume", func() bool { return late.Ledger.Health() == nil })
}

func startBehindAnother(t *testing.T, s site) {
	first := start(t, 1, on(s.url))[0]
	var ahead atomic.Pointer[func()]
	first.AddWitnesses(1, "all", func(i int, h http.Handler) http.Handler {
		return ledgertest.OnlyRefusing(i, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if getAhead := ahead.Swap(nil); getAhead != nil {
				(*getAhead)()
			}
			h.ServeHTTP(w, r)
		}))
	})
	must.Get(first.Witnesses.Await(t.Context(), 1))(t)
	// The first node logs an action, and has it cosigned, while the second is asking.
	ahead.Store(new(func() {
		if _, err := try(t, first, "said meanwhile"); err != nil {
			t.Error(err)
		}
	}))
	second := first.AddNode(s.url)
	must.Do(t, second.Ledger.Health())
	eventually(t, "the second has the action", func() bool { return second.Ledger.Size() == 2 })
}
