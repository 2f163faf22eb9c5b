package handshake_test

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// The extension is left out, or it would refuse each change whatever the core made of it.
func TestTheCoreRefusesAWrongAnswer(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	other, _ := s.presenter(t, "other")
	q := s.requester(t, handshake.Config{AllowRelay: true})
	_, earlier := q.ask(t, coder, t3)
	type answer = handshake.Presentation
	for _, test := range []struct {
		name   string
		tier   handshake.Tier
		change func(*answer)
		reason string
	}{
		{"unchanged", t3, func(*answer) {}, ""},
		{"upper-case hex", t3, func(a *answer) {
			a.Response, a.Proof.SignerKey, a.Proof.Stamp = strings.ToUpper(a.Response), strings.ToUpper(a.Proof.SignerKey), new(strings.ToUpper(coder.Stamp))
		}, ""},
		{"a name of another kind", t1, func(a *answer) { a.Agent = "did:web:coder.example.com" }, ""},
		{"another version", t1, func(a *answer) { a.Version = "2.0" }, "hv_a2p_version"},
		{"another request", t1, func(a *answer) { a.RequestID = client.NewID() }, "no open request"},
		{"an earlier response", t1, func(a *answer) { a.Response = earlier.Response }, "challenge_response"},
		{"more than a signature", t1, func(a *answer) { a.Response += "zz" }, "challenge_response"},
		{"another key", t1, func(a *answer) { a.Proof.SignerKey = hex.EncodeToString(other.Key.Public().Bytes()) }, "challenge_response"},
		{"more than a key", t1, func(a *answer) { a.Proof.SignerKey += "zz" }, "signer_key is not"},
		{"a weak key", t1, func(a *answer) {
			a.Proof.SignerKey, a.Response = "01"+strings.Repeat("00", 31), "01"+strings.Repeat("00", 63)
		}, "signer_key is not"},
		{"another's did:key", t1, func(a *answer) { a.Agent = other.Key.DID() }, "another key"},
		{"no name", t1, func(a *answer) { a.Agent = "" }, "presenting_agent"},
		{"a name of two lines", t1, func(a *answer) { a.Agent = "coder\nadmin" }, "presenting_agent"},
		{"T1 for T2", t2, func(a *answer) { a.Tier = t1 }, "at the tier"},
		{"T2 for T3", t3, func(a *answer) { a.Tier = t2 }, "at the tier"},
		{"no such tier", t1, func(a *answer) { a.Tier = "T4" }, "at the tier"},
		{"no record", t2, func(a *answer) { a.Proof.RecordID = nil }, "lacks a proof_record_id"},
		{"a path for a record", t2, func(a *answer) { a.Proof.RecordID = new("../v1/tokens") }, "lacks a proof_record_id"},
		{"an unknown record", t2, func(a *answer) { a.Proof.RecordID = new("PR-2020-00001") }, "no register"},
		{"no root", t2, func(a *answer) { a.Proof.RootHash = new("") }, "root_hash"},
		{"another root", t3, func(a *answer) { a.Proof.RootHash = &other.Record.RootHash }, "another root hash"},
		{"another's record", t2, func(a *answer) { a.Proof.RecordID, a.Proof.RootHash = &other.Record.ID, &other.Record.RootHash }, "record is another agent's"},
		{"and its name", t2, func(a *answer) {
			a.Agent, a.Proof.RecordID, a.Proof.RootHash = "other", &other.Record.ID, &other.Record.RootHash
		}, "record is another agent's"},
		{"its own record by another name", t2, func(a *answer) { a.Agent = "other" }, "record is another agent's"},
		{"no stamp", t3, func(a *answer) { a.Proof.Stamp = nil }, "not the token"},
		{"another's stamp", t3, func(a *answer) { a.Proof.Stamp = &other.Stamp }, "stamp is another agent's"},
		{"a stamp of its key by another name", t3, func(a *answer) { a.Proof.Stamp = s.token(t, "alias", coder) }, "stamp is another agent's"},
		{"a stamp of its name for another key", t3, func(a *answer) { a.Proof.Stamp = s.token(t, "coder", other) }, "stamp is another agent's"},
		{"a stamp with other criteria", t3, func(a *answer) {
			a.Proof.Stamp = new(strings.Replace(coder.Stamp, hex.EncodeToString([]byte("Reviewed")), hex.EncodeToString([]byte("Flawless")), 1))
		}, "not signed by an issuer"},
		{"a stamp that nobody signed", t3, func(a *answer) { a.Proof.Stamp = new(coder.Stamp[:len(coder.Stamp)-128] + a.Response) }, "not signed by an issuer"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, a := q.ask(t, coder, test.tier)
			a.Extensions = nil
			test.change(&a)
			if r := q.expect(t, q.Verify(t.Context(), encode(t, a)), test.reason); r.Proceed != (r.Core.Status == handshake.Passed) {
				t.Errorf("the core's verdict is %+v", r.Core)
			}
		})
	}

	_, a := q.ask(t, handshake.Presenter{Key: coder.Key}, t1)
	a.Extensions, a.Tier, a.Proof.RecordID, a.Proof.Stamp = nil, t3, &other.Record.ID, &other.Stamp
	if r := q.expect(t, q.Verify(t.Context(), encode(t, a)), ""); r.Tier != t1 || r.Record != "" || r.Stamp != "" {
		t.Errorf("what was claimed unasked, and not checked, is reported: %+v", r)
	}
}

func (s *site) token(t *testing.T, name string, holder handshake.Presenter) *string {
	return new(must.Get(s.issuer.Issue(t.Context(), handshake.StampRequest{Agent: name, Key: holder.Key.DID(), Criteria: "Reviewed"}))(t).Token)
}

