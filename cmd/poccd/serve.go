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
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/ledger"
)

type serveCmd struct {
	Data         string     `env:"POCC_DATA" default:"${data}" help:"The ledger's folder. An absent or empty one gets a new ledger."`
	Listen       string     `default:"${listen}" help:"Address to listen on."`
	Origin       string     `placeholder:"NAME" help:"The ledger's permanent name, such as ledger.example.com/prod. A new ledger without one gets a random name."`
	PublicRead   bool       `help:"Let anyone read actions, with no token."`
	Retain       period     `placeholder:"DURATION" help:"Erase content once it is this old, such as 90d. By default it is kept."`
	TLSCert      string     `name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve https with this PEM certificate chain."`
	TLSKey       string     `name:"tls-key" and:"tls" placeholder:"FILE" help:"The certificate's private key."`
	InsecureHTTP bool       `name:"insecure-http" help:"Allow plain http beyond loopback, as behind a proxy that adds TLS."`
	LogLevel     slog.Level `default:"info" help:"debug (every request), info, warn or error."`
}

func (*serveCmd) Help() string {
	return `A new ledger writes two files to hand on: admin.token, which lets its holder do everything, and trust.policy, against which anyone can verify.

Examples:

    poccd serve
    poccd serve --data /var/lib/pocc --origin ledger.example.com/prod \
        --listen :8420 --tls-cert chain.pem --tls-key key.pem`
}

func (c *serveCmd) Run(ctx context.Context, out *console) error {
	tlsConfig, err := c.tlsConfig()
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("--listen takes HOST:PORT: %w", err)
	}
	if !address.IP.IsLoopback() && tlsConfig == nil && !c.InsecureHTTP {
		return fmt.Errorf("on %s, tokens would cross the network in the clear; give --tls-cert and --tls-key, or --insecure-http if a proxy adds TLS", c.Listen)
	}
	// The port is taken first, so that a clash leaves no new ledger behind.
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()

	logger := c.logger(out)
	server, err := httpapi.Open(c.Data, httpapi.Options{Ledger: ledger.Options{Origin: c.Origin, Retain: time.Duration(c.Retain), Logger: logger}, PublicRead: c.PublicRead})
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	url := "http://" + listener.Addr().String()
	if tlsConfig != nil {
		url = "https://" + listener.Addr().String()
	}
	if server.Created {
		out.notef("Created a ledger in %s. Back that folder up: its keys cannot be replaced. To use it:", c.Data)
		out.notef("  export POCC_URL=%s POCC_TOKEN=\"$(cat %s)\" POCC_POLICY=%s", url, c.shellPath(auth.AdminFile), c.shellPath(ledger.PolicyFile))
	}
	checkpoint := server.Ledger.Checkpoint()
	logger.Info("serving", "url", url, "origin", checkpoint.Origin, "entries", checkpoint.Size)
	if err := server.Serve(ctx, listener, tlsConfig); err != nil {
		return err
	}
	logger.Info("stopped", "entries", server.Ledger.Checkpoint().Size)
	return nil
}

func (c *serveCmd) logger(out *console) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if out.json {
		return slog.New(slog.NewJSONHandler(out.notes, options))
	}
	return slog.New(slog.NewTextHandler(out.notes, options))
}

// shellPath spells a file of the data folder so that it can be pasted into a
// shell in any folder.
func (c *serveCmd) shellPath(name string) string {
	path, _ := filepath.Abs(filepath.Join(c.Data, name)) // the folder has just been opened
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (c *serveCmd) tlsConfig() (*tls.Config, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	clean := func(file []byte) ([]byte, error) { return []byte(textfile.Trim(file)), nil }
	chain, chainErr := textfile.Load(c.TLSCert, 1<<20, clean)
	key, keyErr := textfile.Load(c.TLSKey, 1<<20, clean)
	pair, err := tls.X509KeyPair(chain, key)
	if err := cmp.Or(chainErr, keyErr, err); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}
