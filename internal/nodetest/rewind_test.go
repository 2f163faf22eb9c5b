package nodetest

import (
	"bytes"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
)

func TestAnAsynchronousStandbyThatIsBehind(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	database := primary.NewDatabase()
	standby := primary.Standby(false)
	url := pgtest.URL(database, primary.Address, standby.Address)
	link := pgtest.NewLink(t, primary.Address)
	signer := start(t, 1, on(url))[0]
	unaware := signer.AddNode(pgtest.URL(database, link.Address, standby.Address))
	record(t, unaware, "on both servers")
	standby.Await(database, `SELECT size = 2 FROM pocc_head`)
	standby.Stop()
	link.Judge(func([]byte) pgtest.Fate { return pgtest.Lost })
	lost := record(t, signer, "only on the primary")
	export := audit.Folder(t.TempDir())
	must.Do(t, audit.Copy(t.Context(), export, signer.Ledger, signer.Ledger.Checkpoint(), nil))
	primary.Crash()
	signer.Stop()
	standby.Resume()
	standby.Promote()

	// Neither a node that never heard of the lost entry nor a new one can know, so they wait.
	newcomer := unaware.AddNode(url)
	signsNothing(t, standby, database, unaware, newcomer)
	_, err := ledger.Open(signer.Dir, on(url))
	wantError(t, err, "gone back in time")
	eventually(t, "the hold reaches all", func() bool { hold := newcomer.Ledger.Hold(); return hold != nil && hold.Why == ledger.Behind })
	signsNothing(t, standby, database, unaware, newcomer)

	spare := signer.Keys()
	if _, err := backup.Resume(t.Context(), spare, backup.Evidence{None: true}, on(url)); !errors.Is(err, backup.ErrBehind) {
		t.Fatalf("resuming without the entry gave %v", err)
	}
	must.Get(backup.Resume(t.Context(), spare, backup.Evidence{From: &backup.Source{Log: export}, Checkpoints: []string{lost.Proof().Checkpoint}}, on(url)))(t)
	signer.Restart()
	if got := record(t, unaware, "after the repair"); got.Index != lost.Index+1 || must.Get(signer.Dial().Get(t.Context(), lost.Action.ID))(t).Index != lost.Index {
		t.Errorf("it is entry %d, after %d", got.Index, lost.Index)
	}
}

func TestAStandbyThatLacksARevocation(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	database := primary.NewDatabase()
	standby := primary.Standby(false)
	url := pgtest.URL(database, primary.Address, standby.Address)
	node := start(t, 1, on(url))[0]
	token := must.Get(node.Dial().CreateToken(t.Context(), api.Grant{Name: "leaked", Scopes: []api.Scope{api.ScopeRead}}))(t)
	last := record(t, node, "on both servers")
	standby.Await(database, `SELECT size = 2 FROM pocc_head`)
	standby.Stop()
	must.Do(t, node.Dial().RevokeToken(t.Context(), token.ID))
	primary.Crash()
	standby.Resume()
	standby.Promote()
	eventually(t, "it goes on hold", func() bool { hold := node.Ledger.Hold(); return hold != nil && hold.Why == ledger.Restored })
	signsNothing(t, standby, database, node)
	evidence := backup.Evidence{Checkpoints: []string{last.Proof().Checkpoint}}
	valid := must.Get(backup.Resume(t.Context(), node.Keys(), evidence, on(url)))(t).Valid.Items
	if len(valid) != 2 || valid[1].ID != token.ID {
		t.Errorf("it names as valid %+v", valid)
	}
	record(t, node, "the operator knows")
}