func TestWhatIsNoPresentationIsRefusedAndRecorded(t *testing.T) {
	q := newSite(t).requester(t, handshake.Config{})
	_, answer := q.ask(t, handshake.Presenter{Key: keyOf("coder")}, t1)
	good := string(encode(t, answer))
	for _, text := range []string{"", "null", "[]", "\xff", `{"presenting_agent":"` + "\xff\"}", `{"trust_tier":"T1",` + good[1:], good + strings.Repeat(" ", handshake.MaxMessageSize)} {
		if r := q.expect(t, q.Verify(t.Context(), []byte(text)), "resentation"); r.Exchange.Status != handshake.NotChecked {
			t.Errorf("for %.40q the extension is %s", text, r.Exchange.Status)
		}
	}
	q.expect(t, q.Verify(t.Context(), []byte(`{"novel":true,`+good[1:])), "")
}

func TestARelayedAnswerIsRefused(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	const middle = "https://middle.example.com"
	type answer = handshake.Presentation
	for _, test := range []struct {
		name, audience string
		before         func(*handshake.Request)
		after          func(*answer)
		want           handshake.Status
	}{
		{name: "another spelling of the address", audience: "HTTPS://Planner.Example.com:443/orders", want: handshake.Passed},
		{name: "an unknown extension", audience: audience, want: handshake.Passed,
			before: func(r *handshake.Request) { r.Extensions = map[string]jsontext.Value{"com.example.x": []byte("1")} },
			after:  func(a *answer) { a.Extensions["com.example.x"] = []byte(`{"trust_tier":"T3","n":[1.5,null]}`) }},
		{name: "passed on whole", audience: middle, want: handshake.Failed},
		{name: "another port", audience: audience + ":8443", want: handshake.Failed},
		{name: "another scheme", audience: "http://planner.example.com", want: handshake.Failed},
		{name: "readdressed", audience: middle, want: handshake.Failed, after: func(a *answer) {
			a.Extensions[handshake.ExchangeExtension] = []byte(strings.Replace(string(a.Extensions[handshake.ExchangeExtension]), middle, audience, 1))
		}},
		{name: "asked in another's name", audience: audience, want: handshake.Failed, before: func(r *handshake.Request) { r.Agent = "middle" }},
		{name: "asked with another pulse", audience: audience, want: handshake.Failed, before: func(r *handshake.Request) { r.PulseIndex = new(handshake.PulseIndex(1)) }},
		{name: "another address for the record", audience: audience, want: handshake.Failed, after: func(a *answer) { a.Proof.RegisterURI = nil }},
		{name: "an extension that is null", audience: audience, want: handshake.Failed, after: func(a *answer) { a.Extensions[handshake.ExchangeExtension] = []byte("null") }},
		{name: "stripped", audience: middle, want: handshake.Absent, after: func(a *answer) { a.Extensions = nil }},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, allow := range []bool{false, true} {
				q := s.requester(t, handshake.Config{AllowRelay: allow})
				request := must.Get(q.Request(t.Context(), t2))(t)
				if test.before != nil {
					test.before(&request)
				}
				a := must.Get(coder.Present(request, test.audience))(t)
				if test.after != nil {
					test.after(&a)
				}
				r, reason := q.Verify(t.Context(), encode(t, a)), ""
				if test.want == handshake.Failed || test.want == handshake.Absent && !allow {
					reason = r.Exchange.Reason
				}
				if q.expect(t, r, reason); r.Core.Status != handshake.Passed || r.Exchange.Status != test.want {
					t.Errorf("with AllowRelay %t, the verdicts are %+v and %+v", allow, r.Core, r.Exchange)
				}
			}
		})
	}
}

func TestWhatIsNoLongerInForceIsRefused(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	var ahead time.Duration
	q := s.requester(t, handshake.Config{MaxRecordAge: 100 * 24 * time.Hour, Now: func() time.Time { return time.Now().Add(ahead) }})
	for name, test := range map[string]struct {
		end    func(p handshake.Presenter, stampID string)
		from   handshake.Tier
		reason string
	}{
		"revoked-record": {func(p handshake.Presenter, _ string) { must.Get(s.register.Revoke(ctx, p.Record.ID, "Shared"))(t) }, t2, "the record has been revoked"},
		"revoked-stamp":  {func(_ handshake.Presenter, id string) { must.Get(s.issuer.Revoke(ctx, id, "Mistaken"))(t) }, t3, "the stamp has been revoked"},
		"revoked-key": {func(p handshake.Presenter, _ string) {
			must.Get(s.client.Authority().Record(ctx, client.Revoke(p.Key.DID(), time.Time{})))(t)
		}, t1, "revoked or replaced"},
		"rotated-key": {func(p handshake.Presenter, _ string) {
			must.Get(s.client.Named(p.Record.Agent, p.Key).Record(ctx, client.Rotate(keyOf("next"))))(t)
			p.Key = keyOf("next")
			q.shake(t, p, t2, "another agent's")
		}, t1, "revoked or replaced"},
		"expired-stamp": {func(handshake.Presenter, string) { ahead = 90 * 24 * time.Hour }, t3, "the stamp has expired"},
		"old-record":    {func(handshake.Presenter, string) { ahead = 101 * 24 * time.Hour }, t2, "old"},
	} {
		ahead = 0
		p, stampID := s.presenter(t, name)
		q.shake(t, p, t3, "")
		test.end(p, stampID)
		for _, tier := range tiers {
			q.shake(t, p, tier, map[bool]string{true: test.reason}[tier >= test.from])
		}
	}
}
