package textfile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Escape spells out whatever in a line could move a terminal's cursor, start another
// line or reorder the text. It uses JSON's \u form, so a line of JSON keeps its meaning.
func Escape(line string) string {
	var safe strings.Builder
	safe.Grow(len(line))
	for _, r := range line {
		if r >= ' ' && r <= '~' || !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}
