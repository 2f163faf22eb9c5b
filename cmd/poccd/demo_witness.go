package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A witnessing is the part of the demo in which nobody trusts the operator.
type witnessing struct {
	*demo
	witness *witness.Witness
	seen    merkle.Checkpoint
	zip     []byte
}

// distrust gives the stopped ledger in data a witness, and then forks it.
func (d *demo) distrust(dir, data string) error {
	d.heading("6. The operator could still rewrite the whole log. So an outsider runs a witness.")
	copied := filepath.Join(dir, "copy")
	if err := os.CopyFS(copied, os.DirFS(data)); err != nil {
		return err
	}
	return d.withWitness(dir, data, func(w *witnessing) error {
		if err := d.withLedger(data, w.confess, w.fetchBundle); err != nil {
			return err
		}
		if err := w.verifyBundle(); err != nil {
			return err
		}
		return d.withLedger(copied, w.fork)
	})
}

// withWitness runs a witness, and puts it in the policy of the stopped ledger in data.
func (d *demo) withWitness(dir, data string, use func(*witnessing) error) (err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	folder, err := witness.OpenFolder(filepath.Join(dir, "witness"), "outsider")
	if err != nil {
		return err
	}
	w, quiet := &witnessing{demo: d}, slog.New(slog.DiscardHandler)
	if w.witness, err = witness.New(folder.Cosigner, folder, quiet, d.policy); err != nil {
		return errors.Join(err, folder.Close())
	}
	defer d.inBackground(&err, func(ctx context.Context) error {
		return httpapi.Run(ctx, w.witness.Handler(), listener, nil, quiet, folder.Close)
	})()

	policy, err := merkle.AddWitness(merkle.PolicyFile(d.ledger.Checkpoint().LogKey), "outsider", folder.Cosigner.Key, "http://"+listener.Addr().String(), "")
	if err == nil {
		err = os.WriteFile(filepath.Join(data, ledger.PolicyFile), policy, 0o644)
	}
	if err != nil {
		return err
	}
	return use(w)
}

func (w *witnessing) assert(text string) (*client.Record, error) {
	return w.ledger.Agent(identity.GenerateKey(), client.Label("reviewer"), client.InRun(demoRun)).Record(w.ctx, client.Assert(client.Text(text)))
}

func (w *witnessing) confess() error {
	const text = "The forecast still rests on the wrong figure."
	start := time.Now()
	record, err := w.assert(text)
	if err != nil {
		return err
	}
	w.seen = record.Checkpoint
	w.out.linef(demoRow, record.Index, "reviewer", record.Action.Type, text, millis(time.Since(start)))
	w.out.linef("   Its proof is %s.", record.Checkpoint.Vouching())
	return nil
}

func (w *witnessing) fetchBundle() (err error) {
	w.zip, _, err = bundle.Fetch(w.ctx, w.ledger, api.BundleQuery{Subject: api.Subject{Run: demoRun}, Content: true})
	return err
}

func (w *witnessing) verifyBundle() error {
	w.heading("7. The whole run goes to a third party as one zip. The server has stopped again.")
	start := time.Now()
	b, err := bundle.Verify(w.zip, w.policy)
	if err != nil {
		return err
	}
	counts := b.Count()
	w.out.linef("   Verified the bundle offline in %s: %d actions with their content and signatures, %s.", millis(time.Since(start)), counts.Matches, export.Count(counts.Challenges, "challenge", "challenges"))
	w.out.linef("   It is %d bytes. The authority has signed that nothing is left out, which an audit can hold it to.", len(w.zip))
	return nil
}

func (w *witnessing) fork() error {
	w.heading("8. The operator dislikes that last entry, and carries on from an older copy of the folder.")
	const text = "All is well."
	record, err := w.assert(text)
	if err != nil {
		return err
	}
	w.out.linef(demoRow, record.Index, "reviewer", record.Action.Type, text, record.Checkpoint.Vouching())
	if _, err := w.witness.Add(witness.Request{Old: w.seen.Size, Note: record.Checkpoint.Note}); !errors.Is(err, witness.ErrInconsistent) {
		return errors.Join(errors.New("the witness did not refuse the fork"), err)
	}
	file, err := w.witness.Fork(witness.LogID(w.seen.Origin))
	if err != nil {
		return err
	}
	fork, err := merkle.ParseFork(file)
	if err != nil {
		return err
	}
	older, newer, err := fork.Check(w.policy)
	if err != nil {
		return err
	}
	w.out.linef("   The witness refuses to cosign, so no verifier that asks for it accepts this history.")
	w.out.linef("   It keeps a file that proves the fork to anyone: for %d entries, the log signed both %.8s… and %.8s….", older.Size, older.Root, newer.Root)
	return nil
}
