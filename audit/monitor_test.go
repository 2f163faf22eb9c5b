package audit_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

var errDown = errors.New("connection refused")

// Each verdict takes what the monitor has remembered from before its restart.
func TestMonitorReplaysTheRules(t *testing.T) {
	_, rotated, _, _ := keyHistory(1)
	for want, entry := range map[string][]byte{
		"id_conflict":   entryOf(thought("e1"), stranger, noon),
		"repeats entry": entries(2)[1],
		"bad_signature": byName(thought("x"), first),
		"goes back":     entryOf(thought("x"), agent, noon.Add(-1e9)),
	} {
		t.Run(want, func(t *testing.T) {
			w := newWatch(t, policy)
			w.pass(logOf(3, rotated...))
			for range 2 { // a restart is no way past a fault
				w.restart()
				err := w.fail(logOf(3, append(rotated, byName(thought("fine", "e2"), second), entry)...))
				wantFault(t, err, 8, want)
				wantProof(t, err, policy, 8)
			}
		})
	}
}

func TestMonitorSeesARollback(t *testing.T) {
	w := newWatch(t, policy)
	w.pass(logOf(9))
	wantCutShort(t, w.fail(logOf(8)), policy, 9)
	w.restart()
	wantCutShort(t, w.fail(logOf(1)), policy, 9)
}

func TestMonitorSeesAForkedFolder(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	fork, w := forkOf(t, l), newWatch(t, l.Config.Policy)
	grow(t, l, 3)
	w.pass(connTo(t, l))
	for range 4 { // two sizes that are smaller, the same, and a larger
		grow(t, fork, 1)
		wantFork(t, w.fail(connTo(t, fork)), l.Config.Policy, "showed before")
		w.restart()
	}
	w.pass(connTo(t, l))
}

func TestMonitorOutlastsAnOutage(t *testing.T) {
	for _, c := range []struct {
		size int
		path string
	}{
		{300, "checkpoint"}, {300, "tile/0/000"}, {300, "tile/entries/001.p/44"},
		{256, "tile/1/000.p/1"}, // which is read after the last entry
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(c, restart), func(t *testing.T) {
				w, log := newWatch(t, policy), logOf(c.size)
				w.pass(logOf(250))
				wantUndecided(t, w.fail(failing{log, c.path, errDown}), audit.ErrUnreachable)
				if restart {
					w.restart()
				}
				if s := w.pass(log); s.Actions[schema.Reason] != uint64(c.size-1) {
					t.Errorf("it has counted %v", s.Actions)
				}
				w.restart()
				wantCutShort(t, w.fail(logOf(c.size-1)), policy, uint64(c.size))
			})
		}
	}
}

func TestMonitorChecksTheTileThatAnOutageKeptFromIt(t *testing.T) {
	w, log := newWatch(t, policy), logOf(merkle.TileWidth)
	w.pass(logOf(250))
	log["tile/1/000.p/1"][0]++
	wantUndecided(t, w.fail(failing{log, "tile/1/000.p/1", errDown}), audit.ErrUnreachable)
	wantFault(t, w.fail(log), noEntry, "tile/1/000.p/1")
}
