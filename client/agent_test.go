package client_test

import (
	"errors"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (w world) bind(name string, key *identity.Key) client.Draft {
	return client.Bind(name, key.DID(), schema.Possession(w.Origin(), name, key))
}

func TestANameOutlastsItsKeys(t *testing.T) {
	w, ctx, stolen := newWorld(t), t.Context(), time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	first, second := w.Named("coder", alice), w.Named("coder", bob)
	refused := func(agent *client.Agent, code problem.Code) {
		t.Helper()
		_, err := agent.Record(ctx, client.Assert(words))
		wantOnly(t, err, code)
	}
	refused(first, problem.UnknownAgent)
	must.Get(w.Authority().Record(ctx, w.bind("coder", alice)))(t)
	old := must.Get(first.Record(ctx, client.Assert(words)))(t)
	rotation := must.Get(first.Record(ctx, client.Rotate(bob)))(t)
	refused(first, problem.BadSignature)
	revocation := must.Get(second.Record(ctx, client.Revoke(bob.DID(), stolen)))(t)
	refused(second, problem.KeyRevoked)

	now := must.Get(w.Keys(ctx, "coder"))(t)
	if k := now.Keys[1]; now.Active || k.BoundBy != rotation.Action.ID || k.RevokedBy != revocation.Action.ID || !k.StolenSince.Equal(stolen) {
		t.Errorf("got %+v", now)
	}
	if then := must.Get(w.AsOf(api.AtSize(old.Index+1)).Keys(ctx, "coder"))(t); !then.Active || len(then.Keys) != 1 {
		t.Errorf("before the rotation, got %+v", then)
	}
}

func TestAuthoritySurvivesALostAnswer(t *testing.T) {
	w := newWorld(t)
	w.proxy.next(loseAnswer)
	_, err := w.Authority().Record(t.Context(), w.bind("one", alice), client.Because(client.Text("why")))
	wantOnly(t, err, client.ErrUnconfirmed)
	unconfirmed, _ := errors.AsType[*client.UnconfirmedError](err)
	settled := must.Get(w.Append(t.Context(), unconfirmed.Actions[0]))(t)
	if !settled.Duplicate || settled.Index != 1 || must.Get(w.data(settled))(t) != "why" {
		t.Errorf("sending it again gave %+v", settled)
	}
	must.Get(client.VerifyProof(w.server.Config.Policy, settled.Proof().Marshal()))(t)

	w = w.redial(patient)
	w.proxy.next(loseAnswer)
	if r := must.Get(w.Authority().Record(t.Context(), w.bind("two", bob)))(t); !r.Duplicate || r.Checkpoint.Size != 3 {
		t.Errorf("the retry gave %+v", r)
	}
}

func TestAuthorityMustSignWhatItWasSent(t *testing.T) {
	w := newWorld(t)
	var earlier api.Stated
	w.proxy.next(lie(func(s *api.Stated) { earlier = *s }))
	must.Get(w.Authority().Record(t.Context(), w.bind("one", alice)))(t)
	w.proxy.next(lie(func(s *api.Stated) { *s = earlier }))
	_, err := w.Authority().Record(t.Context(), w.bind("two", bob))
	wantOnly(t, err, client.ErrEvidence)
}
