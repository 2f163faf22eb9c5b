// Package httpapi serves a ledger over HTTP. It translates, and decides nothing.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/metrics"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// witnessGrace is how long a request may go on waiting for witnesses at shutdown.
const witnessGrace = time.Second

// Options adjust a [Server].
type Options struct {
	// Ledger is passed to [ledger.Open]. Its Logger is the server's too.
	Ledger ledger.Options
	// PublicRead lets anyone read actions without a token.
	PublicRead bool
	// PublicReceipts lets anyone read every receipt, whatever its posting says.
	PublicReceipts bool
	// URL is where others reach the server, for the links in its answers.
	URL string
	// MaxConnections is [DefaultConnections] if it is 0. Requests and feeds get parts of it.
	MaxConnections int
	// TrustedProxies are believed when they say in X-Forwarded-For whose request they pass on.
	TrustedProxies []netip.Prefix
	// Witnessing adjusts the collection of cosignatures.
	Witnessing witness.Timing
	// Clock dates bundles and records.
	Clock clock.Sources
	// RegisterFor are the policies of other ledgers whose bundles the register takes.
	RegisterFor []*merkle.Policy
	Attest      Attesting
}

// A Server is a ledger with its tokens and services, as an [net/http.Handler].
type Server struct {
	Ledger    *ledger.Ledger
	Witnesses *witness.Collector
	Register  *anchor.Register
	Attester  *anchor.Attester
	Desk      *enroll.Desk
	Stamps    *handshake.Stamper
	Passports *passport.Issuer
	Board     *receipt.Board
	// Created says that Open found no ledger, and made one.
	Created bool

	tokens      *auth.Store
	backupToken auth.BackupToken
	logger      *slog.Logger
	publicRead  bool
	url         string
	routes      []route
	maker       bundle.Maker
	proxies     []netip.Prefix
	connections *connections
	load        *load
	metrics     *metrics.Metrics
	// stopping ends at shutdown, to end the feeds and the work in the background.
	background sync.WaitGroup
	stopping   context.Context
	stopFeeds  context.CancelFunc

	publicReceipts bool
	breaches       breachFilter
}

// Open opens the data folder dir, and creates a ledger and its admin token there
// if it is absent or empty.
func Open(dir string, options Options) (*Server, error) {
	if options.Ledger.Logger == nil {
		options.Ledger.Logger = slog.Default()
	}
	s := &Server{tokens: auth.NewStore(dir), logger: options.Ledger.Logger, publicRead: options.PublicRead, url: options.URL, proxies: options.TrustedProxies}
	s.publicReceipts = options.PublicReceipts
	options.Ledger.OnCreate = func() error {
		s.Created = true
		return auth.CreateAdmin(dir)
	}
	options.Ledger.BeforeSigning = s.askWitnesses
	var err error
	if s.Ledger, err = ledger.Open(dir, options.Ledger); err != nil {
		return nil, err
	}
	if files, shared := s.Ledger.Files(); shared {
		s.tokens = auth.Shared(files)
	} else if s.backupToken, err = auth.NewBackupToken(files); err != nil {
		return nil, errors.Join(err, s.Ledger.Close())
	}
	s.stopping, s.stopFeeds = context.WithCancel(context.Background())
	s.routes = s.routeTable()
	if err := s.startServices(dir, options); err != nil {
		return nil, errors.Join(err, s.Ledger.Close())
	}
	s.metrics, s.connections = metrics.New(s.Ledger, s.Witnesses.Status), newConnections(cmp.Or(options.MaxConnections, DefaultConnections))
	s.connections.shed = s.metrics.Resource("connections", s.connections.count)
	s.load = newLoad(int64(s.connections.limit), s.metrics)
	return s, nil
}

// Serve answers on listener, with TLS unless config is nil, until ctx ends. It
// then finishes the requests that it has accepted, and closes the ledger.
func (s *Server) Serve(ctx context.Context, listener net.Listener, config *tls.Config) error {
	defer context.AfterFunc(ctx, func() {
		s.stopFeeds()
		time.AfterFunc(witnessGrace, s.Witnesses.Close)
	})()
	// The ledger closes first, so that an append in its queue is still answered.
	return run(ctx, s, listener, config, s.logger, s.Close, s.connections)
}
