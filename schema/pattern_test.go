package schema

import (
	"io/fs"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func embeddedPatterns() []string {
	var exprs []string
	for _, name := range must(fs.Glob(Files, "*.json")) {
		for _, match := range regexp.MustCompile(`"pattern": (".*")`).FindAllSubmatch(must(fs.ReadFile(Files, name)), -1) {
			exprs = append(exprs, must(strconv.Unquote(string(match[1]))))
		}
	}
	return exprs
}

// nearMiss returns text that fits one of the patterns, or almost does.
func nearMiss(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	alphabet := pick("a", "123456789abcdef", "0123456789abcdefABCDEF", "az09._-", "!*,~")
	lengths := []int{1, 3, 16, 32, 44, 64, 128, 255, 256}
	text := make([]byte, lengths[random.IntN(len(lengths))]+random.IntN(3)-1)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	odd := pick("", "", "", string(rune(random.IntN(0x100))), string([]byte{byte(random.IntN(0x100))}), "\n", "😀")
	at := random.IntN(len(text) + 1)
	return pick("", "", "did:key:z6Mk", "did:key:z6MK", "x") + string(text[:at]) + odd + string(text[min(at+len(odd), len(text)):])
}

func TestTheShortCutAgreesWithRegexp(t *testing.T) {
	// These look like what the short cut handles, and mostly are not.
	others := []string{
		`^[a-f]{2,}$`, `^[a-f]{2,3}`, `[a-f]{2,3}$`, `^x[a-f]{0,3}$`, `^(?:x[a-f]{2,3})$`, `^(?i:X[A-F]{2,3})$`, `(?m)^[a-f]{2,3}$`,
		`^[^a]{2,3}$`, `^[a-f]{2,3}?$`, `^(?:[a-f]{2}|x[0-9a]{3}|y)$`, `^[a-f]{2}|[0-9]{3}$`, `^[a-f]{2}\b$`,
	}
	for _, expr := range append(embeddedPatterns(), others...) {
		ours, plain := must(compilePattern(expr)), regexp.MustCompile(expr)
		random, matches := rand.New(rand.NewPCG(1, 2)), 0
		for range 3000 {
			text := nearMiss(random)
			want := plain.MatchString(text)
			if ours.MatchString(text) != want {
				t.Fatalf("%s on %q: regexp says %t", expr, text, want)
			}
			if want {
				matches++
			}
		}
		if matches == 0 && len(ours.(*pattern).shapes) > 0 {
			t.Errorf("%s matched nothing, so its short cut was not tried", expr)
		}
	}
}

// The names, keys and serials in statements are too rare to need one.
func TestEveryCommonPatternButTimeHasAShortCut(t *testing.T) {
	var without []string
	for _, expr := range embeddedPatterns() {
		rare := strings.HasPrefix(expr, "^did:key:") || strings.HasPrefix(expr, "^[A-Z") || expr == "^[a-z0-9][a-z0-9._-]{0,127}$"
		if !rare && len(must(compilePattern(expr)).(*pattern).shapes) == 0 {
			without = append(without, expr)
		}
	}
	if len(without) != 1 || !strings.Contains(without[0], "2200") {
		t.Errorf("no short cut for %q", without)
	}
}
