package soaktest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// A Gate gives one address to servers that come and go, each on a port of its own. Between
// two, requests wait.
type Gate struct {
	URL string

	mu     sync.Mutex
	target *url.URL
	// opened is closed while there is a target.
	opened chan struct{}
}

// NewGate returns a gate that is shut.
func NewGate(t testing.TB, transport http.RoundTripper) *Gate {
	g := &Gate{opened: make(chan struct{})}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Transport:    transport,
		Rewrite:      g.direct,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

func (g *Gate) direct(r *httputil.ProxyRequest) {
	for r.In.Context().Err() == nil {
		g.mu.Lock()
		target, opened := g.target, g.opened
		g.mu.Unlock()
		if target != nil {
			r.SetURL(target)
			return
		}
		select {
		case <-opened:
		case <-r.In.Context().Done():
		}
	}
}

// Open sends requests to a server.
func (g *Gate) Open(target *url.URL) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.target = target
	close(g.opened)
}

// Shut comes after each [Gate.Open], before the server's port is free for others to take.
func (g *Gate) Shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.target, g.opened = nil, make(chan struct{})
}