func TestAnOldDump(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database := server.NewDatabase()
	url := pgtest.URL(database, server.Address)
	nodes := start(t, 2, on(url))
	dump := func() { server.Run("pg_dump", "-Fc", "-f", "dump", server.AdminURL(database)) }
	restore := func() {
		server.Run("pg_restore", "--clean", "--single-transaction", "-d", server.AdminURL(database), "dump")
	}

	// Even a dump that lacks nothing waits for the operator, and serves reads meanwhile.
	whole := record(t, nodes[0], "in the dump")
	nodes[0].Stop()
	nodes[1].Stop()
	dump()
	restore()
	nodes[0].Restart()
	nodes[1].Restart()
	signsNothing(t, server, database, nodes...)
	must.Get(nodes[1].Dial().Get(t.Context(), whole.Action.ID))(t)
	if _, err := backup.Resume(t.Context(), nodes[0].Keys(), backup.Evidence{}, on(url)); !errors.Is(err, backup.ErrNoEvidence) {
		t.Fatalf("resuming without evidence gave %v", err)
	}
	must.Get(backup.Resume(t.Context(), nodes[0].Keys(), backup.Evidence{Checkpoints: []string{whole.Proof().Checkpoint}}, on(url)))(t)
	record(t, nodes[1], "not in the dump")

	// Now under nodes that are running, and know better.
	nodes[0].Stop()
	restore()
	eventually(t, "the node notices", func() bool {
		hold := nodes[1].Ledger.Hold()
		return hold != nil && hold.Checkpoint != ""
	})
	signsNothing(t, server, database, nodes[1])
	if _, err := backup.Resume(t.Context(), nodes[0].Keys(), backup.Evidence{Checkpoints: []string{whole.Proof().Checkpoint}}, on(url)); !errors.Is(err, backup.ErrBehind) {
		t.Errorf("resuming gave %v", err)
	}
	nodes[1].Stop()
}

func TestARestartWaitsForEveryNodeThatRan(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database := server.NewDatabase()
	url := pgtest.URL(database, server.Address)
	nodes := start(t, 3, on(url))
	nodes[2].Stop() // in good order, so that nobody waits for it
	server.Crash()
	server.Resume()
	last := record(t, nodes[0], "all have compared")

	server.Crash()
	nodes[1].Stop()
	server.Resume()
	signsNothing(t, server, database, nodes[0])
	must.Get(backup.Resume(t.Context(), nodes[0].Keys(), backup.Evidence{Checkpoints: []string{last.Proof().Checkpoint}}, on(url)))(t)
	record(t, nodes[0], "the operator has vouched for the node that is gone")
}

func TestNobodyWaitsForACommandOrARebuild(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database := server.NewDatabase()
	url := pgtest.URL(database, server.Address)
	node := start(t, 1, on(url))[0]
	record(t, node, "one")
	record(t, node, "two")
	node.Stop()
	server.Exec(database, `UPDATE pocc_nodes SET seen = seen - interval '1 hour'`)
	must.Do(t, must.Get(ledger.OpenExisting(node.Keys(), on(url)))(t).Close())
	server.Crash()
	server.Resume()

	link, rebuilding, done := pgtest.NewLink(t, server.Address), make(chan struct{}), make(chan struct{})
	link.Judge(func(sent []byte) pgtest.Fate {
		if number := "\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00"; bytes.Contains(sent, []byte(number+"\x00"+number+"\x02")) { // entries 0 to 2
			link.Judge(nil)
			close(rebuilding)
			<-done
		}
		return pgtest.Delivered
	})
	var newcomer errgroup.Group
	dir := node.Keys()
	newcomer.Go(func() error {
		l, err := ledger.Open(dir, on(pgtest.URL(database, link.Address)))
		if err == nil {
			err = l.Close()
		}
		return err
	})
	<-rebuilding
	node.Restart()
	_, err := try(t, node, "three")
	close(done)
	must.Do(t, errors.Join(err, newcomer.Wait()))
}

func TestResumeWhileTheLastNodeReturns(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database, link := server.NewDatabase(), pgtest.NewLink(t, server.Address)
	node := start(t, 1, on(pgtest.URL(database, link.Address)))[0]
	var armed atomic.Bool
	node.AddWitnesses(1, "", func(_ int, witness http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && armed.Swap(false) {
				link.Point(server.Address)
				for node.Ledger.Sync() != nil && r.Context().Err() == nil {
					time.Sleep(10 * time.Millisecond)
				}
			}
			witness.ServeHTTP(w, r)
		})
	})
	record(t, node, "before")
	link.Point("")
	server.Crash()
	server.Resume()
	armed.Store(true)
	if _, err := backup.Resume(t.Context(), node.Keys(), backup.Evidence{}, on(pgtest.URL(database, server.Address))); err != nil || armed.Load() {
		t.Errorf("resuming gave %v, or asked no witness", err)
	}
	record(t, node, "after")
}
