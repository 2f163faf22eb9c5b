package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

type demoCmd struct {
	Serve  bool   `help:"Instead of the story, serve made-up runs and open them in a browser."`
	Listen string `placeholder:"ADDRESS" help:"With --serve: where to listen, in plain http. By default, a free port on loopback."`
}

func (*demoCmd) Help() string {
	return "It runs a real ledger in a temporary folder, on a free loopback port, and removes it afterwards.\n\n" +
		"Examples:\n\n    poccd demo\n    poccd demo --serve\n" +
		"    poccd demo --serve --listen 127.0.0.1:8420"
}

// A demo tells its story as it happens. Every step is real, and one that does not
// end as told is an error.
type demo struct {
	ctx    context.Context
	out    *console
	policy *merkle.Policy
	ledger *client.Client
	server *httpapi.Server
	config client.Config
	// What the later parts need of the earlier.
	story  story
	export audit.Folder
}

func (c *demoCmd) Run(ctx context.Context, out *console) error {
	switch {
	case !c.Serve && out.json:
		return errors.New("the demo is a story for people, and has no --json form")
	case !c.Serve && c.Listen != "":
		return errors.New("--listen goes only with --serve")
	}
	dir, err := os.MkdirTemp("", "poccd-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{ctx: ctx, out: out, export: audit.Folder(filepath.Join(dir, "export"))}
	data := filepath.Join(dir, "data")
	if c.Serve {
		return d.serveSample(dir, data, cmp.Or(c.Listen, freeLoopbackPort))
	}
	if err := d.withLedger(data, d.welcome, d.collaborate, d.breakRule, d.investigate, d.copyLog); err != nil {
		return err
	}
	if err := errors.Join(d.verifyOffline(), d.auditCopy()); err != nil {
		return err
	}
	if err := d.distrust(dir, data); err != nil {
		return err
	}
	out.text(`
The demo's ledger is gone now. To see one in a browser, run this with --serve.
To start one to keep, from this project's folder:

    go install ./cmd/poccd
    poccd serve --data ` + defaultData + `

It prints what to export. Then, in another terminal:

    poccd key new agent.pem
    poccd act assert --key agent.pem --text "My first claim"
    poccd audit
`)
	return nil
}

const freeLoopbackPort = "127.0.0.1:0"

// withLedger runs steps while the ledger in dir is being served.
func (d *demo) withLedger(dir string, steps ...func() error) error {
	listener, err := net.Listen("tcp", freeLoopbackPort)
	if err != nil {
		return err
	}
	defer listener.Close()
	return d.withLedgerOn(listener, dir, steps...)
}

// localURL returns where this machine reaches a listener. For one on every interface that is
// loopback, which also suits a container whose port is published.
func localURL(address *net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		return "http://127.0.0.1:" + strconv.Itoa(address.Port)
	}
	return "http://" + address.String()
}

func (d *demo) withLedgerOn(listener net.Listener, dir string, steps ...func() error) (err error) {
	url := localURL(listener.Addr().(*net.TCPAddr))
	server, err := httpapi.Open(dir, httpapi.Options{Ledger: ledger.Options{Origin: "demo.pocc.local"}, URL: url})
	if err != nil {
		return err
	}
	defer d.inBackground(&err, func(ctx context.Context) error { return server.Serve(ctx, listener, nil) })()

	flags := remote{Policy: filepath.Join(dir, ledger.PolicyFile)}
	flags.URL, flags.TokenFile = url, filepath.Join(dir, auth.AdminFile)
	if d.config, err = flags.verifying(); err != nil {
		return err
	}
	if d.ledger, err = client.Dial(d.ctx, d.config); err != nil {
		return err
	}
	defer d.ledger.Close()
	d.server, d.policy = server, d.config.Policy
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// inBackground runs a server until the function that it returns is called. That adds the
// server's error to *failure.
func (d *demo) inBackground(failure *error, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- serve(ctx) }()
	return func() {
		cancel()
		*failure = errors.Join(*failure, <-stopped)
	}
}

func (d *demo) welcome() error {
	d.out.linef("A new ledger, %s, is listening at %s.", d.ledger.Origin(), d.config.URL)
	return nil
}

func (d *demo) heading(text string) { d.out.text("\n" + text + "\n\n") }

func (d *demo) copyLog() error {
	return audit.Copy(d.ctx, d.export, d.ledger, d.ledger.Checkpoint(), nil)
}

func (d *demo) verifyOffline() error {
	d.heading("4. The server has stopped. A proof needs only itself and the ledger's public key.")
	file, start := d.story.delivery.Proof().Marshal(), time.Now()
	record, err := client.VerifyProof(d.policy, file)
	if err != nil {
		return err
	}
	d.out.linef("   Verified offline in %s: entry %d is the researcher's %s, and the researcher signed it.", millis(time.Since(start)), record.Index, record.Action.Type)
	d.out.linef("   The proof is %d bytes.", len(file))
	return nil
}

func (d *demo) auditCopy() error {
	d.heading("5. An auditor replays a copy of the log: every hash, signature and rule.")
	report, err := audit.Run(d.ctx, d.export, d.policy, audit.Options{})
	if err != nil {
		return err
	}
	d.out.linef("   The audit passes on all %d entries.", report.Checkpoint.Size)

	path := merkle.TileAt(report.Checkpoint.Size, merkle.EntryLevel, 0).Path()
	bundle, err := d.export.Fetch(d.ctx, path)
	if err != nil {
		return err
	}
	digit := &bundle[bytes.Index(bundle, []byte(d.story.mistake.Action.ContentHash))]
	if *digit == '0' {
		*digit = '1'
	} else {
		*digit = '0'
	}
	if err := d.export.Write(path, bundle); err != nil {
		return err
	}
	d.out.linef("   Someone changes one byte of the copy, in the analyst's first claim.")
	_, err = audit.Run(d.ctx, d.export, d.policy, audit.Options{})
	fault, caught := errors.AsType[*audit.Fault](err)
	if !caught || fault.Entry == nil {
		return errors.Join(errors.New("the audit did not name the entry that was changed"), err)
	}
	code, _ := errors.AsType[problem.Code](fault)
	d.out.linef("   The audit fails, and names entry %d: it no longer matches the tree, and gets %s.", *fault.Entry, code)
	return nil
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
