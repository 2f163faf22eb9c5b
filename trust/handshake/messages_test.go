package handshake_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func foreignRequest(changes members) members {
	request := members{
		"hv_a2p_version": "1.0", "request_id": "01890a5d-ac96-774b-bcce-b302099a8057", "requesting_agent": "did:web:example.com",
		"timestamp": "2026-07-13T00:00:00Z", "minimum_trust_tier": "T1", "nist_pulse_index": "1900000", "challenge": strings.Repeat("aB", 32),
	}
	maps.Copy(request, changes)
	return request
}

func TestTheMessagesHaveTheDocumentsFields(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	request, answer := s.requester(t, handshake.Config{}).ask(t, coder, t3)
	const utc = `"\d{4}-\d\d-\d\dT[\d:.]+Z"`
	for pattern, message := range map[string]any{
		`{"hv_a2p_version":"1.0","request_id":"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}","requesting_agent":"` + keyOf("planner").DID() +
			`","timestamp":` + utc + `,"minimum_trust_tier":"T3","nist_pulse_index":null,"challenge":"[0-9a-f]{64}"}`: request,
		`{"hv_a2p_version":"1.0","request_id":"` + request.ID + `","presenting_agent":"coder","timestamp":` + utc + `,"trust_tier":"T3",` +
			`"proof":{"proof_record_id":"PR-\d{4}-00001","proofregister_uri":"` + s.Config.URL + `/record/PR-\d{4}-00001","proofstamp_token":"[0-9a-f]+",` +
			`"root_hash":"sha256:[0-9a-f]{64}","signer_key":"` + fmt.Sprintf("%x", coder.Key.Public().Bytes()) + `"},"challenge_response":"[0-9a-f]{128}",` +
			`"extensions":{"io.github.pocc-ledger.exchange":{"audience":"` + audience + `","signature":"[0-9a-f]{128}"}}}`: answer,
	} {
		if got := encode(t, message); !regexp.MustCompile("^" + pattern + "$").Match(got) {
			t.Errorf("got  %s\nwant %s", got, pattern)
		}
	}
}

func TestAPresenterAnswersTheDocumentsRequest(t *testing.T) {
	request := must.Get(handshake.ParseRequest(encode(t, foreignRequest(members{"novel": 1, "extensions": members{"com.example.x": []int{1}}}))))(t)
	p := handshake.Presenter{Key: keyOf("coder"), Record: &anchor.Record{ID: "PR-2027-00001", Agent: "coder"}, Stamp: "00"}
	answer := must.Get(p.Present(request, audience))(t)
	if !ed25519.Verify(p.Key.Public().Bytes(), []byte(strings.Repeat("aB", 32)), must.Get(hex.DecodeString(answer.Response))(t)) {
		t.Error("challenge_response is not of the challenge as it was written")
	}
	if *request.PulseIndex != 1_900_000 || answer.Tier != t1 || answer.Proof != (handshake.Proof{SignerKey: answer.Proof.SignerKey}) {
		t.Errorf("for %s it shows %s", encode(t, request), encode(t, answer))
	}
}

func TestAPresenterSignsNothingElse(t *testing.T) {
	p := handshake.Presenter{Key: keyOf("coder")}
	for _, test := range []struct {
		member string
		value  any
	}{
		{"challenge", ""}, {"challenge", strings.Repeat("a", 62)}, {"challenge", strings.Repeat("a", 65)}, {"challenge", strings.Repeat("a", 66)},
		{"challenge", strings.Repeat("g", 64)}, {"challenge", strings.Repeat("a", 64) + "\n"}, {"challenge", "challenge:" + strings.Repeat("a", 54)},
		{"hv_a2p_version", "2.0"}, {"minimum_trust_tier", "T0"}, {"request_id", ""},
	} {
		raw := encode(t, foreignRequest(members{test.member: test.value}))
		_, unread := handshake.ParseRequest(raw)
		_, unsigned := p.Present(decode[handshake.Request](t, raw), audience)
		for _, err := range []error{unread, unsigned} {
			if err == nil || !strings.Contains(err.Error(), test.member) {
				t.Errorf("with the %s %q: got %v", test.member, test.value, err)
			}
		}
	}
	for _, changes := range []members{{"nist_pulse_index": "soon"}, {"nist_pulse_index": -1}, {"padding": strings.Repeat("x", handshake.MaxMessageSize)}} {
		if _, err := handshake.ParseRequest(encode(t, foreignRequest(changes))); err == nil {
			t.Errorf("a request with %.40s is read", encode(t, changes))
		}
	}
}

func TestAPresenterSaysWhatItLacks(t *testing.T) {
	for _, test := range []struct {
		record         *anchor.Record
		tier           handshake.Tier
		audience, want string
	}{{nil, t1, "", "audience"}, {nil, t2, audience, "takes a record"}, {&anchor.Record{}, t3, audience, "a stamp"}} {
		request := decode[handshake.Request](t, encode(t, foreignRequest(members{"minimum_trust_tier": test.tier})))
		if _, err := (handshake.Presenter{Key: keyOf("coder"), Record: test.record}).Present(request, test.audience); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
