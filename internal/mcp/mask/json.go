// Package mask takes credentials out of what a tool was given and what it answered.
//
// It knows credentials by their names and their shapes, so it is a net and not a
// guarantee. testdata/masking.json holds it and the SDKs to one rule.
package mask

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Masked stands in the place of a credential.
const Masked = "[masked]"

// JSON returns a value without its credentials, in compact form. Numbers keep their
// digits, and members their order, even if they are repeated. What is not Unicode
// becomes U+FFFD.
func JSON(value []byte) ([]byte, error) {
	lenient := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	masked := bytes.NewBuffer(make([]byte, 0, len(value)+1))
	in, out := jsontext.NewDecoder(bytes.NewBuffer(value), lenient...), jsontext.NewEncoder(masked, lenient...)
	for {
		switch err := copyToken(out, in); {
		case errors.Is(err, io.EOF):
			return bytes.TrimSuffix(masked.Bytes(), []byte("\n")), nil
		case err != nil:
			return nil, err
		}
	}
}

func copyToken(out *jsontext.Encoder, in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '"' {
		return out.WriteToken(token)
	}
	text := token.String()
	kind, read := in.StackIndex(in.StackDepth())
	isName := kind == '{' && read%2 == 1
	if err := out.WriteToken(jsontext.String(Text(text))); err != nil || !isName || !secretName(text) {
		return err
	}
	if err := in.SkipValue(); err != nil {
		return err
	}
	return out.WriteToken(jsontext.String(Masked))
}

var secretEndings = []string{
	"password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "secretkey", "accesskey",
	"authorization", "cookie", "credential", "credentials",
}

// secretName reports whether text ends in the name of a credential.
func secretName(text string) bool {
	var end [len("authorization")]byte
	at := len(end)
	for i := len(text) - 1; i >= 0 && at > 0; i-- {
		if c := text[i]; c != '-' && c != '_' && c != ' ' {
			if at--; 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			end[at] = c
		}
	}
	for _, ending := range secretEndings {
		if string(end[len(end)-len(ending):]) == ending {
			return true
		}
	}
	return false
}

// escaped masks inside the strings of JSON that is given as text, where escapes hide
// where a credential begins.
func escaped(s string, layers int) string {
	if first := skip(s, 0, isSpace); !strings.Contains(s, `\`) || s[first] != '{' && s[first] != '[' {
		return s
	}
	var masked []byte
	copied := 0
	for open := 0; open < len(s); open++ {
		if s[open] != '"' {
			continue
		}
		_, end := quoted(s, open)
		if end < len(s) && strings.Contains(s[open:end], `\`) {
			text, _ := jsontext.AppendUnquote(nil, []byte(s[open:end+1]))
			if hidden := within(string(text), layers+1); hidden != string(text) && jsontext.Value(s[open:end+1]).IsValid(jsontext.AllowInvalidUTF8(true)) {
				masked, _ = jsontext.AppendQuote(append(masked, s[copied:open]...), hidden)
				copied = end + 1
			}
		}
		open = end
	}
	return string(masked) + s[copied:]
}
