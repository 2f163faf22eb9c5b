package passport_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// A world is a ledger whose clock can be set off, and the agents on it.
type world struct {
	*ledgertest.Ledger
	t      testing.TB
	offset atomic.Int64
	signer *client.Client
}

type agent struct {
	*client.Agent
	key   *identity.Key
	token string
}

var work = client.Hash(strings.Repeat("ab", 32))

func newWorld(t testing.TB, offset time.Duration) *world {
	w := &world{t: t}
	w.offset.Store(int64(offset))
	w.Ledger = ledgertest.Start(t, httpapi.Options{Ledger: ledger.Options{Now: func() time.Time { return time.Now().Add(time.Duration(w.offset.Load())) }}})
	w.signer = w.Dial()
	return w
}

func start(t *testing.T) *world {
	t.Parallel()
	return newWorld(t, 0)
}

func (w *world) with(token string) *passport.Client {
	config := w.Config
	config.Token = token
	return must.Get(passport.NewClient(config))(w.t)
}

func (w *world) admin() *passport.Client  { return w.with(w.Config.Token) }
func (w *world) reader() *passport.Client { return w.with("") }
func (w *world) size() uint64             { return w.Server.Ledger.Checkpoint().Size }

func (w *world) register(name string, key *identity.Key) agent {
	registered := must.Get(enroll.Client{Remote: w.admin().Remote}.Register(w.t.Context(), name, key, ""))(w.t)
	return agent{w.signer.Named(name, key), key, registered.Token}
}

func (w *world) join(name string) agent { return w.register(name, identity.GenerateKey()) }
func (w *world) as(key *identity.Key) agent {
	return agent{Agent: w.signer.Agent(key), key: key}
}
func (w *world) throwaway() agent { return w.as(identity.GenerateKey()) }
func (w *world) operator() agent  { return w.as(w.Authority) }

func (w *world) do(a agent, what client.Draft, options ...client.Option) client.ID {
	w.t.Helper()
	action := must.Get(a.Sign(what, options...))(w.t)
	must.Get(w.Server.Ledger.Append(action))(w.t)
	return client.ID(action.ID)
}

func (w *world) decree(t schema.StatementType, about agent, category schema.Outcome) {
	w.do(w.operator(), client.State(schema.Statement{Type: t, Agent: about.ID(), Category: category}))
}

func (w *world) review(orderer, performer agent, verdict schema.Outcome) {
	task := w.do(orderer, client.Delegate(performer.ID(), work))
	w.do(performer, client.Fulfill(task, work))
	w.do(orderer, client.Review(task, verdict))
}

func (w *world) apply(a agent) (passport.Verdict, error) {
	return w.with(a.token).Issue(w.t.Context(), a.ID(), a.key, passport.Claims{}, 0)
}

func (w *world) issue(a agent) passport.Verdict {
	w.t.Helper()
	return must.Get(w.apply(a))(w.t)
}

func (w *world) get(id string) passport.Verdict {
	w.t.Helper()
	return must.Get(w.reader().Get(w.t.Context(), id))(w.t)
}

func (w *world) revoked() (ids []string) {
	for id, err := range w.reader().Revoked(w.t.Context()) {
		must.Do(w.t, err)
		ids = append(ids, id)
	}
	return ids
}

func (w *world) nonce(a agent) string {
	nonce, _, err := enroll.Client{Remote: w.reader().Remote}.Challenge(w.t.Context(), a.ID())
	must.Do(w.t, err)
	return nonce
}

type object = map[string]any

func encode(t testing.TB, value any) []byte {
	return must.Get(json.Marshal(value, json.Deterministic(true)))(t)
}

func decode(t testing.TB, document []byte) (members object) {
	t.Helper()
	must.Do(t, json.Unmarshal(document, &members))
	return members
}

func expect(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// refused expects evidence to have failed, for a cause.
func refused(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if !errors.Is(err, client.ErrEvidence) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got %v, want failed evidence and %q", what, err, cause)
	}
}
