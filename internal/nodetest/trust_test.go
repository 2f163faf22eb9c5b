package nodetest

import (
	"errors"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func TestRevocationsHoldOnEveryNodeAndReachTheRegister(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	ctx, options := t.Context(), httpapi.Options{Ledger: on(pgtest.URL(server.NewDatabase(), server.Address))}
	founder := ledgertest.Start(t, options)
	elsewhere := ledgertest.Start(t, httpapi.Options{RegisterFor: []*merkle.Policy{founder.Config.Policy}})
	register := must.Get(anchor.NewClient(elsewhere.Config))(t)
	founder.Stop()
	options.Attest.At = register
	first := ledgertest.StartIn(t, founder.Dir, options)
	second := first.AddNode(options.Ledger.Store)

	one, other := must.Get(passport.NewClient(first.Config))(t), must.Get(passport.NewClient(second.Config))(t)
	must.Get(enroll.Client{Remote: one.Remote}.Register(ctx, "coder", alice, ""))(t)
	earlier := must.Get(other.Issue(ctx, "coder", alice, passport.Claims{}, 0))(t)
	must.Get(one.Revoke(ctx, must.Get(other.Issue(ctx, "coder", alice, passport.Claims{}, 0))(t).ID, "Misused", nil))(t)
	if _, err := other.Issue(ctx, "coder", alice, passport.Claims{}, 0); !errors.Is(err, problem.NotPermitted) {
		t.Errorf("applying at the other node: %v", err)
	}
	if must.Get(other.Get(ctx, earlier.ID))(t).Valid {
		t.Error("at the other node, the earlier passport is valid")
	}

	must.Get(second.Dial().Named("coder", alice).Record(ctx, client.Assert(client.Text("ready"))))(t)
	id := must.Get((&anchor.Client{Remote: other.Remote}).Attest(ctx, "coder"))(t).ID
	first.Stop() // it has led, so the second must take over
	must.Get(second.Dial().Authority().Record(ctx, client.Revoke(alice.DID(), time.Now().Add(-time.Hour))))(t)
	eventually(t, "the register has heard", func() bool { return must.Get(register.Get(ctx, id))(t).KeyRevoked })
}
