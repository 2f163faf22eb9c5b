package textfile

import (
	"strings"
	"unicode"
)

// Excerpt returns the start of a text on one line of at most width characters. It ends in … if it is cut.
func Excerpt(text string, width int) string {
	var start []rune
	for _, c := range strings.TrimSpace(text) {
		if !unicode.IsGraphic(c) || unicode.IsSpace(c) {
			c = ' '
		}
		if len(start) == width {
			start[width-1] = '…'
			break
		}
		if c != ' ' || len(start) > 0 && start[len(start)-1] != ' ' {
			start = append(start, c)
		}
	}
	return string(start)
}
