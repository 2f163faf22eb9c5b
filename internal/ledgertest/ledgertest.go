// Package ledgertest runs a real ledger on loopback for a test, and audits it
// when the test ends.
package ledgertest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

// A Ledger is a running server, and what a user would be given of it.
type Ledger struct {
	*httpapi.Server
	Dir       string
	Config    client.Config // with the admin token and the policy
	Authority *identity.Key

	t       testing.TB
	options httpapi.Options
	stop    func() error
}

// Start runs a new ledger in a temporary folder.
func Start(t testing.TB, options httpapi.Options) *Ledger {
	t.Helper()
	return StartIn(t, t.TempDir(), options)
}

// StartIn runs the ledger in dir.
func StartIn(t testing.TB, dir string, options httpapi.Options) *Ledger {
	t.Helper()
	if options.Ledger.Logger == nil {
		options.Ledger.Logger = slog.New(slog.DiscardHandler)
	}
	l := &Ledger{Dir: dir, t: t, options: options}
	l.Restart()
	t.Cleanup(func() {
		if l.stop != nil {
			l.Audit()
			l.Stop()
		}
	})
	return l
}

// Keys returns a new folder with the files that a node needs to join.
func (l *Ledger) Keys() string { return Keys(l.t, l.Dir) }

// Keys is [Ledger.Keys] for the node in a folder.
func Keys(t testing.TB, from string) string {
	dir := t.TempDir()
	for _, name := range []string{"log.key", ledger.AuthorityKeyFile, ledger.PolicyFile, auth.AdminFile} {
		must.Do(t, os.WriteFile(filepath.Join(dir, name), must.Get(os.ReadFile(filepath.Join(from, name)))(t), 0o600))
	}
	return dir
}

// AddNode runs another node of a ledger in PostgreSQL, which reaches that at a URL.
func (l *Ledger) AddNode(store string) *Ledger {
	options := l.options
	options.Ledger.Store = store
	return StartIn(l.t, l.Keys(), options)
}

// Restart stops the server if it runs, and starts it on a new port.
func (l *Ledger) Restart() {
	l.t.Helper()
	l.Stop()
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(l.t)
	l.options.URL = "http://" + listener.Addr().String()
	l.Server = must.Get(httpapi.Open(l.Dir, l.options))(l.t)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- l.Serve(ctx, listener, nil) }()
	transport := client.NewTransport(nil)
	l.stop = func() error {
		transport.CloseIdleConnections() // the server gives an unused one five seconds
		cancel()
		return <-stopped
	}
	l.Authority = l.Ledger.Authority()
	l.Config = client.Config{
		URL:       l.options.URL,
		Token:     strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(l.Dir, auth.AdminFile)))(l.t))),
		Policy:    must.Get(merkle.ReadPolicy(filepath.Join(l.Dir, ledger.PolicyFile)))(l.t),
		RetryFor:  -1,
		Transport: transport,
	}
}

// Stop shuts the server down. A ledger that is stopped when its test ends is not
// audited.
func (l *Ledger) Stop() {
	l.t.Helper()
	if stop := l.stop; stop != nil {
		l.stop = nil
		if err := stop(); err != nil {
			l.t.Errorf("stopping the ledger: %v", err)
		}
	}
}

// Dial returns a new client that has the admin token.
func (l *Ledger) Dial() *client.Client {
	l.t.Helper()
	return must.Get(client.Dial(context.Background(), l.Config))(l.t)
}

// Audit fails the test unless the whole log passes an audit over HTTP. It asks for no
// witness, since a test may have stopped those.
func (l *Ledger) Audit() audit.Report {
	l.t.Helper()
	report, err := audit.Run(context.Background(), must.Get(client.NewConn(l.Config))(l.t), l.Config.Policy.WithoutQuorum(), audit.Options{})
	if err != nil {
		l.t.Errorf("the audit failed: %v", err)
	}
	return report
}

// OnlyRefusing stands in front of a witness, which then publishes no checkpoint, as litewitness does.
func OnlyRefusing(_ int, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
			return
		}
		h.ServeHTTP(w, r)
	})
}

// Lying is like [OnlyRefusing], but while lies is set the witness claims to have seen a million entries.
func Lying(lies *atomic.Bool) func(int, http.Handler) http.Handler {
	return func(i int, h http.Handler) http.Handler {
		return OnlyRefusing(i, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if lies.Load() {
				http.Error(w, "1000000", http.StatusConflict)
				return
			}
			h.ServeHTTP(w, r)
		}))
	}
}

// A Witness is a running witness.
type Witness struct {
	*httptest.Server
	Name, Key, Dir string
}

// AddWitnesses starts n witnesses, puts them in the ledger's policy with a threshold (by
// default a majority), and restarts the ledger. Wrap, if it is not nil, stands in front of each.
func (l *Ledger) AddWitnesses(n int, threshold string, wrap func(i int, h http.Handler) http.Handler) []*Witness {
	l.t.Helper()
	path := filepath.Join(l.Dir, ledger.PolicyFile)
	policy, witnesses := must.Get(os.ReadFile(path))(l.t), make([]*Witness, n)
	for i := range witnesses {
		w := &Witness{Name: fmt.Sprint("w", len(l.Config.Policy.Witnesses())+i+1), Dir: l.t.TempDir()}
		folder := must.Get(witness.OpenFolder(w.Dir, w.Name))(l.t)
		handler := must.Get(witness.New(folder.Cosigner, folder, l.options.Ledger.Logger, l.Config.Policy))(l.t).Handler()
		if wrap != nil {
			handler = wrap(i, handler)
		}
		w.Server, w.Key, witnesses[i] = httptest.NewServer(handler), folder.Cosigner.Key, w
		l.t.Cleanup(func() {
			w.CloseClientConnections()
			w.Close()
			_ = folder.Close()
		})
		if i < n-1 {
			policy = must.Get(merkle.AddWitness(policy, w.Name, w.Key, w.URL, ""))(l.t)
		} else {
			policy = must.Get(merkle.AddWitness(policy, w.Name, w.Key, w.URL, threshold))(l.t)
		}
	}
	must.Do(l.t, os.WriteFile(path, policy, 0o644))
	l.Restart()
	return witnesses
}
