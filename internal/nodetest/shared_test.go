package nodetest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

type site struct {
	*pgtest.Server
	database, url string
}

func TestNodes(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, site){
		"see each other's actions at once": seeAtOnce, "keep batches whole across the rounds of a turn": interleaveBatches,
		"share tokens and sessions": shareTokens, "share content and erasures": shareContent,
		"issue each serial once": issueSerials, "give a name to one key": registerOnce, "share witnesses": shareWitnesses,
		"do scheduled work once": scheduleOnce, "expire once when two lead": expireOnce,
		"join only with the keys": joinWithKeys, "refuse a copied name": refuseCopiedName,
		"resolve a commit by reading": resolveByReading, "survive each lost message": surviveLostMessages, "unseat a silent one": unseat,
		"sign nothing that the database made up": refuseForgery, "serve no damage": serveNoDamage, "refuse a newer format": refuseNewerFormat,
		"unseat one that is cut off within a write": unseatTornWrite, "wait for one that is slow": waitForSlowLink, "wait for one that is busy": waitForBusyNode,
		"take the lead from a broken one": replaceBrokenLeader, "finish a founding": finishFounding,
		"outlive their keys": outliveKeys, "follow others without the log key": followWithoutKey,
		"pause alone, and only at the start": pauseAlone, "do not pause for what another has signed": startBehindAnother,
		"take over a folder": migrate, "refuse a stray copy": refuseStrayCopy,
	} {
		t.Run(name, func(t *testing.T) {
			database := server.NewDatabase()
			test(t, site{server, database, pgtest.URL(database, server.Address)})
		})
	}
}

func seeAtOnce(t *testing.T, s site) {
	nodes := start(t, 3, on(s.url))
	var last []client.Ref
	for i := range 30 {
		made := record(t, nodes[i%3], fmt.Sprint("step ", i), client.DependsOn(last...))
		found := must.Get(nodes[(i+2)%3].Dial().Get(t.Context(), made.Action.ID))(t)
		if text, _ := found.Data(); found.Index != uint64(i+1) || string(text) != fmt.Sprint("step ", i) {
			t.Fatalf("action %d is at %d, with %q", i, found.Index, text)
		}
		// One node shows another a checkpoint that it has yet to hear of.
		must.Get(nodes[(i+1)%3].Dial().Post(t.Context(), "v1/checkpoints", "text/plain", []byte(made.Proof().Checkpoint)))(t)
		last = []client.Ref{made}
	}
}

func interleaveBatches(t *testing.T, s site) {
	const batches, size = 12, 300
	nodes := start(t, 2, on(s.url))
	agent := nodes[0].Dial().Agent(alice)
	var all errgroup.Group
	signed := make([][]*schema.Signed, batches)
	for i := range batches * size {
		signed[i/size] = append(signed[i/size], must.Get(agent.Sign(client.Assert(client.Text("bulk"))))(t))
	}
	for i, batch := range signed {
		all.Go(func() error {
			got, err := nodes[i%2].Ledger.AppendBatch(batch, api.NoProofs)
			if err == nil && (got.Results[size-1].Index != got.Results[0].Index+size-1 || got.Results[0].Duplicate) {
				err = fmt.Errorf("a batch is from %+v to %+v", got.Results[0], got.Results[size-1])
			}
			return err
		})
	}
	if must.Do(t, all.Wait()); nodes[1].Audit().Checkpoint.Size != 1+batches*size {
		t.Error("the log has another size")
	}
}

