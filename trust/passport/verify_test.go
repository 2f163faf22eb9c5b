package passport_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func TestOnlyWhatTheIssuerSignedPasses(t *testing.T) {
	w := start(t)
	v, forger, issuer := w.issue(w.join("coder")), identity.GenerateKey(), w.Authority.Public()
	document, parts, url := encode(t, v.Passport), strings.Split(v.JWS, "."), base64.RawURLEncoding.EncodeToString
	jws := func(header object, sign func([]byte) []byte) string {
		all := object{"alg": "EdDSA", "typ": "agent-passport+jwt"}
		maps.Copy(all, header)
		signed := url(encode(t, all)) + "." + parts[1]
		return signed + "." + url(sign([]byte(signed)))
	}
	with := func(member string, value any) []byte {
		members := decode(t, document)
		if members[member] = value; value == nil {
			delete(members, member)
		}
		return encode(t, members)
	}
	indented := jsontext.Value(document).Clone()
	must.Do(t, indented.Indent())
	respelt := strings.NewReplacer(`version":1`, `version":1.0`, "coder", `\u0063oder`).Replace(string(document))
	for _, sound := range []string{string(document), string(indented), respelt, v.JWS + "\r\n", jws(nil, w.Authority.Sign)} {
		if p := must.Get(passport.Verify([]byte(sound), issuer, time.Now()))(t); !reflect.DeepEqual(p, v.Passport) {
			t.Errorf("%s reads as %+v", sound, p)
		}
		must.Get(w.reader().Check(t.Context(), []byte(sound)))(t)
	}

	elsewhere := newWorld(t, 0)
	foreign := elsewhere.issue(elsewhere.join("coder"))
	forged := map[string]string{
		"alg none": jws(object{"alg": "none"}, func([]byte) []byte { return nil }),
		"HS256 under the public key": jws(object{"alg": "HS256"}, func(signed []byte) []byte {
			mac := hmac.New(sha256.New, issuer.Bytes())
			mac.Write(signed)
			return mac.Sum(nil)
		}),
		"a key in the header":    jws(object{"jwk": passport.JWKS(forger.Public()).Keys[0]}, forger.Sign),
		"another's kid":          jws(object{"kid": forger.DID()}, forger.Sign),
		"another typ":            jws(object{"typ": "JWT"}, w.Authority.Sign),
		"a typ that is a list":   jws(object{"typ": []string{"agent-passport+jwt"}}, w.Authority.Sign),
		"no signature":           parts[0] + "." + parts[1] + ".",
		"another payload":        parts[0] + "." + url(with("trust_score", 10)) + "." + parts[2],
		"the payload alone":      string(must.Get(base64.RawURLEncoding.DecodeString(parts[1]))(t)),
		"another issuer's":       string(encode(t, foreign.Passport)),
		"another issuer's JWS":   foreign.JWS,
		"an added member":        string(with("tier", "enterprise")),
		"a member twice":         `{"trust_score":10,` + string(document[1:]),
		"a member in other case": string(with("Trust_Score", 10)),
		"a signature respelt":    string(with("issuer_signature", v.Passport.Signature+"\n")),
		"too long":               "{" + strings.Repeat(" ", passport.MaxSize) + string(document[1:]),
		"nothing":                "",
	}
	for member, value := range decode(t, document) {
		switch typed := value.(type) {
		case string:
			value = typed + "0"
		case float64:
			value = typed + 1
		case []any:
			value = []any{"more"}
		case object:
			typed["monthly"] = 1
		}
		forged["changed "+member], forged["without "+member] = string(with(member, value)), string(with(member, nil))
	}
	for what, text := range forged {
		_, err := passport.Verify([]byte(text), issuer, time.Now())
		refused(t, what, err, "")
		_, err = w.reader().Check(t.Context(), []byte(text))
		refused(t, what+", with the issuer", err, "")
	}
}

func TestAPassportExpires(t *testing.T) {
	t.Parallel()
	w := newWorld(t, -25*time.Hour)
	v := w.issue(w.join("coder"))
	issued := schema.Instant(v.Passport.IssuedAt)
	for _, form := range [][]byte{encode(t, v.Passport), []byte(v.JWS)} {
		for age, holds := range map[time.Duration]bool{-24 * time.Hour: false, -time.Second: true, 24*time.Hour - 1: true, 24 * time.Hour: false} {
			if _, err := passport.Verify(form, w.Authority.Public(), issued.Add(age)); (err == nil) != holds {
				t.Errorf("at an age of %v: %v", age, err)
			}
		}
		_, err := w.reader().Check(t.Context(), form)
		refused(t, "when the issuer's clock is behind", err, "expired")
	}
	w.offset.Store(0)
	if now := w.get(v.ID); !v.Valid || now.Valid || now.Revoked || !strings.Contains(now.Reason, "expired") {
		t.Errorf("the issuer says %+v", now)
	}
}

func TestTheClientHoldsAnAnswerAgainstItsProofs(t *testing.T) {
	w := start(t)
	id, otherID := w.issue(w.join("coder")).ID, w.issue(w.join("other")).ID
	for _, id := range []string{id, otherID} {
		must.Get(w.admin().Revoke(t.Context(), id, "Misused", nil))(t)
	}
	honest, other := w.fetch("api/passport?verify="+id), w.fetch("api/passport?verify="+otherID)
	for what, changes := range map[string]object{
		"": nil, "another's answer": other, "valid": {"valid": true}, "not revoked": {"revoked": false}, "active": {"status": "active"},
		"another reason": {"revocation_reason": "Renewed"}, "no revocation": {"revocation_proof": ""}, "no proof": {"proof": ""},
		"another's passport": {"passport": other["passport"]}, "another's JWS": {"jws": other["jws"]}, "JSON as its JWS": {"jws": string(encode(t, honest["passport"]))},
		"another's proof": {"proof": other["proof"]}, "another's revocation": {"revocation_proof": other["revocation_proof"]},
	} {
		answer := maps.Clone(honest)
		maps.Copy(answer, changes)
		body := encode(t, answer)
		liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		config := w.Config
		config.URL = liar.URL
		_, err := must.Get(passport.NewClient(config))(t).Get(t.Context(), id)
		if liar.Close(); changes == nil {
			must.Do(t, err)
		} else {
			refused(t, what, err, "")
		}
	}
}
