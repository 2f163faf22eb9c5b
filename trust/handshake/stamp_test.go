package handshake_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func (s *site) issuerWith(t *testing.T, token string) *handshake.StampClient {
	config := s.Config
	config.Token = token
	return must.Get(handshake.NewStampClient(config))(t)
}

func TestAStampIsIssuedAndRevoked(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	coder, id := s.presenter(t, "coder")
	stamp := must.Get(s.issuerWith(t, "").Get(ctx, id))(t)
	claims := fmt.Sprintf(`{"agent_id":"coder","criteria":"Reviewed","expires_at":%s,"issued_at":%s,"issuer":%q,"key":%q,"proofstamp_id":"PS-%d-00001"}`,
		encode(t, api.Time{Time: stamp.IssuedAt.Add(90 * 24 * time.Hour)}), encode(t, stamp.IssuedAt), s.client.Origin(), coder.Key.DID(), stamp.IssuedAt.UTC().Year())
	signature, ok := strings.CutPrefix(string(must.Get(hex.DecodeString(stamp.Token))(t)), claims)
	if !ok || !ed25519.Verify(s.Authority.Public().Bytes(), []byte("pocc-stamp/v1\n"+claims), []byte(signature)) {
		t.Errorf("the token %s is not %s, signed", stamp.Token, claims)
	}
	if handshake.CheckToken(stamp.Token) != nil || handshake.CheckToken(stamp.Token[2:]) == nil {
		t.Error("CheckToken does not tell a token from a part of one")
	}
	if stamp.Problem(stamp.ExpiresAt.Add(-1)) != "" || stamp.Problem(stamp.ExpiresAt.Time) == "" {
		t.Error("it does not last until just before expires_at")
	}
	if got := must.Get(s.register.Get(ctx, coder.Record.ID))(t).StampID; got == nil || *got != id {
		t.Errorf("the record's proofstamp_id is %s", encode(t, got))
	}

	must.Get(s.issuer.Revoke(ctx, id, "First"))(t)
	s.Restart()
	s = siteOf(t, s.Ledger)
	revoked := must.Get(s.issuer.Revoke(ctx, id, "Second"))(t)
	if revoked.Status != book.Revoked || *revoked.RevocationReason != "First" || revoked.Token != stamp.Token {
		t.Errorf("once revoked it is %s", encode(t, revoked))
	}
	if got := must.Get(s.register.Get(ctx, coder.Record.ID))(t).StampID; got != nil {
		t.Errorf("the record still names %s", *got)
	}
}

func TestARetryIssuesNoSecondStamp(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	coder := s.bind(t, "coder")
	request := handshake.StampRequest{Agent: "coder", Criteria: "Reviewed", ValidSeconds: 60, RequestID: "once"}
	first := must.Get(s.issuer.Issue(ctx, request))(t)
	if first.Key != keyOf("coder").DID() || first.ExpiresAt.Sub(first.IssuedAt.Time) != time.Minute {
		t.Errorf("got %+v", first.StampClaims)
	}
	must.Get(coder.Record(ctx, client.Rotate(keyOf("next"))))(t)
	if again := must.Get(s.issuer.Issue(ctx, request))(t); again.Token != first.Token {
		t.Errorf("a retry stamps a key that the operator never saw: %+v", again.StampClaims)
	}

	request.Agent, request.Key = "alias", keyOf("next").DID()
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			if stamp, err := s.issuer.Issue(ctx, request); err != nil || !strings.HasSuffix(stamp.ID, "-00002") || stamp.Agent != "alias" {
				t.Errorf("for another agent, got %+v, %v", stamp.StampClaims, err)
			}
		})
	}
	racers.Wait()

	body := encode(t, handshake.StampRequest{Agent: keyOf("bare").DID(), Criteria: "Reviewed", RequestID: "twice"})
	for _, want := range []int{201, 200} {
		must.Get(send(t, bearer{s}, s.Config.URL+"/api/v1/stamps", "", strings.NewReader(string(body))))(t).expect(t, want, `"key":"`+keyOf("bare").DID())
	}
}

type bearer struct{ *site }

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+b.Config.Token)
	return b.Config.Transport.RoundTrip(r)
}

