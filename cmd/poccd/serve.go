package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/clock"
)

type serveCmd struct {
	Data string `env:"POCC_DATA" default:"${data}" help:"The ledger's folder. An absent or empty one gets a new ledger."`
	storeFlag
	Listen     string    `env:"POCC_LISTEN" default:"${listen}" help:"Address to listen on."`
	Origin     string    `placeholder:"NAME" help:"The ledger's permanent name, such as ledger.example.com/prod. A new ledger without one gets a random name."`
	PublicRead bool      `help:"Let anyone read actions, with no token."`
	Retain     retention `placeholder:"DURATION" help:"Erase content once it is this old, such as 90d, 6mo or 7y. By default it is kept."`
	listening

	PublicReceipts bool `help:"Let anyone read every receipt of the task board, and not only those posted as public."`

	MaxConnections int            `group:"Load" default:"16384" placeholder:"N" help:"Keep at most this many connections open: ${default} by default. Requests under way get a quarter, and feeds half."`
	TrustedProxy   []netip.Prefix `group:"Load" placeholder:"CIDR" help:"Tell callers with no token apart by the X-Forwarded-For of proxies in this network, such as 10.0.0.0/8. Can be repeated."`

	RegisterFor     []string  `group:"Register" sep:"none" placeholder:"POLICY" help:"Also take bundles from the ledger that this policy file names. Can be repeated."`
	Attest          []agentID `group:"Register" placeholder:"AGENT" help:"Keep a fresh record for these agents, or with '*' for all named ones."`
	AttestEvery     period    `group:"Register" placeholder:"DURATION" help:"How often to look for their new actions: 10m by default."`
	AttestAt        string    `group:"Register" and:"at" placeholder:"URL" help:"Anchor attestations in this other ledger's register."`
	AttestTokenFile string    `group:"Register" and:"at" placeholder:"FILE" help:"A token of that register, with the append scope."`

	Beacon             string `group:"Time from outside" placeholder:"URL" help:"Date bundles and records \"not before\" by a NIST beacon, such as https://beacon.nist.gov/beacon/2.0."`
	TimestampAuthority string `group:"Time from outside" placeholder:"URL" help:"Date them \"not after\" by an RFC 3161 authority."`
	timeRoots
}

func (*serveCmd) Help() string {
	return `A new ledger writes two files to hand on: admin.token, which lets its holder do everything, and trust.policy, against which anyone can verify. Its witnesses are those that have a URL in that file; see "poccd witness".

Examples:

    poccd serve
    poccd serve --data /var/lib/pocc --origin ledger.example.com/prod \
        --listen :8420 --tls-cert chain.pem --tls-key key.pem
    poccd serve --data node-1 --store postgres://pocc@localhost/pocc`
}

func (c *serveCmd) Run(ctx context.Context, out *console) error {
	logger := c.logger(out)
	options := httpapi.Options{Ledger: ledger.Options{Store: c.Store, Origin: c.Origin, Retain: time.Duration(c.Retain), ScrubEvery: time.Second, Logger: logger}, PublicRead: c.PublicRead}
	options.PublicReceipts = c.PublicReceipts
	if err := errors.Join(c.readLoad(&options), c.readRegister(&options), c.readClock(&options.Clock)); err != nil {
		return err
	}
	// The port is taken first, so that a clash leaves no new ledger behind.
	socket, err := c.listen(c.Listen)
	if err != nil {
		return err
	}
	defer socket.Close()

	options.URL = socket.publicURL
	server, err := httpapi.Open(c.Data, options)
	if err != nil {
		return err
	}
	ctx = untilSignal(ctx)
	if server.Created {
		out.notef("Created a ledger in %s. Back that folder up: its keys cannot be replaced. To use it:", c.Data)
		out.notef("  export POCC_URL=%s POCC_TOKEN=\"$(cat %s)\" POCC_POLICY=%s", socket.url, c.shellPath(auth.AdminFile), c.shellPath(ledger.PolicyFile))
	}
	offerSignIn(out, server)
	if err := server.Ledger.Health(); err != nil {
		logger.Warn("taking no actions", "cause", err)
	}
	checkpoint := server.Ledger.Checkpoint()
	logger.Info("serving", "url", socket.url, "origin", checkpoint.Origin, "entries", checkpoint.Size, "retain", c.Retain.String())
	if err := server.Serve(ctx, socket, socket.tls); err != nil {
		return err
	}
	logger.Info("stopped", "entries", server.Ledger.Checkpoint().Size)
	return nil
}

func (c *serveCmd) readLoad(options *httpapi.Options) error {
	if c.MaxConnections < httpapi.MinConnections {
		return fmt.Errorf("--max-connections must be %d or more", httpapi.MinConnections)
	}
	options.MaxConnections, options.TrustedProxies = c.MaxConnections, c.TrustedProxy
	return nil
}

func (c *serveCmd) readRegister(options *httpapi.Options) error {
	for _, path := range c.RegisterFor {
		policy, err := merkle.ReadPolicy(path)
		if err != nil {
			return err
		}
		options.RegisterFor = append(options.RegisterFor, policy)
	}
	if err := anchor.CheckPolicies(options.RegisterFor); err != nil { // before a new ledger is made
		return fmt.Errorf("--register-for: %w", err)
	}
	if c.AttestEvery != 0 && c.Attest == nil {
		return errors.New("--attest-every needs --attest, to say which agents; their ids become public")
	}
	options.Attest = httpapi.Attesting{Agents: idsOf(c.Attest), Every: time.Duration(c.AttestEvery)}
	if c.AttestAt == "" {
		return nil
	}
	token, err := readToken(c.AttestTokenFile)
	if err != nil {
		return err
	}
	// The ledger only passes that register's records on. Whoever relies on one checks it.
	if options.Attest.At, err = anchor.NewClient(client.Config{URL: c.AttestAt, Token: token, TrustOnFirstUse: true, RetryFor: time.Second}); err != nil {
		return fmt.Errorf("--attest-at: %w", err)
	}
	return nil
}

func (c *serveCmd) readClock(sources *clock.Sources) error {
	roots, err := c.roots()
	if c.Beacon != "" && err == nil {
		sources.Beacon, err = clock.NewBeacon(c.Beacon, roots)
	}
	if c.TimestampAuthority != "" && err == nil {
		sources.Authority, err = clock.NewAuthority(c.TimestampAuthority, roots)
	}
	return err
}

// shellPath spells a file of the data folder so that it can be pasted into a
// shell in any folder.
func (c *serveCmd) shellPath(name string) string {
	path, _ := filepath.Abs(filepath.Join(c.Data, name)) // the folder has just been opened
	return shellWord(path)
}
