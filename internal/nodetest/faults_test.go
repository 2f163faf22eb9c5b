package nodetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// once gives a fate to the first write that holds a text.
func once(link *pgtest.Link, text string, fate pgtest.Fate) (met <-chan struct{}) {
	var first sync.Once
	meeting := make(chan struct{})
	link.Judge(func(sent []byte) (given pgtest.Fate) {
		if bytes.Contains(sent, []byte(text)) {
			first.Do(func() { given = fate; close(meeting) })
		}
		return given
	})
	return meeting
}

func resolveByReading(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	node := start(t, 1, on(pgtest.URL(s.database, link.Address)))[0]
	for i, fate := range []pgtest.Fate{pgtest.Lost, pgtest.Unanswered, pgtest.Stranded} {
		met := once(link, "in doubt", fate)
		got := record(t, node, "in doubt")
		if <-met; got.Index != uint64(i+1) || got.Duplicate || got.Content != api.Stored {
			t.Errorf("after fate %d it is entry %d, duplicate %t, with content %q", fate, got.Index, got.Duplicate, got.Content)
		}
	}
}

func unseat(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	other := start(t, 1, on(s.url))[0]
	silent := other.AddNode(pgtest.URL(s.database, link.Address))
	holding, thaw := make(chan struct{}), make(chan struct{})
	var first sync.Once
	link.Judge(func(sent []byte) pgtest.Fate {
		if bytes.Contains(sent, []byte("held up")) {
			first.Do(func() { close(holding); <-thaw })
		}
		return pgtest.Delivered
	})
	late := make(chan *client.Record)
	go func() { got, _ := try(t, silent, "held up"); late <- got }()
	<-holding
	early := record(t, other, "overtakes")
	close(thaw)
	if got := <-late; early.Index != 1 || got != nil && got.Index != 2 {
		t.Errorf("they are at %d and %v", early.Index, got)
	}
}

func unseatTornWrite(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	other := start(t, 1, on(s.url))[0]
	victim := other.AddNode(pgtest.URL(s.database, link.Address))
	defer victim.Stop()
	files, _ := victim.Ledger.Files()
	var cut atomic.Bool
	link.Judge(func(sent []byte) pgtest.Fate {
		switch {
		case cut.Load(): // or pgx would cancel the statement over a new connection
			return pgtest.Lost
		case bytes.Contains(sent, []byte("never whole")):
			cut.Store(true)
			return pgtest.Torn
		}
		return pgtest.Delivered
	})
	if files.Write("torn", bytes.Repeat([]byte("never whole"), 200)) == nil {
		t.Fatal("it was written")
	}
	s.Await(s.database, `SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND query LIKE '%files + 1%'`)
	must.Get(try(t, other, "not held up"))(t)
}

// whileWaitedFor does work that takes a turn, while another node asks for one again and again.
func whileWaitedFor(t *testing.T, other *ledgertest.Ledger, work func()) {
	var done atomic.Bool
	var rival sync.WaitGroup
	defer rival.Wait()
	defer done.Store(true)
	rival.Go(func() {
		for ; !done.Load(); time.Sleep(50 * time.Millisecond) {
			_, _ = try(t, other, "small") // it may give up
		}
	})
	work()
}

func waitForSlowLink(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	other := start(t, 1, on(s.url))[0]
	far := other.AddNode(pgtest.URL(s.database, link.Address))
	var batch []*schema.Signed
	for _, size := range append(slices.Repeat([]int{100 << 10}, 30), 3<<20) { // many pieces, and one
		batch = append(batch, must.Get(far.Dial().Agent(alice).Sign(client.Assert(client.Text(strings.Repeat("x", size)))))(t))
	}
	link.Judge(func(sent []byte) pgtest.Fate {
		time.Sleep(time.Duration(len(sent)) * time.Second / (5 << 19))
		return pgtest.Delivered
	})
	whileWaitedFor(t, other, func() { must.Get(far.Ledger.AppendBatch(batch, api.NoProofs))(t) })
}

func waitForBusyNode(t *testing.T, s site) {
	nodes := start(t, 2, on(s.url))
	whileWaitedFor(t, nodes[0], func() {
		must.Get(nodes[1].Ledger.StateIf([]byte(`{"statement": {"type": "content.erase", "before": "2020-01-01T00:00:00.000Z"}}`), func(dag.History) error {
			time.Sleep(1200 * time.Millisecond)
			return nil
		}))(t)
	})
}

func replaceBrokenLeader(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	broken := start(t, 1, on(pgtest.URL(s.database, link.Address)))[0]
	sound := broken.AddNode(s.url)
	link.Judge(func([]byte) pgtest.Fate { return pgtest.Lost })
	record(t, sound, "damaged before the leader reads it")
	record(t, sound, "sound")
	s.Exec(s.database, `UPDATE pocc_leaves SET entry = 'x' WHERE position = 1`)
	link.Judge(nil)
	eventually(t, "the other leads", func() bool { return sound.Ledger.Leads() && !broken.Ledger.Leads() })
	broken.Stop()
	sound.Stop()
}

