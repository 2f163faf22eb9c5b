package httpapi_test

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

var alice, bob = identity.KeyFromSeed([32]byte{1}), identity.KeyFromSeed([32]byte{2})

// A site is a running ledger, as a caller with one token and no client library
// sees it.
type site struct {
	*ledgertest.Ledger
	t      *testing.T
	token  string
	header http.Header
}

// newSite's caller has the admin token.
func newSite(t *testing.T, options httpapi.Options) site {
	l := ledgertest.Start(t, options)
	return site{Ledger: l, t: t, token: l.Config.Token}
}

func (s site) as(token string) site { s.token = token; return s }

func (s site) with(header, value string) site { s.header = http.Header{header: {value}}; return s }

// grant returns a caller with a new token.
func (s site) grant(scope api.Scope, agents ...string) site {
	s.t.Helper()
	body := must.Get(json.Marshal(api.Grant{Name: "test", Scopes: []api.Scope{scope}, Agents: agents}))(s.t)
	return s.as(s.post("/v1/tokens", string(body)).object(201).text("token"))
}

func (s site) tokenID() string { return schema.HashOf([]byte(s.token))[:12] }

// sign returns the JSON of an ASSERT.
func (s site) sign(key *identity.Key, id string, dependencies ...string) string {
	s.t.Helper()
	return string(must.Get(schema.Sign(schema.Action{
		ID: id, Type: schema.Assert, Agent: key.DID(), Timestamp: schema.FormatTime(now), ContentHash: schema.HashOf(nil), Dependencies: dependencies,
	}, key, s.Server.Ledger.Info().Origin))(s.t).Bytes())
}

// now dates every action, so that none is earlier than one it refers to.
var now = time.Now()

func (s site) get(target string) answer { s.t.Helper(); return s.do("GET", target, nil) }

func (s site) post(target, body string) answer {
	s.t.Helper()
	return s.do("POST", target, strings.NewReader(body))
}

// do sends target byte for byte, and follows no redirect.
func (s site) do(method, target string, body io.Reader) answer {
	s.t.Helper()
	response := s.send(method, target, body)
	defer response.Body.Close()
	return answer{s.t, method + " " + target, response.StatusCode, response.Header, must.Get(io.ReadAll(response.Body))(s.t)}
}

// send is do, but leaves the answer's body to be read.
func (s site) send(method, target string, body io.Reader) *http.Response {
	s.t.Helper()
	request := must.Get(http.NewRequestWithContext(s.t.Context(), method, s.Config.URL, body))(s.t)
	if request.URL.Opaque = target; strings.HasPrefix(target, "//") {
		request.URL.Opaque = "//" + request.URL.Host + target
	}
	request.Header.Set("Accept-Encoding", "identity")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	maps.Copy(request.Header, s.header)
	response, err := s.Config.Transport.RoundTrip(request)
	must.Do(s.t, err)
	return response
}

type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    []byte
}

// is checks the status and the content type, and returns the body.
func (a answer) is(status int, contentType string) []byte {
	a.t.Helper()
	if got := a.header.Get("Content-Type"); a.status != status || got != contentType {
		a.t.Fatalf("%s: got %d %s, want %d %s: %.300s", a.request, a.status, got, status, contentType, a.body)
	}
	return a.body
}

func (a answer) hasHeader(name, want string) {
	a.t.Helper()
	if got := a.header.Get(name); got != want {
		a.t.Errorf("%s: %s is %q, want %q", a.request, name, got, want)
	}
}

func (a answer) decode(body []byte) object {
	a.t.Helper()
	o := object{t: a.t}
	must.Do(a.t, json.Unmarshal(body, &o.members))
	return o
}

func (a answer) object(status int) object {
	a.t.Helper()
	return a.decode(a.is(status, "application/json"))
}

// problem checks that the answer is an RFC 9457 document with the given code.
func (a answer) problem(status int, code string) object {
	a.t.Helper()
	o := a.decode(a.is(status, "application/problem+json"))
	if o.text("code") != code || o.members["status"] != float64(status) || o.text("detail") == "" {
		a.t.Fatalf("%s: want the code %s, a status and a detail: %s", a.request, code, a.body)
	}
	a.hasHeader("Cache-Control", "no-store")
	return o
}

// An object is JSON that no struct has read, so that names are tested as sent.
type object struct {
	t       *testing.T
	members map[string]any
}

// named checks that the object has exactly these members.
func (o object) named(names ...string) object {
	o.t.Helper()
	if got := slices.Sorted(maps.Keys(o.members)); !slices.Equal(got, slices.Sorted(slices.Values(names))) {
		o.t.Fatalf("members %q, want %q", got, names)
	}
	return o
}

// has checks one member, by its JSON.
func (o object) has(name string, want any) object {
	o.t.Helper()
	spell := func(v any) string { return string(must.Get(json.Marshal(v, json.Deterministic(true)))(o.t)) }
	if got := spell(o.members[name]); got != spell(want) {
		o.t.Errorf("%s is %s, want %s", name, got, spell(want))
	}
	return o
}

func (o object) text(name string) string { text, _ := o.members[name].(string); return text }

func (o object) object(name string) object {
	members, _ := o.members[name].(map[string]any)
	return object{o.t, members}
}

// list returns a member that must be an array of so many objects.
func (o object) list(name string, length int) (objects []object) {
	o.t.Helper()
	items, ok := o.members[name].([]any)
	if !ok || len(items) != length {
		o.t.Fatalf("%s is %v, want %d items", name, o.members[name], length)
	}
	for _, item := range items {
		objects = append(objects, object{o.t, item.(map[string]any)})
	}
	return objects
}
