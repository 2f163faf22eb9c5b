package schema_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// signedByHand follows the protocol's formula, with none of this package's code.
func signedByHand(t *testing.T, raw []byte) (message, logged []byte) {
	var all members
	must.Do(t, json.Unmarshal(raw, &all))
	delete(all, "signature")
	message = append([]byte("pocc-action/v1\n"+origin+"\n"), encode(all)...)
	all["signature"] = hex.EncodeToString(alice.Sign(message))
	return message, encode(all)
}

func TestSigningFollowsTheFormula(t *testing.T) {
	for _, raw := range everyKind() {
		message, logged := signedByHand(t, raw)
		parsed := must.Get(schema.Parse(logged))(t)
		draft := parsed.Action
		if draft.Statement != nil {
			draft.ContentHash = ""
		}
		for how, s := range map[string]*schema.Signed{
			"Parse":    parsed,
			"Sign":     must.Get(schema.Sign(draft, alice, origin))(t),
			"SignJSON": must.Get(schema.SignJSON(raw, schema.Action{}, alice, origin))(t),
		} {
			if !bytes.Equal(s.Bytes(), logged) || !bytes.Equal(s.Message(origin), message) {
				t.Errorf("%s gives\n%s over %s, want\n%s", how, s.Bytes(), s.Message(origin), logged)
			}
			if s.Hash() != sha256.Sum256(logged) || s.Pin() != schema.HashOf(logged) || !ed25519.Verify(alice.Public().Bytes(), message, s.Signature()) {
				t.Errorf("%s gives the wrong hash or signature for %s", how, logged)
			}
			if !s.SignedBy(alice.Public(), origin) || s.SignedBy(bob.Public(), origin) || s.SignedBy(alice.Public(), origin+"2") {
				t.Errorf("%s: the signature should fit one key and one origin", how)
			}
		}
	}
}

func TestTheSpellingOfARequestDoesNotMatter(t *testing.T) {
	_, logged := signedByHand(t, fullAction(schema.Assert))
	signature := hex.EncodeToString(must.Get(schema.Parse(logged))(t).Signature())
	indented := jsontext.Value(logged).Clone()
	must.Do(t, indented.Indent())
	for name, text := range map[string]string{
		"indented":             string(indented),
		"upper-case signature": strings.Replace(string(logged), signature, strings.ToUpper(signature), 1),
		"signature first":      `{"signature":"` + signature + `",` + strings.Replace(string(logged[1:]), `"signature":"`+signature+`",`, "", 1),
		"escapes":              strings.NewReplacer("signature", `\u0073ignature`, "statement", `st\u0061tement`, "ë", `\u00EB`).Replace(string(logged)),
		"other digits":         strings.Replace(string(logged), "1.5", "0.150E+1", 1),
	} {
		if s := must.Get(schema.Parse([]byte(text)))(t); text == string(logged) || !bytes.Equal(s.Bytes(), logged) || s.Hash() != sha256.Sum256(logged) {
			t.Errorf("%s: got %s", name, s.Bytes())
		}
	}
}

func TestUnknownMembersAreSignedAndKept(t *testing.T) {
	// The inner names must not be taken for the action's own.
	unknown := members{"_first": members{"signature": "x"}, "signature_note": "kept", "z_last": members{"signature": hash + hash, "statement": 1}}
	raw := action(schema.Assert, stating(statements[3], members{"kept": true}), unknown)
	_, logged := signedByHand(t, raw)
	s := must.Get(schema.SignJSON(raw, schema.Action{}, alice, origin))(t)

	var carried struct{ Action *schema.Signed }
	must.Do(t, json.Unmarshal(encode(struct{ Action *schema.Signed }{s}), &carried))
	if !bytes.Equal(carried.Action.Bytes(), logged) {
		t.Errorf("got  %s\nwant %s", carried.Action.Bytes(), logged)
	}
	if changed := must.Get(schema.Parse(bytes.Replace(logged, []byte(`:"kept"`), []byte(`:"lost"`), 1)))(t); changed.SignedBy(alice.Public(), origin) {
		t.Error("the signature does not cover an unknown member")
	}
	wantRefusal(t, "unmarshalling", json.Unmarshal([]byte(`{"Action":{}}`), &carried), problem.InvalidAction, "/action_id", "is required")
}

func TestSignJSONFillsInOnlyWhatIsLeftOut(t *testing.T) {
	defaults := schema.Action{ID: "id", Type: schema.Assert, Agent: alice.DID(), Timestamp: noon, RunID: "default", Metadata: members{"a": 1}}
	raw := `{"run_id": "run", "metadata": {"b": 2}, "statement": {"type": "dispute", "target_action_id": "target"}, "signature": null}`
	_, want := signedByHand(t, action(schema.Assert, stating(statements[3]), members{"metadata": members{"b": 2}}))
	if got := must.Get(schema.SignJSON([]byte(raw), defaults, alice, origin))(t).Bytes(); !bytes.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSignRefusesWhatTheLedgerWould(t *testing.T) {
	for name, tt := range map[string]struct {
		change      func(*schema.Action)
		field, says string
	}{
		"no time":          {func(a *schema.Action) { a.Timestamp = "" }, "/timestamp", "is required"},
		"another's id":     {func(a *schema.Action) { a.Agent = bob.DID() }, "/agent_id", "but the key is " + alice.DID()},
		"nanoseconds":      {func(a *schema.Action) { a.Metadata = members{"ns": int64(1798891200000000001)} }, "/metadata/ns", "write it as a string"},
		"NaN":              {func(a *schema.Action) { a.Metadata = members{"n": math.NaN()} }, "/metadata/n", "NaN"},
		"half a character": {func(a *schema.Action) { a.AgentLabel = "😀"[:2] }, "/agent_label", "UTF-8"},
		"a false hash":     {func(a *schema.Action) { a.Statement = &schema.Statement{Type: schema.LedgerRetire} }, "/content_hash", "SHA-256 of the statement"},
		"in a statement": {
			func(a *schema.Action) {
				a.ContentHash, a.Statement = "", &schema.Statement{Type: schema.TaskClaim, TaskID: "\xff"}
			},
			"/statement/task_id", "UTF-8",
		},
	} {
		draft := must.Get(schema.Parse(action(schema.Assert)))(t).Action
		tt.change(&draft)
		_, err := schema.Sign(draft, alice, origin)
		wantRefusal(t, name, err, problem.InvalidAction, tt.field, tt.says)
	}
}

func TestSignJSONRefusesWhatTheLedgerWould(t *testing.T) {
	for _, raw := range [][]byte{
		[]byte("[]"), []byte("{"), withText(`"x":1,"x":2`), withText(`"x":9007199254740993`), withText(`"x":` + nested(32)),
		withText(`"salted":false`), withText(`"statement":{"type":"ledger.retire"}`),
	} {
		_, got := schema.SignJSON(raw, schema.Action{}, alice, origin)
		if want := parseError(raw); got == nil || got.Error() != want.Error() {
			t.Errorf("%.40s: got %v, want %v", raw, got, want)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	raw := action(schema.Fulfill, members{"dependencies": ids(2), "pins": members{"commitment": hash}, "run_id": "run"})
	b.ReportAllocs()
	for b.Loop() {
		must.Get(schema.Parse(raw))(b)
	}
}
