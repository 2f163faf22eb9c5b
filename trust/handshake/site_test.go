package handshake_test

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

const (
	audience = "https://planner.example.com"

	t1, t2, t3 = handshake.T1, handshake.T2, handshake.T3
)

var tiers = []handshake.Tier{t1, t2, t3}

type members = map[string]any

func keyOf(name string) *identity.Key { return identity.KeyFromSeed(sha256.Sum256([]byte(name))) }

func encode(t testing.TB, value any) []byte { return must.Get(json.Marshal(value))(t) }

func decode[T any](t *testing.T, raw []byte) (value T) {
	t.Helper()
	must.Do(t, json.Unmarshal(raw, &value))
	return value
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// A site is a ledger, with its operator's clients.
type site struct {
	*ledgertest.Ledger
	client   *client.Client
	register *anchor.Client
	issuer   *handshake.StampClient
}

func newSite(t testing.TB) *site { return siteOf(t, ledgertest.Start(t, httpapi.Options{})) }

func siteOf(t testing.TB, l *ledgertest.Ledger) *site {
	remote := must.Get(book.NewRemote(l.Config))(t)
	return &site{Ledger: l, client: l.Dial(), register: &anchor.Client{Remote: remote}, issuer: &handshake.StampClient{Remote: remote}}
}

// bind names an agent, and has it act, since a record is of an agent's actions.
func (s *site) bind(t testing.TB, name string) *client.Agent {
	key := keyOf(name)
	must.Get(s.client.Authority().Record(t.Context(), client.Bind(name, key.DID(), schema.Possession(s.client.Origin(), name, key))))(t)
	agent := s.client.Named(name, key)
	must.Get(agent.Record(t.Context(), client.Assert(client.Text("ready"))))(t)
	return agent
}

func (s *site) stamp(t testing.TB, name string) handshake.Stamp {
	return must.Get(s.issuer.Issue(t.Context(), handshake.StampRequest{Agent: name, Key: keyOf(name).DID(), Criteria: "Reviewed"}))(t)
}

// presenter returns a new agent that has the means for T3, and its stamp's id.
func (s *site) presenter(t testing.TB, name string) (_ handshake.Presenter, stampID string) {
	s.bind(t, name)
	attested, stamp := must.Get(s.register.Attest(t.Context(), name))(t), s.stamp(t, name)
	return handshake.Presenter{Key: keyOf(name), Record: &attested.Record, Stamp: stamp.Token}, stamp.ID
}

// A requester knows the ledger that should hold its results.
type requester struct {
	*handshake.Requester
	ledger *client.Client
}

// requester fills in what config lacks, so that it records in this site and trusts it.
func (s *site) requester(t testing.TB, config handshake.Config) requester {
	if config.Agent == nil {
		config.Agent = s.client.Agent(keyOf("planner"))
	}
	if config.Audience == "" {
		config.Audience = audience
	}
	if config.Registers == nil {
		config.Registers = []*anchor.Client{s.register}
	}
	if config.StampIssuers == nil {
		config.StampIssuers = []*handshake.StampClient{s.issuer}
	}
	return requester{must.Get(handshake.NewRequester(config))(t), s.client}
}

func (q requester) ask(t testing.TB, p handshake.Presenter, tier handshake.Tier) (handshake.Request, handshake.Presentation) {
	request := must.Get(q.Request(t.Context(), tier))(t)
	return request, must.Get(p.Present(request, audience))(t)
}

// shake runs a whole handshake, and checks it as [requester.expect] does.
func (q requester) shake(t *testing.T, p handshake.Presenter, tier handshake.Tier, reason string) handshake.Result {
	t.Helper()
	_, answer := q.ask(t, p, tier)
	return q.expect(t, q.Verify(t.Context(), encode(t, answer)), reason)
}

// expect checks that a result is a refusal whose reason holds some words, or with none a
// pass, and that the ledger has it.
func (q requester) expect(t *testing.T, result handshake.Result, reason string) handshake.Result {
	t.Helper()
	if result.Proceed != (reason == "") || result.Proceed != (result.Reason == "") || !strings.Contains(result.Reason, reason) {
		t.Errorf("at %s, proceed is %t for %q (%s); want the reason %q", result.Tier, result.Proceed, result.Reason, result.Cause, reason)
	}
	record := must.Get(q.ledger.Get(t.Context(), result.ActionID))(t)
	outcome := map[bool]schema.Outcome{true: schema.Succeeded, false: schema.Failed}[result.Proceed]
	if s := record.Action.Statement; s.Type != schema.HandshakeResult || s.Outcome != outcome || s.Tier != string(result.Tier) || s.Key != result.Key {
		t.Errorf("the ledger has %s for %+v", record.Action.Bytes(), result)
	}
	want := result
	want.ActionID = ""
	if content := must.Get(record.Data())(t); !sameJSON(t, content, encode(t, want)) {
		t.Errorf("the ledger's content is %s, want %s", content, encode(t, want))
	}
	return result
}

func sameJSON(t *testing.T, a, b []byte) bool {
	return reflect.DeepEqual(decode[any](t, a), decode[any](t, b))
}
