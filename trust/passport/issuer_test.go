package passport_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

const (
	issuing  = "api/passport"
	revoking = "api/passport?action=revoke"
)

// request signs a body as the docs say to. Sorted members are RFC 8785 for such plain values.
func (w *world) request(path string, a agent, nonce string, members object) object {
	body := object{"agent_id": a.ID(), "nonce": nonce}
	maps.Copy(body, members)
	label := map[string]string{issuing: "pocc-passport-request/v1\n", revoking: "pocc-passport-revoke/v1\n"}[path]
	body["signature"] = hex.EncodeToString(a.key.Sign(append([]byte(label), encode(w.t, body)...)))
	return body
}

func (w *world) post(token, path string, body object) ([]byte, error) {
	return w.with(token).PostJSON(w.t.Context(), path, body)
}

func (w *world) fetch(path string) object {
	return decode(w.t, must.Get(w.reader().Fetch(w.t.Context(), path))(w.t))
}

func TestAPassportIsTheDocumentThatIsDescribed(t *testing.T) {
	w := start(t)
	coder := w.join("coder")
	want := object{
		"agent_name": "Coder", "capabilities": []any{"code_review", "tests"}, "needs": []any{"plans"}, "languages": []any{"en"},
		"payment_address": "0xabc", "pricing": object{"per_call": 0.0, "per_task": 0.99, "monthly": 29.0},
	}
	answer := decode(t, must.Get(w.post(coder.token, issuing, w.request(issuing, coder, w.nonce(coder), want)))(t))
	got := answer["passport"].(object)
	issued := must.Get(time.Parse(time.RFC3339, got["issued_at"].(string)))(t)
	id := fmt.Sprintf("AP-%d-00001", issued.Year())
	maps.Copy(want, object{
		"passport_id": id, "agent_id": "coder", "key_algorithm": "Ed25519", "issuer": w.signer.Origin(),
		"public_key":  base64.StdEncoding.EncodeToString(must.Get(x509.MarshalPKIXPublicKey(coder.key.Public().Bytes()))(t)),
		"trust_score": 5.0, "trust_score_version": 1.0, "trust_score_size": 2.0,
		"issued_at": got["issued_at"], "expires_at": issued.Add(24 * time.Hour).Format(time.RFC3339),
		"revocation_url": w.Config.URL + "/api/passport?check=" + id, "verification_url": w.Config.URL + "/api/passport?verify=" + id,
	})
	signature := w.Authority.Sign(append([]byte("pocc-passport/v1\n"), encode(t, want)...))
	if want["issuer_signature"] = base64.StdEncoding.EncodeToString(signature); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	for _, link := range []string{"revocation_url", "verification_url"} {
		v := w.fetch(strings.TrimPrefix(want[link].(string), w.Config.URL+"/"))
		if v["valid"] != true || v["revoked"] != false || v["trust_score"] != 5.0 || !reflect.DeepEqual(v["passport"], want) {
			t.Errorf("%s gives %v", link, v)
		}
	}
	described := w.fetch("agent-passport-spec.json")["passport_format"].(object)["fields"].(object)
	if names := slices.Sorted(maps.Keys(described)); !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
		t.Errorf("the description has %v", names)
	}

	jwk, parts := w.fetch(".well-known/jwks.json")["keys"].([]any)[0].(object), strings.Split(answer["jws"].(string), ".")
	raw := func(text string) []byte { return must.Get(base64.RawURLEncoding.DecodeString(text))(t) }
	if jwk["kty"] != "OKP" || jwk["crv"] != "Ed25519" || jwk["d"] != nil || !ed25519.Verify(raw(jwk["x"].(string)), []byte(parts[0]+"."+parts[1]), raw(parts[2])) {
		t.Errorf("%v does not verify the JWS", jwk)
	}
	if header := decode(t, raw(parts[0])); !reflect.DeepEqual(header, object{"alg": "EdDSA", "typ": "agent-passport+jwt", "kid": jwk["kid"]}) {
		t.Errorf("the header is %v", header)
	}
	maps.Copy(want, object{"iss": want["issuer"], "sub": "coder", "jti": id, "iat": float64(issued.Unix()), "exp": float64(issued.Unix() + 86400)})
	if payload := decode(t, raw(parts[1])); !reflect.DeepEqual(payload, want) {
		t.Errorf("the payload is %v", payload)
	}
}

