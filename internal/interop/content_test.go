package interop

import (
	"reflect"
	"testing"

	"github.com/pocc-ledger/pocc/schema"
)

func loadCases[T any](t *testing.T, name string) []T {
	t.Helper()
	file := load[struct {
		Cases []T `json:"cases"`
	}](t, name)
	if len(file.Cases) == 0 {
		t.Fatalf("%s lacks cases", name)
	}
	return file.Cases
}

func TestGoHashesAndSpellsContentAsNodeDoes(t *testing.T) {
	for _, c := range loadCases[struct {
		Name    string             `json:"name"`
		Content schema.ContentJSON `json:"content"`
		Hash    string             `json:"hash"`
	}](t, "content.json") {
		content, refusal := c.Content.Content()
		if refusal != nil || content.Hash() != c.Hash || !reflect.DeepEqual(content.JSON(), c.Content) {
			t.Errorf("%s with the salt %q: got %+v, %v", c.Name, c.Content.Salt, content, refusal)
		}
	}
}

func TestGoProvesPossessionAsNodeDoes(t *testing.T) {
	for _, c := range loadCases[map[string]string](t, "possession.json") {
		name, s := c["name"], schema.Statement{Key: c["key"], Possession: c["possession"]}
		if string(schema.PossessionMessage(origin, name, s.Key)) != c["message"] || schema.Possession(origin, name, keyOf(t, c["seed"])) != s.Possession {
			t.Errorf("%s: Go signs otherwise", name)
		}
		if !s.Possessed(origin, name) || s.Possessed(origin, "another") || s.Possessed("another", name) {
			t.Errorf("%s: the possession must hold for that name on that ledger alone", name)
		}
	}
}
