package jcs_test

import (
	"testing"

	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

func TestWithoutIsCanonicalAndKeepsWhatItDoesNotKnow(t *testing.T) {
	for object, want := range map[string]string{
		`{ "z": 5.0, "sig": "x", "a": {"sig": 1e2, "b": "\u00e9"} }`: `{"a":{"b":"é","sig":100},"z":5}`,
		`{"Sig": null}`:          `{"Sig":null}`,
		`{"sig": 1, "sig": 2}`:   "",
		`{"a": {"b":1, "b": 2}}`: "",
		`{"a": "\ud800"}`:        "",
		`{} {}`:                  "",
		`["sig"]`:                "",
	} {
		if got, err := jcs.Without([]byte(object), "sig"); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %s, %v; want %s", object, got, err, want)
		}
	}
}