func TestIdsCountWithoutAGapAndAnewEachYear(t *testing.T) {
	t.Parallel()
	w := newWorld(t, time.Until(time.Date(2020, time.December, 31, 0, 0, 0, 0, time.UTC)))
	coder, ids := w.join("coder"), make([]string, 4)
	var all sync.WaitGroup
	for i := range 3 {
		all.Go(func() {
			v, err := w.apply(coder)
			ids[i] = v.ID
			expect(t, "applying", err, nil)
		})
	}
	all.Wait()
	w.Restart()
	w.offset.Add(int64(25 * time.Hour))
	ids[3] = w.issue(coder).ID
	if slices.Sort(ids); !slices.Equal(ids, []string{"AP-2020-00001", "AP-2020-00002", "AP-2020-00003", "AP-2021-00001"}) {
		t.Errorf("got %v", ids)
	}
}

func TestOnlyARegisteredAgentThatSignsItsClaimsGetsOne(t *testing.T) {
	w := start(t)
	coder, other, loner := w.join("coder"), w.join("other"), w.throwaway()
	signed := func(members object) object { return w.request(issuing, coder, w.nonce(coder), members) }
	changed := func(member string, value any) object {
		body := signed(object{"payment_address": "mine"})
		body[member] = value
		return body
	}
	nobody, size := agent{Agent: w.signer.Named("nobody", loner.key), key: loner.key}, w.size()
	many := slices.Repeat([]string{strings.Repeat(`"`, 256)}, 32)
	for what, c := range map[string]struct {
		token string
		body  object
		want  error
	}{
		"no token":           {"", signed(nil), problem.Unauthorized},
		"another's token":    {other.token, signed(nil), problem.Forbidden},
		"a did:key":          {w.Config.Token, w.request(issuing, loner, w.nonce(coder), nil), problem.UnknownAgent},
		"unregistered":       {w.Config.Token, w.request(issuing, nobody, w.nonce(nobody), nil), problem.UnknownAgent},
		"another's key":      {w.Config.Token, w.request(issuing, agent{Agent: coder.Agent, key: other.key}, w.nonce(coder), nil), problem.BadSignature},
		"another's nonce":    {coder.token, w.request(issuing, coder, w.nonce(other), nil), problem.BadChallenge},
		"another label":      {coder.token, w.request(revoking, coder, w.nonce(coder), nil), problem.BadSignature},
		"a changed claim":    {coder.token, changed("payment_address", "theirs"), problem.BadSignature},
		"an added claim":     {coder.token, changed("valid_seconds", 60), problem.BadSignature},
		"its own score":      {coder.token, signed(object{"trust_score": 10}), problem.BadRequest},
		"over 30 days":       {coder.token, signed(object{"valid_seconds": 30*86400 + 1}), problem.BadRequest},
		"two lines":          {coder.token, signed(object{"agent_name": "a\nb"}), problem.BadRequest},
		"an empty item":      {coder.token, signed(object{"needs": []string{""}}), problem.BadRequest},
		"33 items":           {coder.token, signed(object{"needs": slices.Repeat([]string{"x"}, 33)}), problem.BadRequest},
		"a negative price":   {coder.token, signed(object{"pricing": object{"monthly": -1}}), problem.BadRequest},
		"an unknown unit":    {coder.token, signed(object{"pricing": object{"yearly": 1}}), problem.BadRequest},
		"too much for a log": {coder.token, signed(object{"needs": many, "capabilities": many, "languages": many}), problem.TooLarge},
	} {
		_, err := w.post(c.token, issuing, c.body)
		expect(t, what, err, c.want)
	}
	if w.size() != size {
		t.Error("a refusal has left something in the log")
	}
	largest := passport.Claims{Needs: many, Capabilities: many, Languages: many[:26]}
	p := must.Get(w.with(coder.token).Issue(t.Context(), "coder", coder.key, largest, 30*24*time.Hour))(t).Passport
	if lifetime := schema.Instant(p.ExpiresAt).Sub(schema.Instant(p.IssuedAt)); lifetime != 30*24*time.Hour || p.Name != "coder" {
		t.Errorf("it is for %q, for %v", p.Name, lifetime)
	}
}