func shareTokens(t *testing.T, s site) {
	nodes := start(t, 2, on(s.url))
	read := func(node int, secret string) error {
		_, err := must.Get(client.NewConn(client.Config{URL: nodes[node].Config.URL, Token: secret, RetryFor: -1}))(t).Fetch(t.Context(), "v1/actions")
		return err
	}
	token := must.Get(nodes[0].Dial().CreateToken(t.Context(), api.Grant{Name: "reader", Scopes: []api.Scope{api.ScopeRead}}))(t)
	must.Do(t, read(1, token.Secret))
	must.Get(nodes[0].Dial().RevokeToken(t.Context(), token.ID))(t)
	if err := read(1, token.Secret); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("a revoked token gave %v", err)
	}
	_, fragment, _ := strings.Cut(must.Get(nodes[0].SignInLink())(t).Link, "?")
	signIn := func(node int) (api.Session, error) {
		return client.Decode[api.Session](nodes[node].Dial().Post(t.Context(), "v1/sessions", "", fmt.Appendf(nil, `{"code":%q}`, must.Get(url.ParseQuery(fragment))(t).Get("code"))))
	}
	must.Do(t, read(0, must.Get(signIn(1))(t).Token))
	if _, err := signIn(0); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("a link worked twice: %v", err)
	}

	token = must.Get(nodes[0].Dial().CreateToken(t.Context(), token.Grant))(t)
	request := fmt.Appendf(nil, `{"token":%q}`, token.Secret)
	session := must.Get(client.Decode[api.Session](nodes[0].Dial().Post(t.Context(), "v1/sessions", "", request)))(t)
	must.Do(t, read(1, session.Token))
	if listed := must.Get(nodes[1].Dial().Credentials(t.Context()))(t).Temporary; len(listed) != 2 {
		t.Errorf("the other node lists %+v", listed)
	}
	must.Get(nodes[0].Dial().RevokeToken(t.Context(), token.ID))(t)
	if err := read(1, session.Token); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("a revoked token's session gave %v", err)
	}
}

func (s site) holds(text string) (holds bool) {
	s.Exec(s.database, `SELECT count(*) > 0 FROM pocc_content WHERE position('`+text+`' IN body) > 0`, &holds)
	return holds
}

func shareContent(t *testing.T, s site) {
	link := pgtest.NewLink(t, s.Address)
	nodes := start(t, 2, on(s.url))
	dying := nodes[0].AddNode(pgtest.URL(s.database, link.Address))
	first, second := record(t, nodes[0], "a secret"), record(t, nodes[0], "another")
	var sampled bool
	s.Exec(s.database, `ANALYZE pocc_content`)
	if s.Exec(s.database, `SELECT count(*) > 0 FROM pg_stats WHERE tablename = 'pocc_content' AND attname = 'body'`, &sampled); sampled {
		t.Error("the statistics have copies of the content")
	}
	must.Get(nodes[1].Dial().Authority().Record(t.Context(), client.Erase(first)))(t)
	if again := must.Get(nodes[0].Dial().Append(t.Context(), first.Action))(t); s.holds("a secret") || again.Content == api.Stored || !s.holds("another") {
		t.Errorf("after the erasure, sending it again gave %q", again.Content)
	}
	// A node logs an erasure, and is cut off before it has carried that out.
	var cut atomic.Bool
	link.Judge(func(sent []byte) pgtest.Fate {
		if strings.Contains(string(sent), "SET body = NULL") && !cut.Swap(true) || cut.Load() {
			return pgtest.Lost
		}
		return pgtest.Delivered
	})
	if _, err := dying.Dial().Authority().Record(t.Context(), client.Erase(second)); err == nil {
		t.Error("an erasure was answered before it was carried out")
	}
	eventually(t, "another node finishes the erasure", func() bool { return !s.holds("another") })
	dying.Stop()
}

func issueSerials(t *testing.T, s site) {
	nodes := start(t, 3, on(s.url))
	var all sync.WaitGroup
	var created atomic.Int64
	ids := make([]string, 30)
	for i := range ids {
		all.Go(func() { // each request goes to two nodes
			id, isNew, err := nodes[i%3].Stamps.Issue(handshake.StampRequest{Agent: alice.DID(), Criteria: "checked", RequestID: fmt.Sprint(i / 2)})
			if ids[i] = id; err != nil {
				t.Error(err)
			} else if isNew {
				created.Add(1)
			}
		})
	}
	all.Wait()
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) != 15 || created.Load() != 15 || !strings.HasSuffix(ids[14], "-00015") {
		t.Errorf("%d were created: %v", created.Load(), ids)
	}
}

