package schema

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/problem"
)

func FuzzDocument(f *testing.F) {
	for _, value := range []any{nil, "é\n😀", []any{true, 1.5, -1e21, []any{}}, map[string]any{"a": map[string]any{"😀": "", "\uff61": false}, "b": nil}} {
		f.Add(must(json.Marshal(value, json.Deterministic(true))))
		f.Add(must(json.Marshal(value, json.Deterministic(true), jsontext.Multiline(true))))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		doc, refusal := canonicalDocument(raw)
		if refusal != nil && refusal.Code == problem.TooLarge {
			return
		}
		want := jsontext.Value(raw).Clone()
		if err := want.Canonicalize(); (err == nil) != (refusal == nil) || err == nil && !bytes.Equal(doc.text, want) {
			t.Fatalf("got %q and %v; the canonicalizer gives %q and %v", doc.text, refusal, want, err)
		}
		var value any
		if refusal == nil && (json.Unmarshal(want, &value) != nil || !reflect.DeepEqual(doc.value, value)) {
			t.Fatalf("%s reads as %#v, want %#v", want, doc.value, value)
		}
	})
}

func FuzzPattern(f *testing.F) {
	patterns := map[*regexp.Regexp]jsonschema.Regexp{}
	for _, expr := range embeddedPatterns() {
		patterns[regexp.MustCompile(expr)] = must(compilePattern(expr))
	}
	for _, text := range []string{"planner", HashOf(nil), HashOf(nil)[:16], HashOf(nil)[:32], blankSignature, strings.Repeat("a", MaxIDSize), "did:key:z6Mk" + strings.Repeat("a", 44)} {
		f.Add(text)
		f.Add(text + "a")
	}
	f.Fuzz(func(t *testing.T, text string) {
		for plain, ours := range patterns {
			if want := plain.MatchString(text); ours.MatchString(text) != want {
				t.Fatalf("%s on %q: regexp says %t", plain, text, want)
			}
		}
	})
}
