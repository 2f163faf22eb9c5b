// Package httpapi serves a ledger over HTTP. It translates, and decides nothing.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/ledger"
)

// A slow or silent peer holds a connection for no longer than these.
const (
	headerTimeout   = 10 * time.Second
	requestTimeout  = time.Minute
	answerTimeout   = 2 * time.Minute
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
)

// Options adjust a [Server].
type Options struct {
	// Ledger is passed to [ledger.Open]. Its Logger is the server's too.
	Ledger ledger.Options
	// PublicRead lets anyone read actions without a token.
	PublicRead bool
}

// A Server is a ledger with its tokens, as an [http.Handler].
type Server struct {
	Ledger *ledger.Ledger
	// Created says that Open found no ledger, and made one.
	Created bool

	tokens     *auth.Store
	logger     *slog.Logger
	publicRead bool
	routes     []route
	// bodies bounds the bytes of the request bodies that are being worked on.
	bodies *semaphore.Weighted
	// stopping ends at shutdown, to end the feeds.
	stopping  context.Context
	stopFeeds context.CancelFunc
}

// Open opens the data folder dir, and creates a ledger and its admin token there
// if it is absent or empty.
func Open(dir string, options Options) (*Server, error) {
	if options.Ledger.Logger == nil {
		options.Ledger.Logger = slog.Default()
	}
	s := &Server{tokens: auth.NewStore(dir), logger: options.Ledger.Logger, publicRead: options.PublicRead, bodies: semaphore.NewWeighted(maxBodies)}
	options.Ledger.OnCreate = func() error {
		s.Created = true
		return s.tokens.CreateAdmin()
	}
	var err error
	if s.Ledger, err = ledger.Open(dir, options.Ledger); err != nil {
		return nil, err
	}
	s.routes = s.routeTable()
	s.stopping, s.stopFeeds = context.WithCancel(context.Background())
	return s, nil
}

// Serve answers on listener, with TLS unless config is nil, until ctx ends. It
// then finishes the requests that it has accepted, and closes the ledger.
func (s *Server) Serve(ctx context.Context, listener net.Listener, config *tls.Config) error {
	server := &http.Server{
		Handler: s, TLSConfig: config, ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() {
		if config == nil {
			failed <- server.Serve(listener)
		} else {
			failed <- server.ServeTLS(listener, "", "")
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.stopFeeds()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		s.logger.Warn("closing the connections of peers that are too slow to wait for")
	}
	// The ledger closes first, so that an append in its queue is still answered.
	return errors.Join(err, s.Ledger.Close(), server.Close())
}
