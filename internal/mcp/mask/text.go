package mask

import "strings"

// minKey is the fewest characters that count as a key after a prefix.
const minKey = 16

// maxLayers bounds JSON that is quoted within JSON, since each layer doubles its escapes. What lies
// deeper is masked whole.
const maxLayers = 8

var keyPrefixes = []string{"sk-", "pocc_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "AKIA"}

// Text returns text without the credentials in it.
//
// It is a scanner because package regexp is slow on long text, and a tool's caller
// would wait for it. It is linear: a rule either masks what it has read, or gives up at a
// character that the rule's next start must lie beyond.
func Text(text string) string { return within(text, 0) }

// within is [Text] for a string that lies in some layers of JSON.
func within(text string, layers int) string {
	if layers > maxLayers {
		return Masked
	}
	text = escaped(text, layers)
	var masked strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if from, to := secretAt(text, i); to > from {
			masked.WriteString(text[copied:from])
			masked.WriteString(Masked)
			copied, i = to, to-1
		}
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// secretAt returns the span of the credential that s[i] begins or announces, or an empty one.
func secretAt(s string, i int) (from, to int) {
	switch c := s[i]; {
	case c == '=':
		return assigned(s, i)
	case c == ':' && strings.HasPrefix(s[i:], "://"):
		return urlPassword(s, i+len("://"))
	case c == ':':
		return quotedMember(s, i)
	case c == '-':
		return i, privateKeyEnd(s, i)
	case !isWord(c) || i > 0 && isWord(s[i-1]):
		return 0, 0
	case c == 'b' || c == 'B':
		return bearer(s, i)
	case c == 'e':
		return i, jwtEnd(s, i)
	}
	return i, prefixedKeyEnd(s, i)
}

// assigned finds the value in NAME=value.
func assigned(s string, equals int) (from, to int) {
	if from = equals + 1; from == len(s) || equals == 0 || !isKey(s[equals-1]) || !secretName(s[:equals]) {
		return 0, 0
	}
	if isQuote(s[from]) {
		return quoted(s, from)
	}
	return from, skip(s, from, func(c byte) bool { return c > ' ' && c != '&' && !isQuote(c) })
}

// quotedMember finds the value in "NAME": "value".
func quotedMember(s string, colon int) (from, to int) {
	name, open := strings.TrimRight(s[:colon], " \t"), skip(s, colon+1, isSpace)
	if name == "" || open == len(s) || !isQuote(name[len(name)-1]) || !isQuote(s[open]) || !secretName(name[:len(name)-1]) {
		return 0, 0
	}
	return quoted(s, open)
}

// quoted finds what follows a quote, up to its partner or, in text that was cut, the line's end.
func quoted(s string, open int) (from, to int) {
	for to = open + 1; to < len(s) && s[to] != s[open] && s[to] != '\n'; to++ {
		if s[to] == '\\' {
			to++
		}
	}
	return open + 1, min(to, len(s))
}

func urlPassword(s string, start int) (from, to int) {
	authority := s[start:skip(s, start, func(c byte) bool { return c > ' ' && c != '/' && c != '?' && c != '#' && c != '"' })]
	colon := strings.IndexByte(authority, ':')
	if colon < 0 {
		return 0, 0
	}
	return start + colon + 1, start + strings.LastIndexByte(authority, '@')
}

// privateKeyEnd takes a PEM key that was cut short to run to the end of the text.
func privateKeyEnd(s string, i int) int {
	const begin, end, dashes = "-----BEGIN ", "-----END ", "-----"
	rest, ok := strings.CutPrefix(s[i:], begin)
	if !ok {
		return 0
	}
	if label, _, ok := strings.Cut(rest, dashes); !ok || strings.Contains(label, "\n") || !strings.Contains(label, "PRIVATE KEY") {
		return 0
	}
	_, rest, _ = strings.Cut(rest, end)
	_, rest, _ = strings.Cut(rest, dashes)
	return len(s) - len(rest)
}

func bearer(s string, i int) (from, to int) {
	after := i + len("bearer")
	if after >= len(s) || !isSpace(s[after]) || !strings.EqualFold(s[i:after], "bearer") {
		return 0, 0
	}
	from = skip(s, after, isSpace)
	if to = skip(s, from, func(c byte) bool { return isKey(c) || strings.IndexByte(".~+/=", c) >= 0 }); to-from < minKey {
		return 0, 0
	}
	return from, to
}

func jwtEnd(s string, i int) int {
	if !strings.HasPrefix(s[i:], "eyJ") || i > 0 && isKey(s[i-1]) {
		return 0
	}
	for range 2 {
		dot := skip(s, i, isKey)
		if dot == i || dot == len(s) || s[dot] != '.' {
			return 0
		}
		i = dot + 1
	}
	return skip(s, i, isKey)
}

func prefixedKeyEnd(s string, i int) int {
	from := 0
	if rest := s[i:]; len(rest) > len("xox?-") && rest[:3] == "xox" && rest[4] == '-' {
		from = i + len("xox?-")
	}
	for _, prefix := range keyPrefixes {
		if s[i] == prefix[0] && strings.HasPrefix(s[i:], prefix) {
			from = i + len(prefix)
		}
	}
	if from == 0 {
		return 0
	}
	if to := skip(s, from, isKey); to-from >= minKey {
		return to
	}
	return 0
}

func skip(s string, i int, while func(byte) bool) int {
	for i < len(s) && while(s[i]) {
		i++
	}
	return i
}

func isWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

func isKey(c byte) bool   { return isWord(c) || c == '-' }
func isQuote(c byte) bool { return c == '"' || c == '\'' }
func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
