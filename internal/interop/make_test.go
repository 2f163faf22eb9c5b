package interop

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

var update = flag.Bool("update", false, "write testdata/actions-go.json")

func hashOf(text string) string { return schema.HashOf([]byte(text)) }

// makeVectors signs an action of each type, with keys from two seeds in hex.
func makeVectors(t *testing.T, alice, bob string) vectorFile {
	file := vectorFile{MadeBy: "Go: bytes and signatures by schema.Sign", Origin: origin, ReceivedAt: receivedAt}
	add := func(name, seed string, a schema.Action) string {
		key := keyOf(t, seed)
		a.ID, a.Agent, a.Timestamp = "go/"+name, key.DID(), "2027-01-02T02:04:17.000000001-05:00"
		s := must.Get(schema.Sign(a, key, origin))(t)
		request := jsontext.Value(s.Bytes()).Clone()
		must.Do(t, request.Format(jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.SpaceAfterColon(true)))
		file.Actions = append(file.Actions, vector{Name: name, Seed: seed, Request: string(request)}.with(s))
		return a.ID
	}
	claim := add("assert", alice, schema.Action{
		Type: schema.Assert, ContentHash: hashOf("claim"), Salted: true, Source: &schema.Source{Kind: "human", Name: "Zoë"},
		Metadata: map[string]any{
			"numbers": []any{10.0, math.Copysign(0, -1), 1e-7, 0.00001, float32(0.1), int64(1<<53 - 1)},
			"\uff61":  "<a> & \u2028\x00\x1f\x7f", "\U0001f600": nil, "10": true, "2": []any{},
		},
	})
	challenge := add("challenge", bob, schema.Action{
		Type: schema.Challenge, TargetID: claim, ReasonHash: hashOf("reason"), ChallengerID: keyOf(t, bob).DID(),
		Pins: map[string]string{claim: file.Actions[0].Pin},
	})
	add("revise", alice, schema.Action{Type: schema.Revise, OriginalID: claim, NewContentHash: hashOf("revised"), Dependencies: []string{challenge}})
	promise := add("commit", alice, schema.Action{
		Type: schema.Commit, CommitmentHash: hashOf("promise"), Conditions: false, BeneficiaryID: keyOf(t, bob).DID(), LogBy: "2027-01-09T00:00:00Z",
	})
	add("delegate", alice, schema.Action{Type: schema.Delegate, DelegateID: schema.Offer, TaskHash: hashOf("task"), Deadline: "2027-01-03T00:00:00Z"})
	done := add("fulfill", alice, schema.Action{Type: schema.Fulfill, CommitmentID: promise, EvidenceHash: hashOf("evidence"), RunID: "run 1"})
	add("reason", bob, schema.Action{Type: schema.Reason, ReasoningHash: hashOf("thought"), TraceID: hashOf("trace")[:32], SpanID: hashOf("span")[:16]})
	add("statement", bob, schema.Action{Type: schema.Assert, Statement: &schema.Statement{Type: schema.Dispute, TargetID: done, ReasonHash: hashOf("not done")}})
	return file
}

func TestGoStillMakesItsVectors(t *testing.T) {
	const name = "actions-go.json"
	made := makeVectors(t, hashOf("go alice"), hashOf("go bob"))
	if *update {
		text := must.Get(json.Marshal(made, jsontext.WithIndent("  "), jsontext.EscapeForJS(true)))(t)
		must.Do(t, os.WriteFile(filepath.Join(testdata, name), append(text, '\n'), 0o644))
	}
	if saved := load[vectorFile](t, name); !reflect.DeepEqual(made, saved) {
		t.Errorf("signed bytes have changed, which would disown every existing log:\ngot  %v\nwant %v", made, saved)
	}
}
