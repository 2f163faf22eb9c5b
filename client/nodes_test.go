package client_test

import (
	"context"
	"fmt"
	"io"
	"iter"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A front is one node: a listener before a real ledger.
type front struct {
	*httptest.Server
	calls, probes atomic.Int64
	frozen        atomic.Bool
	// instead, if set, may answer a request in the ledger's place.
	instead atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func (f *front) kill() {
	_ = f.Listener.Close()
	f.CloseClientConnections()
}

func (f *front) freeze() { f.frozen.Store(true) }

func (f *front) intercept(instead func(http.ResponseWriter, *http.Request) bool) {
	f.instead.Store(&instead)
}

func (f *front) answer(status int) {
	f.intercept(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true })
}

// icy writes nothing once its front is frozen. The ledger has acted by then.
type icy struct {
	http.ResponseWriter
	front *front
	ctx   context.Context
}

func (w icy) Write(p []byte) (int, error) {
	if w.front.frozen.Load() {
		<-w.ctx.Done()
		return 0, w.ctx.Err()
	}
	return w.ResponseWriter.Write(p)
}

func (w icy) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// newCluster returns a client that never backs off, and its three nodes from the one in use on.
func newCluster(t *testing.T) (world, []*front) {
	t.Parallel()
	w, fronts, urls := newWorld(t), make([]*front, 3), ""
	target := must.Get(url.Parse(w.server.Config.URL))(t)
	relay := &httputil.ReverseProxy{Transport: w.server.Config.Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	for i := range fronts {
		f := &front{}
		f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/readyz" {
				f.probes.Add(1)
			} else {
				f.calls.Add(1)
			}
			if instead := f.instead.Load(); instead == nil || !(*instead)(w, r) {
				relay.ServeHTTP(icy{w, f, r.Context()}, r)
			}
		}))
		t.Cleanup(f.Close)
		fronts[i], urls = f, urls+f.URL+" , "
	}
	w = w.redial(func(c *client.Config) { c.URL, c.Transport = urls, nil })
	first := slices.IndexFunc(fronts, func(f *front) bool { return f.calls.Swap(0) > 0 })
	return w, slices.Concat(fronts[first:], fronts[:first])
}

// wantUsed checks which nodes have had calls since it was last called.
func wantUsed(t *testing.T, fronts []*front, want ...int) {
	t.Helper()
	var used []int
	for i, f := range fronts {
		if f.calls.Swap(0) > 0 {
			used = append(used, i)
		}
	}
	if !slices.Equal(used, want) {
		t.Errorf("the nodes %v had calls, want %v", used, want)
	}
}

var losses = map[string]func(*front){
	"killed": (*front).kill,
	"frozen": (*front).freeze,
	"unavailable": func(f *front) {
		f.answer(http.StatusServiceUnavailable)
		f.CloseClientConnections()
	},
}

func TestAppendsGoOnAtTheNextNode(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			w, fronts := newCluster(t)
			lose(fronts[0])
			var calls sync.WaitGroup
			for range 5 { // one move for each would end at the third node
				batch := []*schema.Signed{w.sign(client.Assert(words))}
				calls.Go(func() {
					if _, err := w.AppendBatch(t.Context(), batch); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			fronts[0].calls.Store(0)
			if size := must.Get(w.Refresh(t.Context()))(t).Size; size != 6 {
				t.Errorf("the log has %d entries", size)
			}
			wantUsed(t, fronts, 1)
		})
	}
}

func TestFollowGoesOnAtTheNextNode(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			w, fronts := newCluster(t)
			next, stop := iter.Pull2(w.Follow(t.Context(), api.Filter{}, 0))
			defer stop()
			for i := range 4 {
				if i == 2 {
					lose(fronts[0])
				}
				addTo(t, w.server, client.WithID(fmt.Sprint("a", i)))
				if r, err, _ := next(); err != nil || r.Action.ID != fmt.Sprint("a", i) {
					t.Fatalf("event %d is %v, %v", i, r, err)
				}
			}
			stop()
			must.Get(w.Refresh(t.Context()))(t)
			wantUsed(t, fronts, 0, 1)
		})
	}
}

