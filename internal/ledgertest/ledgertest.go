// Package ledgertest runs a real ledger on loopback for a test, and audits it
// when the test ends.
package ledgertest

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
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

// Restart stops the server if it runs, and starts it on a new port.
func (l *Ledger) Restart() {
	l.t.Helper()
	l.Stop()
	l.Server = must.Get(httpapi.Open(l.Dir, l.options))(l.t)
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(l.t)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- l.Serve(ctx, listener, nil) }()
	transport := client.NewTransport(nil)
	l.stop = func() error {
		transport.CloseIdleConnections() // the server gives an unused one five seconds
		cancel()
		return <-stopped
	}
	l.Authority = must.Get(identity.ReadKey(filepath.Join(l.Dir, ledger.AuthorityKeyFile)))(l.t)
	l.Config = client.Config{
		URL:       "http://" + listener.Addr().String(),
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

// Audit fails the test unless the whole log passes an audit over HTTP.
func (l *Ledger) Audit() audit.Report {
	l.t.Helper()
	report, err := audit.Run(context.Background(), must.Get(client.NewConn(l.Config))(l.t), l.Config.Policy, audit.Options{})
	if err != nil {
		l.t.Errorf("the audit failed: %v", err)
	}
	return report
}
