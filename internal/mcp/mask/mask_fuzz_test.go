package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/mcp/mask"
	"github.com/pocc-ledger/pocc/internal/must"
)

func FuzzAKeyAmongAnyText(f *testing.F) {
	const secret = "NotARealKey0NotARealKey"
	for _, piece := range append(nearMisses, `["\"`, `token="\`) {
		f.Add(piece, piece)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, line := range []string{"pocc_" + secret, "Bearer " + secret} {
			text := before + "\n\"" + line + "\"\n" + after
			if got := mask.Text(text); strings.Contains(got, secret) && !strings.Contains(before+after, secret) {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}

// hides reports whether masked is plain, but for what is marked as masked, and has no password.
func hides(masked, plain any) bool {
	switch m := masked.(type) {
	case string:
		return m == plain || strings.Contains(m, mask.Masked)
	case []any:
		p, ok := plain.([]any)
		for i := range m {
			ok = ok && len(m) == len(p) && hides(m[i], p[i])
		}
		return ok && len(m) == len(p)
	case map[string]any:
		p, ok := plain.(map[string]any)
		for name, value := range m {
			ok = ok && (strings.Contains(name, mask.Masked) || hides(value, p[name]) && (!strings.HasSuffix(name, "password") || value == mask.Masked))
		}
		return ok
	}
	return masked == plain
}

func FuzzJSON(f *testing.F) {
	for _, value := range []any{
		map[string]any{"db_password": []int{1}, "n": 1.5, "list": []any{nil, "TOKEN=t", "é"}},
		[]string{`{"a":"x\nsecret=s"}`, "token", "kept"},
	} {
		f.Add(must.Get(json.Marshal(value))(f))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		out, err := mask.JSON(value)
		var plain, masked any
		if json.Unmarshal(value, &plain) != nil {
			return
		}
		if err != nil || json.Unmarshal(out, &masked) != nil || !hides(masked, plain) {
			t.Fatalf("%q became %q: %v", value, out, err)
		}
	})
}
