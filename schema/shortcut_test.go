package schema

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestTheShortcutsAgreeWithTheValidator(t *testing.T) {
	hash, random, c := strings.Repeat("a", 64), rand.New(rand.NewPCG(3, 4)), schemas()
	values := []any{
		nil, true, false, 1.0, "", ".", "..", "*", "id", "ASSERT", hash, hash[:32], hash[:16], "2027-01-02T07:04:18Z", "2027-02-30T07:04:18Z",
		[]any{}, []any{"id"}, []any{"."}, []any{1.0}, []any{"a", "b"}, []any{"a", "a"},
		map[string]any{}, map[string]any{"id": hash}, map[string]any{"id": "x"}, map[string]any{"kind": "tool", "name": "x"},
		map[string]any{"kind": "god", "name": "x"}, map[string]any{"kind": "tool"}, map[string]any{"type": "run.close", "outcome": "failed"},
	}
	names := append(slices.Sorted(maps.Keys(c.actionMembers)), "other")
	for _, kind := range Types {
		schema, sound := c.byType[kind], map[string]any{"action_type": string(kind), "signature": hash + hash}
		for _, name := range schema.Required {
			if i := slices.IndexFunc(values, func(v any) bool { return schema.Properties[name].Validate(v) == nil }); sound[name] == nil {
				sound[name] = values[i]
			}
		}
		passed := 0
		for range 3000 {
			action := maps.Clone(sound)
			switch name := names[random.IntN(len(names))]; random.IntN(8) {
			case 0:
				delete(action, name)
			case 1:
				action[name] = nearMiss(random)
			default:
				action[name] = values[random.IntN(len(values))]
			}
			want := schema.Validate(action) == nil
			if c.shortcuts[kind](action) != want {
				t.Fatalf("%v: the validator says %t", action, want)
			}
			if want {
				passed++
			}
		}
		if passed < 100 {
			t.Errorf("only %d of the %s actions were valid", passed, kind)
		}
	}
}

func TestWhatIsTakenForCanonicalIsSo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() string {
		return pick(`"a"`, `"b"`, `"c"`, `"ab"`, `""`, `"é"`, `"\u0061"`, `"\n"`, `"😀"`, `"\/"`, "\"\uff61\"")
	}
	var value func(depth int) string
	value = func(depth int) string {
		var parts []string
		switch kind := random.IntN(4); {
		case depth == 0 || kind == 0:
			return pick(text(), text(), "true", "false", "null", "1", "1.0", "-0", " 1", "true ")
		case kind == 1:
			for range random.IntN(3) {
				parts = append(parts, value(depth-1))
			}
			return "[" + strings.Join(parts, pick(",", ",", ", ")) + pick("]", "]", "]", " ]")
		}
		for range random.IntN(3) {
			parts = append(parts, text()+":"+value(depth-1))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	taken := 0
	for range 20_000 {
		raw := []byte(value(3))
		if doc, refusal := decode(raw); refusal == nil && doc.canonical {
			canonical := jsontext.Value(raw).Clone()
			if taken++; canonical.Canonicalize() != nil || !bytes.Equal(canonical, raw) {
				t.Fatalf("%s is not %s", raw, canonical)
			}
		}
	}
	if taken < 1000 {
		t.Errorf("only %d were taken for canonical", taken)
	}
}
