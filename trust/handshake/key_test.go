package handshake_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func (s *site) retire(t *testing.T) {
	must.Get(s.client.Agent(s.Authority).Record(t.Context(), client.Retire("")))(t)
}

func (s *site) reportTheft(t *testing.T, name string) {
	must.Get(s.client.Authority().Record(t.Context(), client.Revoke(keyOf(name).DID(), time.Now().Add(-time.Hour))))(t)
}

func TestAStolenKeyPassesNoTierEvenWithAnAppendToken(t *testing.T) {
	s := newSite(t)
	config := s.Config
	grant := api.Grant{Name: "planner", Scopes: []api.Scope{api.ScopeAppend}, Agents: []string{keyOf("planner").DID()}}
	config.Token = must.Get(s.client.CreateToken(t.Context(), grant))(t).Secret
	q := s.requester(t, handshake.Config{Agent: must.Get(client.Dial(t.Context(), config))(t).Agent(keyOf("planner"))})

	named, _ := s.presenter(t, "coder")
	must.Get(s.bind(t, "robbed").Record(t.Context(), client.Rotate(keyOf("thief"))))(t)
	thief := handshake.Presenter{Key: keyOf("thief"), Agent: "robbed"}
	unnamed := handshake.Presenter{Key: keyOf("unnamed")}
	for stolen, p := range map[string]handshake.Presenter{"coder": named, "robbed": thief, "unnamed": unnamed} {
		q.shake(t, p, p.Tier(), "")
		s.reportTheft(t, stolen)
		for _, tier := range tiers {
			if tier <= p.Tier() {
				q.shake(t, p, tier, "signer_key has been revoked")
			}
		}
		q.shake(t, handshake.Presenter{Key: p.Key, Agent: "somebody else"}, t1, "signer_key has been revoked")
	}
}

// keyless loses the questions about keys, and passes all else on.
type keyless struct{ http.RoundTripper }

func (k keyless) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, "/keys/") {
		return nil, http.ErrHandlerTimeout
	}
	return k.RoundTripper.RoundTrip(r)
}

func TestARequesterThatCannotAskItsLedgerDoesNotProceed(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	config := s.Config
	config.Transport = keyless{config.Transport}
	q := s.requester(t, handshake.Config{Agent: must.Get(client.Dial(t.Context(), config))(t).Agent(keyOf("planner"))})
	for _, tier := range tiers {
		q.shake(t, coder, tier, "cannot be asked")
	}
}

func TestTheResultNamesOneAgent(t *testing.T) {
	away := newSite(t)
	home := siteOf(t, ledgertest.Start(t, httpapi.Options{RegisterFor: []*merkle.Policy{away.Config.Policy}}))
	ours, _ := home.presenter(t, "coder")
	key := keyOf("their coder")
	binding := client.Bind("coder", key.DID(), schema.Possession(away.client.Origin(), "coder", key))
	must.Get(away.client.Authority().Record(t.Context(), binding))(t)
	must.Get(away.client.Named("coder", key).Record(t.Context(), client.Assert(client.Text("ready"))))(t)
	zip, _, err := bundle.Fetch(t.Context(), away.client, api.BundleQuery{Subject: api.Subject{Agent: "coder"}})
	must.Do(t, err)
	record, _, err := home.register.Anchor(t.Context(), anchor.Submission{Bundle: zip})
	must.Do(t, err)
	theirs, q := handshake.Presenter{Key: key, Record: &record}, home.requester(t, handshake.Config{})
	for _, test := range []struct {
		presenter handshake.Presenter
		tier      handshake.Tier
		want      string
	}{
		{ours, t1, "coder"}, {ours, t2, "coder"}, {theirs, t1, key.DID()}, {theirs, t2, "coder@" + away.client.Origin()},
	} {
		if r := q.shake(t, test.presenter, test.tier, ""); r.Agent != test.want || r.Claimed != "coder" {
			t.Errorf("at %s the agent is %s, and claims to be %s; want %s", test.tier, r.Agent, r.Claimed, test.want)
		}
	}
}

func TestARetiredLedgersRecordsAndStampsPassNobody(t *testing.T) {
	home, issuer := newSite(t), newSite(t)
	coder, _ := home.presenter(t, "coder")
	stranger, stampID := issuer.presenter(t, "stranger")
	coder.Stamp = issuer.stamp(t, "coder").Token
	q := home.requester(t, trusting(home.register.Remote, issuer.register.Remote))
	q.shake(t, coder, t3, "")
	q.shake(t, stranger, t3, "")
	issuer.retire(t)
	q.shake(t, coder, t2, "")
	q.shake(t, coder, t3, "the stamp comes from a ledger that has been retired")
	q.shake(t, stranger, t2, "the record comes from a ledger that has been retired")
	if id := must.Get(issuer.register.Get(t.Context(), stranger.Record.ID))(t).StampID; id != nil {
		t.Errorf("the record still names %s", stampID)
	}
}

func TestAStampRevokedForCauseSuspendsItsAgent(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	coder, _ := s.presenter(t, "coder")
	q := s.requester(t, handshake.Config{})
	abroad := handshake.StampRequest{Agent: "coder", Key: keyOf("abroad").DID(), Criteria: "Reviewed"}
	namesake := must.Get(s.issuer.Issue(ctx, abroad))(t)
	must.Get(s.issuer.RevokeOnly(ctx, s.stamp(t, "coder").ID, "A slip"))(t)
	q.shake(t, coder, t3, "")

	must.Get(s.issuer.Revoke(ctx, s.stamp(t, "coder").ID, "Misused"))(t)
	q.shake(t, coder, t3, "the stamp is suspended")
	_, err := s.issuer.Issue(ctx, handshake.StampRequest{Agent: "coder", Criteria: "Again"})
	if !errors.Is(err, problem.NotPermitted) {
		t.Errorf("stamping it again: %v", err)
	}
	if why := must.Get(s.issuer.Get(ctx, namesake.ID))(t).Problem(time.Now()); why != "" {
		t.Errorf("another ledger's coder: %s", why)
	}
	clearing := client.State(schema.Statement{Type: schema.AgentClear, Agent: "coder"})
	must.Get(s.client.Authority().Record(ctx, clearing))(t)
	q.shake(t, coder, t3, "")
}
