// Package textfiletest saves a text in the ways that editors and shells do, for
// the tests of whatever reads one.
package textfiletest

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Forms returns, by name, files that must all read as text does. The text has
// LF line ends, the last included.
func Forms(text string) map[string][]byte {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"as written":         []byte(text),
		"CRLF":               []byte(crlf),
		"BOM":                []byte("\ufeff" + text),
		"BOM and CRLF":       []byte("\ufeff" + crlf),
		"UTF-16LE and CRLF":  inUTF16(binary.LittleEndian, crlf),
		"UTF-16BE":           inUTF16(binary.BigEndian, text),
		"no last newline":    []byte(strings.TrimSuffix(text, "\n")),
		"blank lines around": []byte("\n \n" + text + "\n\t\n"),
		"indented":           []byte("  " + strings.ReplaceAll(text, "\n", " \n\t")),
	}
}

func inUTF16(order binary.AppendByteOrder, text string) []byte {
	var file []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		file = order.AppendUint16(file, unit)
	}
	return file
}
