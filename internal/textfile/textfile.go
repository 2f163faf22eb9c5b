// Package textfile reads text as editors and shells save it, and makes text safe to show.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// NewReader returns r's text as UTF-8, without its byte-order mark.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Lines returns the lines of a file, each without the blanks or CR around it.
// Blank lines are kept, so that line n is at index n-1.
func Lines(file []byte) []string {
	text, _, _ := transform.Bytes(decoder(), file) // the decoder replaces what it cannot read, and never fails
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = strings.Trim(line, " \t\r")
	}
	return lines
}

// Trim returns the text of a file with LF line ends and no blanks around it or
// its lines.
func Trim(file []byte) string { return strings.TrimSpace(strings.Join(Lines(file), "\n")) }

// Load reads the file at path, which may hold at most limit bytes, and parses
// it. Every error names the file.
func Load[T any](path string, limit int64, parse func([]byte) (T, error)) (T, error) {
	var none T
	f, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer f.Close()
	file, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return none, err
	}
	if int64(len(file)) > limit {
		return none, fmt.Errorf("%s: over the limit of %d KiB for this kind of file", path, limit>>10)
	}
	parsed, err := parse(file)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}
