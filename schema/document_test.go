package schema_test

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestWhatIsNotIJSONIsMalformed(t *testing.T) {
	good := string(action(schema.Assert))
	for name, tt := range map[string]struct {
		raw         []byte
		field, says string
	}{
		"nothing":              {nil, "", "no JSON here; send an action"},
		"blanks":               {[]byte(" \r\n"), "", "no JSON here; send an action"},
		"cut short":            {[]byte(good[:len(good)-1]), "", "ends in the middle"},
		"two actions":          {[]byte(good + "\n" + good), "", "send several as a batch"},
		"text after":           {[]byte(good + "x"), "", "more text follows"},
		"a repeated member":    {withText(`"timestamp":"x"`), "/timestamp", "appears twice; keep one"},
		"repeated, by escape":  {withText(`"metadata":{"a":1,"\u0061":1}`), "/metadata/a", "appears twice; keep one"},
		"half an emoji":        {withText(`"note":"cut \ud83d"`), "/note", "often a cut emoji, must be removed"},
		"the other half":       {withText(`"note":"\ude00 cut"`), "/note", "often a cut emoji, must be removed"},
		"Latin-1":              {withText("\"note\":\"caf\xe9\""), "/note", "save the text as UTF-8"},
		"a surrogate in UTF-8": {withText("\"note\":\"\xed\xa0\xbd\""), "/note", "save the text as UTF-8"},
		"UTF-16":               {[]byte("\xff\xfe{\x00}\x00"), "", "save the text as UTF-8"},
		"UTF-16 with no BOM":   {[]byte("{\x00}\x00"), "", "save the text as UTF-8"},
		"a byte-order mark":    {[]byte("\ufeff" + good), "", "remove the byte-order mark"},
		"a raw line break":     {withText("\"note\":\"a\nb\""), "/note", `'\n' in string`},
		"NaN":                  {withText(`"note":NaN`), "/note", "JSON has no NaN"},
		"a leading zero":       {withText(`"note":01`), "", "'1'"},
		"a trailing comma":     {withText(`"note":[1,]`), "/note", "trailing commas"},
		"single quotes":        {withText(`'note':1`), "", "single quotes"},
		"a name that is none":  {withText(`1:1`), "", "must be a string"},
	} {
		wantRefusal(t, name, parseError(tt.raw), problem.MalformedJSON, tt.field, tt.says)
	}
}

