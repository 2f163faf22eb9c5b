package clock_test

import (
	"bytes"
	"encoding/asn1"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
)

func TestAMisshapenTimestampIsRefusedInLittleMemory(t *testing.T) {
	sequence := func(parts ...[]byte) []byte {
		return must.Get(asn1.Marshal(asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true, Bytes: slices.Concat(parts...)}))(t)
	}
	// Each of these says that it holds two bytes, which begin a value that runs to the end. A
	// reader that allows it takes twice as long for each one more.
	overlapping, deep := []byte{5, 0}, []byte{5, 0}
	for range 18 {
		overlapping = append([]byte{0x30, 2, 0x30, byte(len(overlapping))}, overlapping...)
	}
	for range 3000 {
		deep = sequence(deep)
	}
	for name, token := range map[string][]byte{"overlapping values": overlapping, "deep nesting": deep, "1 MiB": bytes.Repeat([]byte{5, 0}, 1<<19)} {
		response := sequence(sequence([]byte{2, 1, 0}), sequence(token))
		badinput.Within(t, name, 64<<10, func() {
			if _, err := clock.VerifyTimestamp(response, digest, nil); err == nil {
				t.Errorf("%s passes", name)
			}
		})
	}
}
