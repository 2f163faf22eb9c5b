package nodetest

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
)

func migrate(t *testing.T, s site) {
	local := ledgertest.Start(t, httpapi.Options{})
	agent := local.Dial().Agent(alice)
	for range 3 {
		var batch []*schema.Signed
		for range 900 {
			batch = append(batch, must.Get(agent.Sign(client.Assert(client.Text("bulk"))))(t))
		}
		must.Get(local.Ledger.AppendBatch(batch, api.NoProofs))(t)
	}
	erased, late := record(t, local, "erased later"), must.Get(agent.Sign(client.Assert(client.Text("sent later"))))(t)
	must.Get(local.Ledger.Append(must.Get(schema.Parse(late.Bytes()))(t)))(t)
	revoked := must.Get(local.Dial().CreateToken(t.Context(), api.Grant{Name: "gone", Scopes: []api.Scope{api.ScopeRead}}))(t)
	local.Stop()

	// The link is cut a little later each time. Until the fence, the folder is the ledger.
	link := pgtest.NewLink(t, s.Address)
	moved := false
	for writes := int64(8); !moved; writes += 3 {
		var count atomic.Int64
		mustStop := erased != nil // one try must end after the content, at one of the last files
		link.Judge(func(sent []byte) pgtest.Fate {
			cut := count.Add(1) > writes || mustStop && bytes.Contains(sent, []byte(shelf.Overruled))
			return map[bool]pgtest.Fate{true: pgtest.Unanswered}[cut]
		})
		_, err := ledger.Migrate(t.Context(), local.Dir, on(pgtest.URL(s.database, link.Address)), func(_, _ uint64) {})
		if moved = err == nil; ledger.IsNode(local.Dir) {
			continue
		}
		if _, err := ledger.Open(local.Keys(), on(s.url)); err == nil {
			t.Fatal("a node started while the folder was still the ledger")
		}
		var tables bool
		if s.Exec(s.database, `SELECT to_regclass('pocc_content') IS NOT NULL`, &tables); erased != nil && tables && s.holds("erased later") {
			local.Restart()
			must.Get(local.Dial().Authority().Record(t.Context(), client.Erase(erased)))(t)
			must.Get(local.Ledger.Append(late))(t)
			must.Do(t, local.Dial().RevokeToken(t.Context(), revoked.ID))
			local.Stop()
			erased = nil
		}
	}
	_, err := ledger.Open(local.Dir, on(""))
	wantError(t, err, "--store")
	if _, err := os.Stat(filepath.Join(local.Dir, "content.dat")); err == nil || erased != nil {
		t.Errorf("the folder keeps its content (%v), or was never served in between", err)
	}
	before := local.Ledger.Checkpoint()
	node := ledgertest.StartIn(t, local.Dir, httpapi.Options{Ledger: on(s.url)})
	if got := node.Ledger.Checkpoint(); got.Note != before.Note || s.holds("erased later") || !s.holds("sent later") {
		t.Errorf("it was at %v, and is at %v; or its content differs", before.Head, got.Head)
	}
	if tokens := must.Get(node.Dial().Tokens(t.Context()))(t); len(tokens) != 1 {
		t.Errorf("the tokens are %v", tokens)
	}
	if found := must.Get(node.Ledger.Scrub(t.Context(), func(_, _ uint64) {}))(t); found.Found() {
		t.Errorf("the scrub found %v", found)
	}
	record(t, node.AddNode(s.url), "on a second node")
}

func refuseStrayCopy(t *testing.T, s site) {
	local, copied := ledgertest.Start(t, httpapi.Options{}), t.TempDir()
	local.Stop()
	must.Do(t, os.CopyFS(copied, os.DirFS(local.Dir)))
	move := func(dir, url string) error {
		_, err := ledger.Migrate(t.Context(), dir, on(url), func(_, _ uint64) {})
		return err
	}
	must.Do(t, move(local.Dir, s.url))
	must.Do(t, move(local.Dir, s.url))
	wantError(t, move(local.Dir, pgtest.URL(s.NewDatabase(), s.Address)), "moved already")
	wantError(t, move(copied, s.url), "stray copy")
}

func finishFounding(t *testing.T, s site) {
	link, dir := pgtest.NewLink(t, s.Address), t.TempDir()
	once(link, "INSERT INTO pocc_leaves", pgtest.Lost)
	_, err := ledger.Open(dir, on(pgtest.URL(s.database, link.Address)))
	wantError(t, err, "poccd migrate")
	must.Get(ledger.Migrate(t.Context(), dir, on(s.url), func(_, _ uint64) {}))(t)
	must.Do(t, must.Get(ledger.Open(dir, on(s.url)))(t).Close())
}
