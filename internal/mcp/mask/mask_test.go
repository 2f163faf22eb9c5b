package mask_test

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/mcp/mask"
	"github.com/pocc-ledger/pocc/internal/must"
)

func TestTheSharedVectors(t *testing.T) {
	var file struct {
		Cases []map[string]jsontext.Value `json:"cases"`
	}
	must.Do(t, json.Unmarshal(must.Get(os.ReadFile("../../../testdata/masking.json"))(t), &file))
	if len(file.Cases) == 0 {
		t.Fatal("there are no cases")
	}
	for _, c := range file.Cases {
		want, changes := c["out"]
		if !changes {
			want = c["in"].Clone()
		}
		must.Do(t, want.Format())
		if got := must.Get(mask.JSON(c["in"]))(t); string(got) != string(want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestJSONKeepsWhatItDoesNotMask(t *testing.T) {
	for in, want := range map[string]string{
		`{"n": 9007199254740993, "n": 1.0e400}`: `{"n":9007199254740993,"n":1.0e400}`,
		`["half \ud83d", "token", "kept"]`:      "[\"half \ufffd\",\"token\",\"kept\"]",
		`{"kind": "token", "next": 1}`:          `{"kind":"token","next":1}`,
		`{"p\u0061ssword": {"a": [1]}}`:         `{"password":"[masked]"}`,
		`{"sk-example0000000000000000": 1}`:     `{"[masked]":1}`,
	} {
		if got := must.Get(mask.JSON([]byte(in)))(t); string(got) != want {
			t.Errorf("%s gives %s, want %s", in, got, want)
		}
	}
	if got, err := mask.JSON([]byte(`{"password": `)); err == nil {
		t.Errorf("cut JSON gives %s", got)
	}
}

func TestTextThatIsQuotedOrCut(t *testing.T) {
	for in, want := range map[string]string{
		`TOKEN="a b" x`:                           `TOKEN="[masked]" x`,
		`{'secret': 'a\'b', 'c': 'd'}`:            `{'secret': '[masked]', 'c': 'd'}`,
		`"password": "cut\`:                       `"password": "[masked]`,
		"-----BEGIN EC PRIVATE KEY-----\nAAAA":    "[masked]",
		"-----BEGIN PUBLIC KEY-----\nAAAA":        "-----BEGIN PUBLIC KEY-----\nAAAA",
		"redis://:p@ss@host and ssh://git@host:2": "redis://:[masked]@host and ssh://git@host:2",
		"= token= Bearer":                         "= token= Bearer",
	} {
		if got := mask.Text(in); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
}

var nearMisses = []string{"eyJ-", "eyJa.", "a://b:", "-----BEGIN ", "-", "_=", " :", `"token":`, "Bearer ", "sk- ", "=", `" `}

// A rule that took quadratic time would keep this test from ending.
func TestLongRunsOfNearMisses(*testing.T) {
	for _, piece := range nearMisses {
		mask.Text(strings.Repeat(piece, 1<<20/len(piece)))
	}
}

func FuzzText(f *testing.F) {
	for _, piece := range nearMisses {
		f.Add(piece + piece)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := mask.Text(text); got != text && !strings.Contains(got, mask.Masked) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for _, piece := range append(nearMisses, "The build is green: see it. ") {
		text := strings.Repeat(piece, 8<<20/len(piece))
		b.Run(piece, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mask.Text(text)
			}
		})
	}
}