func TestEveryPrefixOfAnActionIsMalformed(t *testing.T) {
	raw := fullAction(schema.Commit)
	for length := range raw {
		if err := parseError(raw[:length]); err == nil || !strings.HasPrefix(err.Error(), "malformed_json") {
			t.Errorf("%s: got %v", raw[:length], err)
		}
	}
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestLimitsAreExact(t *testing.T) {
	// The size is that of the canonical form, however the request spells it.
	sized := func(spelled string, canonical int) func(int) []byte {
		return func(size int) []byte {
			room := size - len(withText(`"x":["",0]`))
			return withText(`"x":["` + strings.Repeat("a", room%canonical) + strings.Repeat(spelled, room/canonical) + `",0]`)
		}
	}
	for name, tt := range map[string]struct {
		limit       int
		at          func(n int) []byte
		field, says string
	}{
		"bytes":             {48_000, sized("a", 1), "", "over 48000 bytes in canonical form; put long text in its content"},
		"bytes that shrink": {48_000, sized(`\u00e9`, 2), "", "over 48000 bytes"},
		"escapes that stay": {48_000, sized(`\u0001`, 6), "", "over 48000 bytes"},
		"numbers that grow": {48_000, sized(`",1e15,"`, 20), "", "over 48000 bytes"},
		"white space":       {48_000, func(n int) []byte { return append(sized("a", 1)(n), strings.Repeat(" ", 100_000)...) }, "", "over 48000 bytes"},
		"arrays":            {32, func(n int) []byte { return withText(`"x":` + nested(n-1)) }, "/x" + strings.Repeat("/0", 31), "more than 32 levels deep; flatten it"},
		"objects": {
			32, func(n int) []byte { return withText(strings.Repeat(`"x":{`, n-1) + strings.Repeat("}", n-1)) },
			strings.Repeat("/x", 32), "more than 32 levels deep",
		},
		"dependencies": {
			256, func(n int) []byte { return action(schema.Assert, members{"dependencies": ids(n)}) },
			"/dependencies", "257 dependencies are over the limit of 256; gather some",
		},
	} {
		if s, err := schema.Parse(tt.at(tt.limit)); err != nil || tt.limit == 48_000 && len(s.Bytes()) != tt.limit {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		wantRefusal(t, name, parseError(tt.at(tt.limit+1)), problem.TooLarge, tt.field, tt.says)
	}
}

func TestSizeComesBeforeSyntaxAndSyntaxBeforeSchema(t *testing.T) {
	faults := []struct {
		code  problem.Code
		texts []string
	}{
		{problem.TooLarge, []string{`"long":"` + strings.Repeat("a", 48_000) + `"`, `"deep":` + nested(32), `"dependencies":` + string(encode(ids(257)))}},
		{problem.MalformedJSON, []string{`"twice":1,"twice":1`, `"half":"\ud83d"`, "\"latin\":\"\xe9\""}},
		{problem.InvalidAction, []string{`"salted":false`, `"large":1e18`, `"Poc":1`}},
	}
	for i, first := range faults {
		for _, later := range faults[i+1:] {
			for _, a := range first.texts {
				for _, b := range later.texts {
					for _, text := range []string{a + "," + b, b + "," + a} {
						if err := parseError(withText(text)); err == nil || !strings.HasPrefix(err.Error(), string(first.code)) {
							t.Errorf("%.30q with %.30q: got %v, want %s", a, b, err, first.code)
						}
					}
				}
			}
		}
	}
}

// Counting allocations shows that the work stops at the limit, with no clock.
func TestHugeInputIsRefusedWithLittleWork(t *testing.T) {
	filled := func(start, unit, end string) []byte {
		return slices.Concat([]byte(start), bytes.Repeat([]byte(unit), (schema.MaxRequestSize-len(start+end))/len(unit)), []byte(end))
	}
	for name, raw := range map[string][]byte{
		"100,000 arrays":  withText(`"x":` + nested(100_000)),
		"100,000 objects": withText(strings.Repeat(`"x":{`, 100_000) + strings.Repeat("}", 100_000)),
		"open brackets":   filled("", "[", ""),
		"one string":      filled(`{"x":"`, "a", `"}`),
		"empty objects":   filled(`{"x":[`, "{},", "{}]}"),
		"one member":      filled(`{`, `"x":1,`, `"x":1}`),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := parseError(raw)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.HasPrefix(err.Error(), "too_large") || len(err.Error()) > 200 {
			t.Errorf("%s: got %.300v", name, err)
		}
		if count := after.Mallocs - before.Mallocs; count > 4*schema.MaxActionSize {
			t.Errorf("%s: %d allocations", name, count)
		}
	}
}

func TestParseKeepsNothingOfItsInput(t *testing.T) {
	canonical := fullAction(schema.Commit, members{"signature": strings.ToUpper(hash + hash)})
	for _, raw := range [][]byte{slices.Clone(canonical), append(slices.Clone(canonical), '\n')} {
		s := must.Get(schema.Parse(raw))(t)
		if !bytes.HasPrefix(raw, canonical) {
			t.Errorf("the input was changed to %s", raw)
		}
		clear(raw)
		must.Get(schema.Parse(fullAction(schema.Reason)))(t) // reuses the decoder
		if !bytes.Equal(s.Bytes(), fullAction(schema.Commit)) || s.BeneficiaryID != bob.DID() {
			t.Errorf("the action became %q", s.Bytes())
		}
	}
}
