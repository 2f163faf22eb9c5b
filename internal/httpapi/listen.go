package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// A slow or silent peer holds a connection for no longer than these.
const (
	headerTimeout   = 10 * time.Second
	requestTimeout  = time.Minute
	answerTimeout   = 2 * time.Minute
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
)

// Run answers on listener, with TLS unless config is nil, until ctx ends. It then
// finishes the requests that it has accepted, and calls release before it cuts off
// whichever are left.
func Run(ctx context.Context, handler http.Handler, listener net.Listener, config *tls.Config, logger *slog.Logger, release func() error) error {
	return run(ctx, handler, listener, config, logger, release, newConnections(DefaultConnections))
}

func run(ctx context.Context, handler http.Handler, listener net.Listener, config *tls.Config, logger *slog.Logger, release func() error, open *connections) error {
	server := &http.Server{
		Handler: handler, TLSConfig: config, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: 64 << 10, ConnContext: open.accepted, ConnState: open.changed,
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
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		logger.Warn("closing the connections of peers that are too slow to wait for")
	}
	return errors.Join(err, release(), server.Close())
}
