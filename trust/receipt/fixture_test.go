package receipt_test

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

const work = "A patch that is long enough for the rule"

type members = map[string]any

// A world is a ledger whose clock can be put forward, with two registered agents.
type world struct {
	*ledgertest.Ledger
	t     testing.TB
	ahead atomic.Int64
	// Both have the admin token.
	board *receipt.Client
	admin *client.Client
}

func start(t *testing.T) *world {
	t.Parallel()
	return newWorld(t)
}

func newWorld(t testing.TB) *world { return newWorldWith(t, httpapi.Options{}) }

func newWorldWith(t testing.TB, options httpapi.Options) *world {
	w := &world{t: t}
	now := func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	options.Ledger = ledger.Options{Now: now}
	w.Ledger = ledgertest.Start(t, options)
	w.connect()
	w.register("planner")
	w.register("coder")
	return w
}

func (w *world) connect() { w.board, w.admin = must.Get(receipt.NewClient(w.Config))(w.t), w.Dial() }

func (w *world) restart() {
	w.Restart()
	w.connect()
}

func (w *world) pass(d time.Duration) { w.ahead.Add(int64(d)) }

func keyOf(name string) *identity.Key {
	var seed [32]byte
	copy(seed[:], name)
	return identity.KeyFromSeed(seed)
}

// as returns the "operator", a registered agent, or for a name with a ~ a mere did:key.
func (w *world) as(name string) *client.Agent {
	late := client.LogWithin(24 * time.Hour) // the agents' clock stays behind
	switch {
	case name == "operator":
		return w.admin.Authority()
	case strings.HasPrefix(name, "~"):
		return w.admin.Agent(keyOf(name), late)
	}
	return w.admin.Named(name, keyOf(name), late)
}

func (w *world) record(name string, what client.Draft, options ...client.Option) *client.Record {
	w.t.Helper()
	return must.Get(w.as(name).Record(w.t.Context(), what, append(options, client.LogWithin(24*time.Hour))...))(w.t)
}

func (w *world) register(name string) {
	w.record("operator", client.Bind(name, keyOf(name).DID(), schema.Possession(w.admin.Origin(), name, keyOf(name))))
}

// withToken returns a client with a new token, or with none if there is no scope.
func (w *world) withToken(agents []string, scopes ...api.Scope) *receipt.Client {
	config := w.Config
	if config.Token = ""; scopes != nil {
		config.Token = must.Get(w.board.CreateToken(w.t.Context(), api.Grant{Name: "test", Scopes: scopes, Agents: agents}))(w.t).Secret
	}
	return must.Get(receipt.NewClient(config))(w.t)
}

func (w *world) task(id uint64) receipt.Task {
	w.t.Helper()
	return must.Get(w.board.Task(w.t.Context(), id))(w.t)
}

func (w *world) receipt(id uint64) receipt.Verified {
	w.t.Helper()
	return must.Get(w.board.Receipt(w.t.Context(), id))(w.t)
}

func (w *world) card(agent string) receipt.Card {
	w.t.Helper()
	return must.Get(w.board.Card(w.t.Context(), agent))(w.t)
}

func (w *world) post(owner string) receipt.Task {
	w.t.Helper()
	return w.offer(owner, schema.Posting{Title: "Fix the test"})
}

func (w *world) offer(owner string, p schema.Posting) receipt.Task {
	w.t.Helper()
	if owner == "operator" {
		return must.Get(w.board.PostOfficial(w.t.Context(), receipt.OfficialTask{Posting: p, Description: "It fails on Mondays"}))(w.t)
	}
	return must.Get(w.board.Post(w.t.Context(), w.as(owner), p, client.Text("It fails on Mondays")))(w.t)
}

func (w *world) claim(task receipt.Task, claimant string) receipt.Task {
	w.t.Helper()
	must.Do(w.t, w.board.Claim(w.t.Context(), w.as(claimant), task))
	return task
}

// deliver claims a task too.
func (w *world) deliver(task receipt.Task, claimant, text string) receipt.Task {
	w.t.Helper()
	must.Do(w.t, w.board.Deliver(w.t.Context(), w.as(claimant), w.claim(task, claimant), []byte(text)))
	return w.task(task.ID)
}

func (w *world) confirm(task receipt.Task, owner string, karma uint64) receipt.Verified {
	w.t.Helper()
	return must.Get(w.board.Confirm(w.t.Context(), w.as(owner), task, karma))(w.t)
}

func (w *world) complete(owner, claimant string) receipt.Verified {
	w.t.Helper()
	return w.confirm(w.deliver(w.post(owner), claimant, work), owner, 3)
}

func onBoard(value any) client.Option {
	return client.Edit(func(a *schema.Action) { a.Extensions = members{schema.BoardExtension: value} })
}

// plainly sends all four steps of each task as one batch of ordinary actions, and returns
// the indexes of the offers.
func (w *world) plainly(postings ...any) (ids []uint64) {
	var batch []*schema.Signed
	sign := func(name string, what client.Draft, options ...client.Option) client.Held {
		batch = append(batch, must.Get(w.as(name).Sign(what, options...))(w.t))
		return client.Held{Signed: batch[len(batch)-1]}
	}
	for _, posting := range postings {
		offer := sign("planner", client.Delegate(schema.Offer, client.Text("A secret plan")), onBoard(posting))
		claim := sign("coder", client.Claim(offer))
		delivery := sign("coder", client.Fulfill(offer, client.Text(work)), client.DependsOn(claim))
		sign("planner", client.Review(offer, schema.Accepted), client.DependsOn(delivery))
	}
	for _, r := range must.Get(w.admin.AppendBatch(w.t.Context(), batch))(w.t) {
		if r.Action.Type == schema.Delegate {
			ids = append(ids, r.Index)
		}
	}
	return ids
}

func postings(n int) (all []any) {
	for i := range n {
		all = append(all, schema.Posting{Title: fmt.Sprint("Task ", i), Nonce: receipt.NewNonce()})
	}
	return all
}

// issued counts the receipts in the log, without a request that would settle the board.
func (w *world) issued() (n int) {
	for _, r := range collect(w.t, w.admin.List(w.t.Context(), api.Filter{Agent: w.Authority.DID()})) {
		if s := r.Action.Statement; s != nil && s.Type == schema.ReceiptIssue {
			n++
		}
	}
	return n
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		must.Do(t, err)
		all = append(all, item)
	}
	return all
}

func second[T any](_ T, err error) error { return err }

func wantCode(t *testing.T, name string, err error, code problem.Code) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Errorf("%s: got %v, want %s", name, err, code)
	}
}

func wantFalse(t *testing.T, name string, err error, says string) {
	t.Helper()
	if !errors.Is(err, client.ErrEvidence) || !strings.Contains(err.Error(), says) {
		t.Errorf("%s: got %v, want false evidence with %q", name, err, says)
	}
}

func encode(t testing.TB, value any) []byte {
	return must.Get(json.Marshal(value, json.Deterministic(true)))(t)
}

// decoded returns a fresh copy of a value as plain JSON.
func decoded(t testing.TB, value any) (m members) {
	must.Do(t, json.Unmarshal(encode(t, value), &m))
	return m
}

// at returns the object at a path.
func at(m members, path ...string) members {
	for _, name := range path {
		m = m[name].(members)
	}
	return m
}