func registerOnce(t *testing.T, s site) {
	nodes := start(t, 3, on(s.url))
	for _, name := range []string{"a", "b", "c", "d"} {
		var all sync.WaitGroup
		var winners atomic.Int64
		for _, node := range nodes {
			desk := enroll.Client{Remote: must.Get(book.NewRemote(node.Config))(t)}
			all.Go(func() {
				if _, err := desk.Register(t.Context(), name, identity.GenerateKey(), ""); err == nil {
					winners.Add(1)
				} else if !errors.Is(err, problem.IDConflict) {
					t.Error(err)
				}
			})
		}
		if all.Wait(); winners.Load() != 1 {
			t.Errorf("%d keys were given the name %s", winners.Load(), name)
		}
	}
}

func shareWitnesses(t *testing.T, s site) {
	nodes := start(t, 1, on(s.url))
	nodes[0].AddWitnesses(3, "", nil)
	nodes = append(nodes, nodes[0].AddNode(s.url), nodes[0].AddNode(s.url))
	var all sync.WaitGroup
	for _, node := range nodes {
		all.Go(func() {
			for range 20 {
				if _, err := try(t, node, "witnessed"); err != nil { // which demands the quorum
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	unasked := must.Get(nodes[2].Ledger.Append(must.Get(nodes[2].Dial().Agent(alice).Sign(client.Assert(client.Text("unasked"))))(t)))(t)
	for _, node := range nodes {
		eventually(t, "each node has the quorum", func() bool { return node.Witnesses.Status().Size > unasked.Index })
		must.Do(t, node.Ledger.Health())
	}
}

func scheduleOnce(t *testing.T, s site) {
	options := on(s.url)
	options.Retain = time.Millisecond
	nodes := start(t, 3, options)
	for len(nodes) > 1 {
		leads := func(l *ledgertest.Ledger) bool { return l.Ledger.Leads() }
		eventually(t, "the oldest leads", func() bool { return leads(nodes[0]) && !slices.ContainsFunc(nodes[1:], leads) })
		old := record(t, nodes[1], "soon too old")
		eventually(t, "it expires", func() bool { return !s.holds("soon too old") })
		if size := must.Get(nodes[1].Dial().Refresh(t.Context()))(t).Size; size != old.Index+2 {
			t.Errorf("%d erasures were logged", size-old.Index-1)
		}
		nodes[0].Stop()
		nodes = nodes[1:]
	}
}

// As when a leader is thawed.
func expireOnce(t *testing.T, s site) {
	nodes := start(t, 2, on(s.url))
	for range 5 {
		old := record(t, nodes[0], "old")
		must.Do(t, nodes[1].Ledger.Sync())
		time.Sleep(3 * time.Millisecond)
		var both errgroup.Group
		for _, node := range nodes {
			both.Go(func() error { return node.Ledger.Expire(time.Millisecond) })
		}
		must.Do(t, both.Wait())
		if size := must.Get(nodes[1].Dial().Refresh(t.Context()))(t).Size; size != old.Index+2 {
			t.Fatalf("%d erasures were logged", size-old.Index-1)
		}
	}
}

func joinWithKeys(t *testing.T, s site) {
	first := start(t, 1, on(s.url))[0]
	open := func(dir, url string) error {
		l, err := ledger.Open(dir, on(url))
		if err == nil {
			err = l.Close()
		}
		return err
	}
	empty := t.TempDir()
	if wantError(t, open(empty, s.url), "copy log.key, authority.key and trust.policy"); len(must.Get(os.ReadDir(empty))(t)) > 0 {
		t.Error("the folder was written to")
	}
	elsewhere := pgtest.URL(s.NewDatabase(), s.Address)
	wantError(t, open(first.Keys(), elsewhere), "would fork")
	wantError(t, open(start(t, 1, on(elsewhere))[0].Keys(), s.url), "another ledger's")
	local := ledgertest.Start(t, httpapi.Options{})
	local.Stop()
	wantError(t, open(local.Dir, s.url), "poccd migrate")
	first.Stop()
	wantError(t, open(first.Dir, ""), "--store")
	wantError(t, open(first.Dir, "postgres://pocc:hunter2@db.invalid/pocc"), "sslmode=verify-full")
	for _, url := range []string{"postgres://pocc:hunter2%@127.0.0.1:x/pocc", "postgres://pocc:x@hunter2@127.0.0.1/pocc", "postgres://pocc:1/hunter2@127.0.0.1/pocc"} {
		if err := open(first.Dir, url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a bad URL gave %v", err)
		}
	}
	wantError(t, open(first.Dir, pgtest.URL("absent", s.Address)), `cannot be reached: database "absent" does not exist; check`)
}

func refuseCopiedName(t *testing.T, s site) {
	first := start(t, 1, on(s.url))[0]
	dir := first.Keys()
	must.Do(t, os.WriteFile(filepath.Join(dir, "node"), must.Get(os.ReadFile(filepath.Join(first.Dir, "node")))(t), 0o600))
	twin := must.Get(ledger.Open(dir, on(s.url)))(t)
	defer twin.Close()
	eventually(t, "one of the two stops", func() bool { return strings.Contains(fmt.Sprint(first.Ledger.Sync()), "another node with the name") })
	must.Do(t, twin.Sync())
	first.Stop()
}

func refuseForgery(t *testing.T, s site) {
	nodes := start(t, 1, on(s.url))
	record(t, nodes[0], "true")
	s.Exec(s.database, `UPDATE pocc_head SET root = sha256(root)`)
	wantError(t, nodes[0].Ledger.Sync(), "not written with this log key")
	signsNothing(t, s.Server, s.database, nodes...)
	nodes[0].Stop()
}

func serveNoDamage(t *testing.T, s site) {
	node := start(t, 1, on(s.url))[0]
	var records []*client.Record
	for range 8 {
		records = append(records, record(t, node, "sound"))
	}
	flip := func(table, column string, row int) {
		s.Exec(s.database, fmt.Sprintf(`UPDATE %[1]s SET %[2]s = set_bit(%[2]s, 77, 1 - get_bit(%[2]s, 77)) WHERE position = %[3]d`, table, column, row))
	}
	flip("pocc_leaves", "entry", 2)
	flip("pocc_leaves", "hashes", 4)
	flip("pocc_content", "body", 6)
	for _, i := range []int{1, 3, 5} {
		if _, err := node.Dial().Get(t.Context(), records[i].Action.ID); !errors.Is(err, problem.Internal) {
			t.Errorf("entry %d gave %v", i+1, err)
		}
	}
	if found := must.Get(node.Ledger.Scrub(t.Context(), func(_, _ uint64) {}))(t); fmt.Sprint(found) != "{[2 4] [6] false}" {
		t.Errorf("the scrub found %v", found)
	}
	if _, err := ledger.Open(node.Keys(), on(s.url)); !errors.Is(err, ledger.ErrDamaged) {
		t.Errorf("a new node gave %v", err)
	}
	node.Stop()
}

func refuseNewerFormat(t *testing.T, s site) {
	node := start(t, 1, on(s.url))[0]
	node.Stop()
	s.Exec(s.database, `UPDATE pocc_head SET format = 2; ALTER TABLE pocc_head DROP seal`)
	_, err := ledger.Open(node.Dir, on(s.url))
	wantError(t, err, "format 2")
}
