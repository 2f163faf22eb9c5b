package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
)

// spare returns a new folder with only some of the rig's files.
func (r *rig) spare(names ...string) string {
	dir := r.t.TempDir()
	for _, name := range names {
		must.Do(r.t, os.WriteFile(filepath.Join(dir, name), must.Get(os.ReadFile(r.path(name)))(r.t), 0o600))
	}
	return dir
}

func newNodeRig(t *testing.T) (_ *rig, _ *pgtest.Server, database string) {
	server, r := pgtest.Start(t), rigOf(t, nil)
	database = server.NewDatabase()
	r.options.Store = pgtest.URL(database, server.Address)
	must.Do(t, r.open())
	return r, server, database
}

func wantWords(t *testing.T, err error, with, without string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, with) || strings.Contains(text, without) {
		t.Errorf("got %v, want %q and not %q", err, with, without)
	}
}

func TestAFolderThatLacksAKeyDoesNotPurgeALiveDatabase(t *testing.T) {
	t.Parallel()
	r, _, _ := newNodeRig(t)
	action := r.secret("a")
	r.add(action)
	purge := func(keysLost bool, files ...string) error {
		options := r.options
		options.KeysLost = keysLost
		guest := must.Get(OpenExisting(r.spare(files...), options))(t)
		_, err := guest.Purge(t.Context(), api.Selection{})
		return errors.Join(err, guest.Close())
	}
	for _, files := range [][]string{{PolicyFile}, {PolicyFile, logKeyFile}, {PolicyFile, AuthorityKeyFile}} {
		wantWords(t, purge(false, files...), "add --keys-lost", "running")
	}
	wantWords(t, purge(true, PolicyFile), "a node is running", "--keys-lost")
	must.Get(r.Content(action.ID))(t)

	r.close()
	wantWords(t, purge(false, PolicyFile), "add --keys-lost", "running")
	wantWords(t, purge(true, PolicyFile, logKeyFile, AuthorityKeyFile), "can log an erasure", "--keys-lost")
	must.Do(t, purge(true, PolicyFile))
	must.Do(t, r.open())
	r.holds(api.Erased, action)
}

func TestANodeThatCannotSignLeavesRetentionToTheOthers(t *testing.T) {
	t.Parallel()
	r, _, _ := newNodeRig(t)
	r.add(r.secret("a"))
	options := r.options
	options.Now = func() time.Time { return start.Add(time.Hour) }
	keyless := must.Get(Open(r.spare(PolicyFile, logKeyFile), options))(t)
	defer keyless.Close()
	paused := must.Get(Open(r.spare(PolicyFile, logKeyFile, AuthorityKeyFile), options))(t)
	defer paused.Close()
	paused.SetPaused(true)
	for wayOut, node := range map[string]*Ledger{"puts the key back": keyless, "poccd resume": paused} {
		if err := node.enforceRetention(t.Context(), time.Hour-time.Second); err != nil {
			t.Errorf("with content that has only just come due: %v", err)
		}
		wantWords(t, node.enforceRetention(t.Context(), time.Minute), wayOut, "purge") // no node has erased it
	}
}

func TestAPauseUnlocksNoPurge(t *testing.T) {
	r := newRig(t)
	action := r.secret("a")
	r.add(action)
	r.clock = r.clock.Add(time.Minute)
	wantWords(t, r.CheckPurgeable(t.Context()), "poccd resume", "poccd purge")

	r.SetPaused(true)
	_, err := r.Purge(t.Context(), api.Selection{})
	wantWords(t, err, "poccd resume", "poccd purge")
	const erasure = `{"statement": {"type": "content.erase", "target_action_id": "a"}}`
	_, err = r.State([]byte(erasure))
	wantWords(t, err, "poccd resume", "purge")
	wantWords(t, r.enforceRetention(t.Context(), time.Second), "poccd resume", "purge")
	r.SetPaused(false)
	r.holds(api.Stored, action)

	must.Do(t, r.PutOnHold(func(h *Hold) { h.Why = Behind }))
	for _, draft := range []string{erasure, `{"action": ` + erasure + `, "content": {"text": "Why"}}`} {
		_, err = r.State([]byte(draft))
		wantWords(t, err, "poccd purge", "paused")
	}
	_, err = r.State([]byte(`{"statement": {"type": "agent.clear", "agent_id": "ann"}}`))
	wantWords(t, err, "on hold", "purge")
}

func TestANodeVacuumsWhatItHasErased(t *testing.T) {
	t.Parallel()
	r, server, database := newNodeRig(t)
	r.add(r.secret("a"))
	must.Get(r.State([]byte(`{"statement": {"type": "content.erase", "target_action_id": "a"}}`)))(t)
	giveUp := time.Now().Add(time.Minute)
	for vacuumed := false; !vacuumed; time.Sleep(50 * time.Millisecond) {
		server.Exec(database, `SELECT pg_stat_get_vacuum_count('pocc_content'::regclass) > 0`, &vacuumed)
		if time.Now().After(giveUp) {
			t.Fatal("the table of content was never vacuumed")
		}
	}
}
