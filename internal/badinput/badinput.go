// Package badinput is for tests that give a parser damaged or oversized input.
package badinput

import (
	"encoding/binary"
	"runtime"
	"slices"
	"testing"
)

// Within fails the test if work allocates more than limit bytes. The count is the whole
// process's, so the test must not be parallel.
func Within(t *testing.T, name string, limit uint64, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	allocated := after.TotalAlloc - before.TotalAlloc
	if t.Logf("%s: %d KiB allocated, of %d", name, allocated>>10, limit>>10); allocated > limit {
		t.Errorf("%s: over its cap on memory", name)
	}
}

// An Edit returns a changed copy of a document, or in some runs a true one.
type Edit func(genuine []byte) []byte

// Edits fuzzes changes to several kinds of document, where other targets fuzz the documents.
// Each fuzzing process makes its own keys, nonces and times, so another's document would fail
// at its first signature, and nothing behind that would run.
func Edits(f *testing.F, kinds int, check func(t *testing.T, kind int, edit Edit)) {
	for kind := range uint8(kinds) {
		f.Add(kind, []byte{}, []byte{})
		for i, change := range []string{"\x010", "\x00 ", "\x01", "\x01A", "\x00\n", "\xff"} {
			f.Add(kind, append([]byte{byte(20 + 43*i), 0}, change...), []byte{})
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, first, second []byte) {
		check(t, int(kind)%kinds, func(genuine []byte) []byte { return splice(splice(genuine, first), second) })
	})
}

// splice reads a change as two bytes for how far into the document it lies, one for the
// length to cut there (255 is all the rest), and what to put in.
func splice(document, change []byte) []byte {
	if len(change) < 3 {
		return slices.Clone(document)
	}
	start, end := int(binary.BigEndian.Uint16(change))*(len(document)+1)>>16, len(document)
	if change[2] < 255 {
		end = min(start+int(change[2]), end)
	}
	return slices.Concat(document[:start], change[3:], document[end:])
}
