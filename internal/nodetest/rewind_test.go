package nodetest

import (
	"errors"
	"testing"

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
