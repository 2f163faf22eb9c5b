package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

// access is the flags that get a command in to a ledger.
type access struct {
	Token     string        `group:"Ledger" env:"POCC_TOKEN" placeholder:"TOKEN" help:"Access token. One in the environment is for the ledger at $$POCC_URL."`
	TokenFile string        `group:"Ledger" placeholder:"FILE" help:"Read the token from a file, which keeps it out of the process list. Wins over --token."`
	CACert    string        `group:"Ledger" env:"POCC_CA_CERT" name:"ca-cert" placeholder:"FILE" help:"Trust this PEM certificate for https, instead of the system's."`
	Retry     time.Duration `group:"Ledger" env:"POCC_RETRY" default:"3s" help:"How long to keep trying a ledger that is out of reach or busy."`
}

func (a *access) config(url string) (config client.Config, err error) {
	config = client.Config{URL: url, Token: a.Token, RetryFor: max(a.Retry, 1)}
	if a.TokenFile != "" {
		config.Token, err = readToken(a.TokenFile)
	}
	if a.CACert != "" && err == nil {
		var roots *x509.CertPool
		roots, err = readCertificates(a.CACert)
		config.Transport = client.NewTransport(&tls.Config{RootCAs: roots})
	}
	return config, err
}

func readToken(path string) (string, error) {
	return textfile.Load(path, 4<<10, func(file []byte) (string, error) {
		if token := textfile.Trim(file); token != "" {
			return token, nil
		}
		return "", errors.New("is empty, and should hold a token")
	})
}

// connect returns a connection that verifies nothing.
func (a *access) connect(url string) (*client.Conn, error) {
	config, err := a.config(url)
	if err != nil {
		return nil, err
	}
	return client.NewConn(config)
}

// address is the flags that reach a ledger.
type address struct {
	URL string `group:"Ledger" env:"POCC_URL" default:"${url}" help:"The ledger's address, or those of its nodes with commas between."`
	access
}

// remote is the flags of a command whose answers are verified.
type remote struct {
	address
	Policy string `group:"Ledger" env:"POCC_POLICY" placeholder:"FILE" help:"The ledger's trust.policy. Without it, answers are not verified: the server chooses the key that they are checked against."`
	quorum
	// since, if set, is a checkpoint that the log must extend.
	since string
	// cautionUnverified, if set, tells the user that answers rest on the server's word.
	cautionUnverified func()
	// cautionOnHold, if set, tells the user that answers may be out of date.
	cautionOnHold func()
}

// remarkOnAccess has a command tell the user about its token and its policy, where those are not
// what the user may take them to be.
func remarkOnAccess(out *console, parsed *kong.Context, getenv func(string) string) {
	noteWithheldToken(out, parsed, getenv)
	for node := parsed.Selected(); node != nil; node = node.Parent {
		if command, ok := node.Target.Addr().Interface().(interface{ remarkTo(*console) }); ok {
			command.remarkTo(out)
		}
	}
}

const onHoldWarning = "The ledger is on hold, so this answer may lack later entries."

func (r *remote) remarkTo(out *console) {
	r.cautionUnverified = sync.OnceFunc(func() {
		warn(out, "Not verified: with no --policy, the server chooses the key that its answers are checked against.")
	})
	r.cautionOnHold = func() { warn(out, onHoldWarning) }
}

// verifying returns the configuration of a client that checks answers.
func (r *remote) verifying() (client.Config, error) {
	config, err := r.config(r.URL)
	config.Since, config.TrustOnFirstUse = r.since, r.Policy == ""
	switch {
	case err == nil && r.Policy != "":
		config.Policy, err = r.readPolicy(r.Policy)
	case err == nil && r.MaxAge != 0:
		err = errors.New("--max-age needs a --policy that names the witnesses")
	case err == nil && r.cautionUnverified != nil:
		r.cautionUnverified()
	}
	return config, err
}

func (r *remote) dial(ctx context.Context) (*client.Client, error) {
	config, err := r.verifying()
	if err != nil {
		return nil, err
	}
	ledger, err := client.Dial(ctx, config)
	return ledger, advise(err)
}

// reading is the flags of a command that can ask about the past.
type reading struct {
	AsOf asOf `placeholder:"SIZE|WHEN" help:"Answer as the ledger would have at an earlier tree size, time, date or duration ago."`
	remote
}

func (r *reading) dial(ctx context.Context) (*client.Client, error) {
	ledger, err := r.remote.dial(ctx)
	if err != nil {
		return nil, err
	}
	if ledger.WasOnHold() && r.cautionOnHold != nil {
		r.cautionOnHold()
	}
	return ledger.AsOf(api.AsOf(r.AsOf)), nil
}

// advise adds the way out to a failure to connect.
func advise(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; if the certificate is the ledger's own, give it with --ca-cert", err)
	}
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return fmt.Errorf("%w; start a ledger with `poccd serve`, or name one with --url", err)
	}
	return err
}

// trusting says what a verified answer rests on.
func (r *remote) trusting() string {
	if r.Policy == "" {
		return "the key that the server shows (give --policy to pin it)"
	}
	return "the key in " + r.Policy
}