func TestSlowCallsKeepTheirNode(t *testing.T) {
	w, fronts := newCluster(t)
	probed := make(chan struct{})
	fronts[0].intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path != "/readyz":
			select {
			case <-probed:
			case <-t.Context().Done():
			}
		case fronts[0].probes.Load() == 1:
			w.WriteHeader(http.StatusNotFound)
			return true
		case fronts[0].probes.Load() == 2:
			close(probed)
		}
		return false
	})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { _, _ = w.Info(t.Context()) })
	}
	w.record(client.Assert(words))
	calls.Wait()
	if wantUsed(t, fronts, 0); fronts[0].probes.Load() > 3 {
		t.Errorf("%d probes", fronts[0].probes.Load())
	}
}

func TestOnlyANodesFaultMovesTheClient(t *testing.T) {
	w, fronts := newCluster(t)
	fronts[0].answer(http.StatusTooManyRequests)
	_, _ = w.Info(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	fronts[0].intercept(func(_ http.ResponseWriter, r *http.Request) bool { cancel(); <-r.Context().Done(); return true })
	_, _ = w.Info(ctx)
	fronts[0].instead.Store(nil)
	must.Get(w.Info(t.Context()))(t)
	wantUsed(t, fronts, 0)

	// The first node may have logged it, whatever the second says of the token.
	fronts[0].answer(http.StatusBadGateway)
	fronts[1].answer(http.StatusUnauthorized)
	_, err := w.Agent(alice).Record(t.Context(), client.Assert(words))
	wantOnly(t, err, client.ErrUnconfirmed)
	wantUsed(t, fronts, 0, 1)

	fronts[1].answer(http.StatusBadGateway)
	fronts[2].answer(http.StatusBadGateway)
	if _, err := w.Info(t.Context()); err == nil {
		t.Error("no node answers, yet the call succeeded")
	}
	wantUsed(t, fronts, 0, 1, 2)
}

func TestADeadNodeDoesNotHideWhatTheOthersSay(t *testing.T) {
	w, fronts := newCluster(t)
	fronts[0].kill()
	fronts[1].answer(http.StatusServiceUnavailable)
	fronts[2].kill()
	if _, err := w.Refresh(t.Context()); !strings.Contains(fmt.Sprint(err), "503") {
		t.Errorf("got %v", err)
	}
}

func TestCreateTokenGoesOnceToANodeThatIsReady(t *testing.T) {
	w, fronts := newCluster(t)
	fronts[0].kill()
	fronts[1].intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, `{"code":"unavailable","detail":"d"}`)
		}
		return r.Method == http.MethodPost
	})
	grant := api.Grant{Name: "once", Scopes: []api.Scope{api.ScopeRead}}
	_, err := w.CreateToken(t.Context(), grant)
	wantOnly(t, err, problem.Unavailable)
	wantUsed(t, fronts, 1)
	must.Get(w.CreateToken(t.Context(), grant))(t)
	wantUsed(t, fronts, 2)
}

func TestClientsSpreadAndPassAnUntrustedNode(t *testing.T) {
	w, untrusted := newWorld(t), httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	const clients = 40 // all start at one node once in 2^39 runs
	var started atomic.Int64
	counting := transportFunc(func(r *http.Request) (*http.Response, error) {
		if r.URL.Scheme == "https" {
			started.Add(1)
		}
		return w.server.Config.Transport.RoundTrip(r)
	})
	for range clients {
		w.redial(func(c *client.Config) { c.URL, c.Transport = c.URL+","+untrusted.URL, counting })
	}
	if n := started.Load(); n == 0 || n == clients {
		t.Errorf("%d of %d clients started at the second node", n, clients)
	}
}

func TestEachURLIsChecked(t *testing.T) {
	for _, urls := range []string{",", "http://a.test,b.test", "http://a.test,,http://b.test", "http://a.test,http://user:secret@b.test"} {
		if _, err := client.NewConn(client.Config{URL: urls}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", urls, err)
		}
	}
}
