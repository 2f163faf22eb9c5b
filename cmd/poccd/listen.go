package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

// listening is the flags that every server has, besides its address.
type listening struct {
	PublicURL    string     `name:"public-url" placeholder:"URL" help:"Where others reach this server, for the links that it gives out. By default, the address that it listens on."`
	TLSCert      string     `name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve https with this PEM certificate chain."`
	TLSKey       string     `name:"tls-key" and:"tls" placeholder:"FILE" help:"The certificate's private key."`
	InsecureHTTP bool       `name:"insecure-http" help:"Allow plain http beyond loopback, as behind a proxy that adds TLS."`
	LogLevel     slog.Level `default:"info" help:"debug, info, warn or error."`
}

// A socket is a port that has been taken.
type socket struct {
	*net.TCPListener
	tls *tls.Config
	// url is where it listens, and publicURL where others reach it.
	url, publicURL string
}

// listen takes a port.
func (f *listening) listen(hostPort string) (s socket, err error) {
	if s.tls, err = f.tlsConfig(); err != nil {
		return s, err
	}
	if f.PublicURL != "" {
		if s.publicURL, err = outbound.Base(f.PublicURL); err != nil {
			return s, fmt.Errorf("--public-url: %w", err)
		}
	}
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	if err != nil {
		return s, fmt.Errorf("--listen takes HOST:PORT: %w", err)
	}
	if !address.IP.IsLoopback() && s.tls == nil && !f.InsecureHTTP {
		return s, fmt.Errorf("on %s, requests would cross the network in the clear; give --tls-cert and --tls-key, or --insecure-http if a proxy adds TLS", hostPort)
	}
	if s.TCPListener, err = net.ListenTCP("tcp", address); err != nil {
		return s, fmt.Errorf("%w; choose another address with --listen", err)
	}
	scheme, bound := "http://", s.Addr().(*net.TCPAddr)
	if s.tls != nil {
		scheme = "https://"
	}
	s.url = scheme + bound.String()
	if host, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		s.url = scheme + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	}
	s.publicURL = cmp.Or(s.publicURL, s.url)
	return s, nil
}

func (f *listening) tlsConfig() (*tls.Config, error) {
	if f.TLSCert == "" {
		return nil, nil
	}
	clean := func(file []byte) ([]byte, error) { return []byte(textfile.Trim(file)), nil }
	chain, chainErr := textfile.Load(f.TLSCert, 1<<20, clean)
	key, keyErr := textfile.Load(f.TLSKey, 1<<20, clean)
	pair, err := tls.X509KeyPair(chain, key)
	if err := cmp.Or(chainErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}

func (f *listening) logger(out *console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if out.json {
		return slog.New(slog.NewJSONHandler(out.notes, options))
	}
	return slog.New(slog.NewTextHandler(out.notes, options))
}

// untilSignal returns a context that ends at SIGINT or SIGTERM. A second signal ends the
// process at once.
func untilSignal(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// shellWord spells text so that it can be pasted into a shell.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