func TestABadCallAboutAStampIsRefused(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	coder, id := s.presenter(t, "coder")
	retired := keyOf("retired").DID()
	must.Get(s.client.Authority().Record(ctx, client.Revoke(retired, time.Time{})))(t)
	agent := s.issuerWith(t, must.Get(s.client.CreateToken(ctx, api.Grant{Name: "agent", Scopes: []api.Scope{"append", "read", "content"}}))(t).Secret)
	type request = handshake.StampRequest
	failure := func(_ handshake.Stamp, err error) error { return err }
	issue := func(r request) error { return failure(s.issuer.Issue(ctx, r)) }
	for i, test := range []struct {
		err   error
		code  problem.Code
		field string
	}{
		{issue(request{Agent: "No Name", Criteria: "x"}), problem.BadRequest, "/agent_id"},
		{issue(request{Agent: "unknown", Criteria: "x"}), problem.UnknownAgent, "/agent_id"},
		{issue(request{Agent: "coder"}), problem.BadRequest, "/criteria"},
		{issue(request{Agent: "coder", Criteria: "two\nlines"}), problem.BadRequest, "/criteria"},
		{issue(request{Agent: "coder", Criteria: "x", ValidSeconds: 4 * 365 * 86400}), problem.BadRequest, "/valid_seconds"},
		{issue(request{Agent: "coder", Criteria: "x", Key: "none"}), problem.BadRequest, "/key"},
		{issue(request{Agent: keyOf("bare").DID(), Criteria: "x", Key: coder.Key.DID()}), problem.BadRequest, "/key"},
		{issue(request{Agent: "foreign", Criteria: "x", Key: retired}), problem.KeyRevoked, "/key"},
		{failure(s.issuerWith(t, "").Issue(ctx, request{Agent: "coder", Criteria: "x"})), problem.Unauthorized, ""},
		{failure(agent.Issue(ctx, request{Agent: "coder", Criteria: "x"})), problem.Forbidden, ""},
		{failure(agent.Revoke(ctx, id, "x")), problem.Forbidden, ""},
		{failure(s.issuer.Revoke(ctx, id, "")), problem.BadRequest, "/reason"},
		{failure(s.issuer.Revoke(ctx, coder.Record.ID, "x")), problem.NotFound, ""},
		{failure(s.issuer.Get(ctx, coder.Record.ID)), problem.NotFound, ""},
		{failure(s.issuer.Get(ctx, "PS-2020-00001")), problem.NotFound, ""},
	} {
		if refusal, ok := errors.AsType[*problem.Error](test.err); !ok || refusal.Code != test.code || refusal.Field != test.field {
			t.Errorf("case %d: got %v, want %s at %q", i, test.err, test.code, test.field)
		}
	}
}

func TestAStampSaysJustWhatItsProofDoes(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	stamp, other := s.stamp(t, "coder"), s.stamp(t, "other")
	revoked := must.Get(s.issuer.Revoke(ctx, other.ID, "Mistaken"))(t)
	for name, change := range map[string]func(*handshake.Stamp){
		"agent":                 func(s *handshake.Stamp) { s.Agent = "other" },
		"expiry":                func(s *handshake.Stamp) { s.ExpiresAt.Time = s.ExpiresAt.Add(time.Hour) },
		"token":                 func(s *handshake.Stamp) { s.Token = other.Token },
		"signature":             func(s *handshake.Stamp) { s.Token = s.Token[:len(s.Token)-128] + other.Token[len(other.Token)-128:] },
		"proof":                 func(s *handshake.Stamp) { s.Proof = other.Proof },
		"status":                func(s *handshake.Stamp) { *s = revoked; s.Status = book.Active },
		"proof of a revocation": func(s *handshake.Stamp) { s.RevocationProof = revoked.RevocationProof },
	} {
		changed := stamp
		if change(&changed); !errors.Is(changed.Verify(s.Config.Policy), client.ErrEvidence) {
			t.Errorf("it verifies with another %s", name)
		}
	}

	stuck := handshake.StampClient{Remote: s.mock(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(encode(t, stamp)) })}
	must.Get(stuck.Get(ctx, stamp.ID))(t)
	if _, err := stuck.Revoke(ctx, stamp.ID, "Mistaken"); !errors.Is(err, client.ErrEvidence) {
		t.Errorf("a stamp that is still active passes for revoked: %v", err)
	}
	if _, err := stuck.Issue(ctx, handshake.StampRequest{Agent: "other", Criteria: "Reviewed"}); !errors.Is(err, client.ErrEvidence) {
		t.Errorf("another agent's stamp passes for the one asked for: %v", err)
	}
}
