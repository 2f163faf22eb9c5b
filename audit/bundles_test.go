package audit_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// hiding leaves one entry out of the bundles that are made of it.
type hiding struct {
	bundle.Ledger
	index uint64
}

func (h hiding) ProofFiles(under merkle.Checkpoint, indexes ...uint64) ([]merkle.ProofFile, error) {
	return h.Ledger.ProofFiles(under, slices.DeleteFunc(slices.Clone(indexes), func(i uint64) bool { return i == h.index })...)
}

func bundleOf(t *testing.T, l *ledgertest.Ledger, from bundle.Ledger, subject api.Subject) *bundle.Bundle {
	zip := must.Get(bundle.Maker{Ledger: from, Authority: l.Authority}.Make(t.Context(), l.Ledger.Checkpoint(), subject, false))(t)
	return must.Get(bundle.Verify(zip, l.Config.Policy))(t)
}

func runWith(t *testing.T, l *ledgertest.Ledger, bundles ...*bundle.Bundle) error {
	_, err := audit.Run(t.Context(), connTo(t, l), l.Config.Policy, audit.Options{Bundles: bundles})
	return err
}

func TestOmissionFromABundle(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	c, text := l.Dial(), client.Text("text")
	accused, other := c.Agent(agent), c.Agent(stranger)
	record := func(by *client.Agent, what client.Draft, options ...client.Option) *client.Record {
		return must.Get(by.Record(t.Context(), what, options...))(t)
	}
	claim := record(accused, client.Assert(text), client.InRun("run"))
	match := record(accused, client.Reason(text), client.InRun("run"))
	challenge := record(other, client.Challenge(claim, text))
	owed := map[string]*client.Record{
		"match": match, "challenge": challenge,
		"answer":     record(accused, client.Assert(text), client.DependsOn(challenge)),
		"resolution": record(other, client.Resolve(challenge, schema.Upheld)),
		"revocation": record(c.Authority(), client.Revoke(agent.DID(), time.Time{})),
	}
	var honest []*bundle.Bundle
	for _, subject := range []api.Subject{{Run: "run"}, {Agent: agent.DID()}} {
		honest = append(honest, bundleOf(t, l, l.Ledger, subject))
		for name, hidden := range owed {
			t.Run(subject.Kind()+" without the "+name, func(t *testing.T) {
				err := runWith(t, l, honest[0], bundleOf(t, l, hiding{l.Ledger, hidden.Index}, subject))
				wantFault(t, err, int(hidden.Index), "leaves it out")
				wantProof(t, err, l.Config.Policy, hidden.Index)
			})
		}
	}
	// The claim reaches only as far as its tree.
	record(other, client.Challenge(claim, text), client.InRun("run"))
	must.Do(t, runWith(t, l, append(honest, bundleOf(t, l, l.Ledger, api.Subject{Action: challenge.Action.ID}))...))
}

func TestBundleOfAForkedCopy(t *testing.T) {
	l := ledgertest.Start(t, httpapi.Options{})
	fork := forkOf(t, l)
	grow(t, fork, 2)
	b := bundleOf(t, fork, fork.Ledger, api.Subject{Agent: agent.DID()})
	grow(t, l, 1)
	wantCutShort(t, runWith(t, l, b), l.Config.Policy, 3)
	for range 2 { // of the same size, and then larger
		grow(t, l, 1)
		wantFork(t, runWith(t, l, b), l.Config.Policy, "the bundle's checkpoint")
	}
}
