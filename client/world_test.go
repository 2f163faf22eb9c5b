package client_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	alice, bob  = identity.KeyFromSeed([32]byte{1}), identity.KeyFromSeed([32]byte{2})
	words, hash = client.Unsalted([]byte("words")), schema.HashOf([]byte("words"))
)

// A world is a client that reaches a real ledger through a proxy.
type world struct {
	*client.Client
	t      *testing.T
	server *ledgertest.Ledger
	proxy  *proxy
}

func newWorld(t *testing.T) world {
	server := ledgertest.Start(t, httpapi.Options{})
	w := world{t: t, server: server, proxy: &proxy{to: server}}
	return w.redial(func(*client.Config) {})
}

// redial returns the world with a new client.
func (w world) redial(change func(*client.Config)) world {
	w.t.Helper()
	config := w.server.Config
	config.Transport = w.proxy
	change(&config)
	w.Client = must.Get(client.Dial(w.t.Context(), config))(w.t)
	return w
}

func patient(c *client.Config) { c.RetryFor = time.Minute }

func (w world) record(what client.Draft, options ...client.Option) *client.Record {
	w.t.Helper()
	return must.Get(w.Agent(alice).Record(w.t.Context(), what, options...))(w.t)
}

func (w world) sign(what client.Draft, options ...client.Option) *schema.Signed {
	w.t.Helper()
	return must.Get(w.Agent(alice).Sign(what, options...))(w.t)
}

// sent checks how many POSTs there have been since it was last called, and
// returns their bodies.
func (w world) sent(want int) []string {
	w.t.Helper()
	posts := w.proxy.posts
	if w.proxy.posts = nil; len(posts) != want {
		w.t.Fatalf("%d requests, want %d: %q", len(posts), want, posts)
	}
	return posts
}

// addTo appends an action behind the back of the client under test.
func addTo(t *testing.T, server *ledgertest.Ledger, options ...client.Option) {
	t.Helper()
	must.Get(server.Dial().Agent(bob).Record(t.Context(), client.Assert(words), options...))(t)
}

// A proxy passes requests to a ledger, whatever address they bear. Each uses up
// one of its faults, while there are any. It serves one goroutine.
type proxy struct {
	to     *ledgertest.Ledger
	faults []fault
	posts  []string
}

// A fault answers a request, which it may pass on or not.
type fault func(pass func() (*http.Response, error)) (*http.Response, error)

func (p *proxy) next(faults ...fault) { p.faults = faults }

func (p *proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = strings.TrimPrefix(p.to.Config.URL, "http://")
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body) // it is in memory
		p.posts, r.Body = append(p.posts, string(body)), io.NopCloser(bytes.NewReader(body))
	}
	pass := func() (*http.Response, error) { return p.to.Config.Transport.RoundTrip(r) }
	if len(p.faults) == 0 {
		return pass()
	}
	fault := p.faults[0]
	p.faults = p.faults[1:]
	return fault(pass)
}

func honest(pass func() (*http.Response, error)) (*http.Response, error) { return pass() }

var errCut = errors.New("connection reset")

// loseAnswer lets the ledger act on the request.
func loseAnswer(pass func() (*http.Response, error)) (*http.Response, error) {
	if response, err := pass(); err == nil {
		response.Body.Close()
	}
	return nil, errCut
}

func loseRequest(func() (*http.Response, error)) (*http.Response, error) { return nil, errCut }

// reply answers in the ledger's place, with headers given as name, value.
func reply(status int, body string, header ...string) fault {
	return func(func() (*http.Response, error)) (*http.Response, error) {
		response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		for i := 0; i < len(header); i += 2 {
			response.Header.Set(header[i], header[i+1])
		}
		return response, nil
	}
}

// lie changes the ledger's answer.
func lie[T any](change func(*T)) fault {
	return func(pass func() (*http.Response, error)) (*http.Response, error) {
		response, err := pass()
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		var answer T
		if err := json.UnmarshalRead(response.Body, &answer); err != nil {
			return nil, err
		}
		change(&answer)
		body, err := json.Marshal(answer)
		if err != nil {
			return nil, err
		}
		return reply(response.StatusCode, string(body))(nil)
	}
}

// wantOnly checks that err matches each of want, and no other kind of failure.
func wantOnly(t *testing.T, err error, want ...error) {
	t.Helper()
	wanted := errors.Join(want...)
	for _, target := range append(want, client.ErrEvidence, client.ErrInconsistent, client.ErrUnconfirmed, problem.InvalidAction) {
		if got := errors.Is(err, target); got != errors.Is(wanted, target) {
			t.Fatalf("errors.Is(%v, %q) is %t", err, target, got)
		}
	}
}