func TestANonceServesOneRequestAndItsRetries(t *testing.T) {
	w := start(t)
	coder := w.join("coder")
	send := func(path string, members object) func(string) error {
		return func(nonce string) error {
			_, err := w.post(coder.token, path, w.request(path, coder, nonce, members))
			return err
		}
	}
	uses := func() map[string]func(nonce string) error {
		return map[string]func(string) error{
			"issue":          send(issuing, nil),
			"issue, claims":  send(issuing, object{"agent_name": "Other"}),
			"issue, longer":  send(issuing, object{"valid_seconds": 100_000}),
			"revoke":         send(revoking, object{"passport_id": w.issue(coder).ID, "reason": "Lost"}),
			"revoke another": send(revoking, object{"passport_id": w.issue(coder).ID, "reason": "Lost"}),
			"heartbeat": func(nonce string) error {
				signature := hex.EncodeToString(coder.key.Sign([]byte("challenge:" + nonce)))
				_, err := w.post(coder.token, "api/heartbeat", object{"agent_id": "coder", "nonce": nonce, "signature": signature})
				return err
			},
		}
	}
	for _, first := range []string{"issue", "revoke", "heartbeat"} {
		nonce, uses := w.nonce(coder), uses()
		must.Do(t, uses[first](nonce))
		size := w.size()
		for second, use := range uses {
			var want error = problem.BadChallenge
			if second == first && first != "heartbeat" {
				want = nil
			}
			expect(t, first+", then "+second, use(nonce), want)
		}
		if w.size() != size {
			t.Errorf("after %s, its nonce has led to another statement", first)
		}
	}
}

func TestItsHolderOrAnAdminRevokesAPassport(t *testing.T) {
	w := start(t)
	coder, other := w.join("coder"), w.join("other")
	first, second, kept := w.issue(coder).ID, w.issue(coder).ID, w.issue(coder).ID
	of := func(id, reason string) object { return object{"passport_id": id, "reason": reason} }
	redirected := w.request(revoking, coder, w.nonce(coder), of(first, "Lost"))
	redirected["passport_id"] = kept
	for what, c := range map[string]struct {
		token string
		body  object
		want  error
	}{
		"no token":             {"", of(kept, "Bad"), problem.Unauthorized},
		"the token alone":      {coder.token, of(kept, "Bad"), problem.Forbidden},
		"a stranger":           {other.token, w.request(revoking, other, w.nonce(other), of(kept, "Bad")), problem.Forbidden},
		"a stranger as holder": {other.token, w.request(revoking, agent{Agent: coder.Agent, key: other.key}, w.nonce(coder), of(kept, "Bad")), problem.BadSignature},
		"signed for another":   {coder.token, redirected, problem.BadSignature},
		"no reason":            {w.Config.Token, of(kept, ""), problem.BadRequest},
		"no such passport":     {w.Config.Token, of("AP-2020-00009", "Bad"), problem.NotFound},
	} {
		_, err := w.post(c.token, revoking, c.body)
		expect(t, what, err, c.want)
	}
	if list := w.fetch("api/passport?revoked=1"); !reflect.DeepEqual(list, object{"revoked": []any{}}) {
		t.Errorf("the list is %v", list)
	}

	must.Get(w.with(coder.token).Revoke(t.Context(), second, "Lost", coder.key))(t)
	must.Get(w.admin().RevokeOnly(t.Context(), first, "Misused"))(t)
	must.Get(w.admin().RevokeOnly(t.Context(), second, "Again"))(t)
	for id, reason := range map[string]string{first: "Misused", second: "Lost"} {
		v := w.get(id)
		if v.Valid || !v.Revoked || v.Reason != "it has been revoked: "+reason {
			t.Errorf("%s: %+v", id, v)
		}
		for _, form := range [][]byte{encode(t, v.Passport), []byte(v.JWS)} {
			_, err := w.reader().Check(t.Context(), form)
			refused(t, id, err, reason)
		}
	}
	if got := w.revoked(); !slices.Equal(got, []string{first, second}) || !w.get(kept).Valid {
		t.Errorf("the list is %v", got)
	}
}

func TestAQuestionMustBeOneOfTheFour(t *testing.T) {
	w := start(t)
	id := w.issue(w.join("coder")).ID
	for query, want := range map[string]error{
		"": problem.BadRequest, "verify=": problem.BadRequest, "verify=" + id + "&revoked=1": problem.BadRequest, "verify=" + id + "&cursor=1": problem.BadRequest,
		"verify=" + id + "&tier=pro": problem.BadRequest, "revoked=0": problem.BadRequest, "revoked=1&cursor=x": problem.BadRequest, "score=Two+Words": problem.BadRequest,
		"verify=AP-2020-00009": problem.NotFound, "check=%FF": problem.NotFound, "score=nobody": problem.NotFound, "score=" + identity.GenerateKey().DID(): problem.NotFound,
		"revoked=1&cursor=999999": nil,
	} {
		_, err := w.reader().Fetch(t.Context(), "api/passport?"+query)
		expect(t, query, err, want)
	}
}