// surviveLostMessages fails each write to the database in turn, where it lands and where it does not.
func surviveLostMessages(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	other := start(t, 1, on(s.url))[0]
	node := other.AddNode(pgtest.URL(s.database, link.Address))
	c, witness := node.Dial(), other.Dial()
	persist := func(do func() error) {
		t.Helper()
		eventually(t, "a retry succeeds", func() bool {
			err := do()
			if err != nil && !errors.Is(err, problem.Unavailable) && !errors.Is(err, client.ErrUnconfirmed) {
				t.Fatal(err)
			}
			return err == nil
		})
	}
	runs := 0
	for at, reached := int64(1), true; reached; at++ {
		for _, fate := range []pgtest.Fate{pgtest.Lost, pgtest.Unanswered} {
			text := fmt.Sprint("secret ", at, fate, ".")
			before := record(t, other, "from the other node")
			action := must.Get(c.Agent(alice).Sign(client.Assert(client.Text(text)), client.DependsOn(before)))(t)
			erasure := must.Get(c.Authority().Sign(client.Erase(client.Held{Signed: action})))(t)
			token := must.Get(witness.CreateToken(t.Context(), api.Grant{Name: "brief", Scopes: []api.Scope{api.ScopeRead}}))(t)
			var count atomic.Int64
			link.Judge(func([]byte) pgtest.Fate { return map[bool]pgtest.Fate{true: fate}[count.Add(1) == at] })

			persist(func() error { _, err := c.Append(t.Context(), action); return err })
			if got := must.Get(witness.Get(t.Context(), action.ID))(t); got.Index != before.Index+1 || !s.holds(text) {
				t.Fatalf("at write %d, the action is entry %d after %d, or lacks its content", at, got.Index, before.Index)
			}
			persist(func() error { _, err := c.Append(t.Context(), erasure); return err })
			persist(func() error {
				if _, err := c.RevokeToken(t.Context(), token.ID); !errors.Is(err, problem.NotFound) {
					return err
				}
				return nil
			})
			if reached, runs = count.Load() >= at && at < 60, runs+1; s.holds(text) || len(must.Get(witness.Credentials(t.Context()))(t).Items) != 1 {
				t.Fatalf("at write %d, the content or the token is still there", at)
			}
			link.Judge(nil)
		}
	}
	t.Log(runs, " runs")
}

func TestSettingsThatLoseCommitsAreRefused(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	database := server.NewDatabase()
	url := pgtest.URL(database, server.Address)
	node := start(t, 1, on(url))[0]
	refused := func(words string) {
		t.Helper()
		eventually(t, words, func() bool { return bytes.Contains(fmt.Append(nil, node.Ledger.Sync()), []byte(words)) })
		if _, err := try(t, node, "at risk"); !errors.Is(err, problem.Unavailable) {
			t.Errorf("with %s, an append gave %v", words, err)
		}
		_, err := ledger.Open(node.Keys(), on(url))
		wantError(t, err, words)
	}
	fresh := pgtest.URL(server.NewDatabase(), server.Address)
	for _, name := range []string{"fsync", "full_page_writes", "synchronous_commit"} {
		server.Set(name, "off")
		refused(name + " = off")
		_, err := ledger.Open(t.TempDir(), on(fresh))
		wantError(t, err, name+" = off")
		server.Set(name, "on")
	}
	server.Exec(database, `ALTER TABLE pocc_content SET UNLOGGED`)
	refused("the unlogged table pocc_content")
	server.Exec(database, `ALTER TABLE pocc_content SET LOGGED`)
	server.Set("synchronous_commit", "local")
	record(t, node, "there is no standby to wait for")
	server.Set("synchronous_standby_names", "absent")
	refused("synchronous_commit = local")
	server.Set("synchronous_standby_names", "")
	record(t, node, "all is well again")
}

// A commit whose wait for the standby is cancelled can be seen, though a promotion would lose it.
func TestNothingIsSignedThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	primary := pgtest.Start(t)
	database := primary.NewDatabase()
	standby := primary.Standby(true)
	link := pgtest.NewLink(t, primary.Address)
	nodes := start(t, 2, on(pgtest.URL(database, link.Address, standby.Address)))
	record(t, nodes[0], "safe")
	var stopping sync.Once
	link.Judge(func(sent []byte) pgtest.Fate {
		if bytes.Contains(sent, []byte("unsafe")) {
			stopping.Do(standby.Crash)
		}
		return pgtest.Delivered
	})
	failed := make(chan error)
	go func() { _, err := try(t, nodes[0], "unsafe"); failed <- err }()
	primary.Await(database, `SELECT count(pg_cancel_backend(pid)) >= 0 AND (SELECT size = 3 FROM pocc_head) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
	if err := nodes[1].Ledger.Sync(); err == nil || <-failed == nil || nodes[0].Ledger.Checkpoint().Size+nodes[1].Ledger.Checkpoint().Size > 4 {
		t.Fatal("it was acknowledged, or signed")
	}
	primary.Crash()
	standby.Resume()
	standby.Promote()
	for i, node := range nodes {
		if got := record(t, node, "after the promotion"); got.Index != uint64(2+i) {
			t.Errorf("it is entry %d", got.Index)
		}
	}
}
