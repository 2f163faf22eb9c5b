package clock_test

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func FuzzPulse(f *testing.F) {
	signer := clocktest.NewSigner(f, x509.Certificate{DNSNames: []string{"engine.beacon.nist.gov"}})
	genuine := [2][]byte{signer.Pulse(f, time.Now()), clocktest.PEM(signer.Certificate)}
	want := must.Get(clock.VerifyPulse(genuine[0], genuine[1], signer.Roots))(f)
	badinput.Edits(f, len(genuine), func(t *testing.T, kind int, edit badinput.Edit) {
		files := genuine
		files[kind] = edit(files[kind])
		// A pulse that comes with ErrUntrusted is used too.
		if got, err := clock.VerifyPulse(files[0], files[1], signer.Roots); got != want && (err == nil || got != clock.Pulse{}) {
			t.Fatalf("%q shows %+v, want %+v", files[kind], got, want)
		}
	})
}

func FuzzTimestamp(f *testing.F) {
	a := clocktest.NewAuthority(f)
	genuine := a.Reply(f, must.Get((&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Certificates: true}).Marshal())(f))
	want, other := must.Get(clock.VerifyTimestamp(genuine, digest, a.Roots))(f), [32]byte{1}
	badinput.Edits(f, 1, func(t *testing.T, _ int, edit badinput.Edit) {
		response := edit(genuine)
		if got, err := clock.VerifyTimestamp(response, digest, a.Roots); err == nil && !got.Equal(want) {
			t.Fatalf("%x shows %v, want %v", response, got, want)
		}
		if _, err := clock.VerifyTimestamp(bytes.Replace(response, digest[:], other[:], 1), other, a.Roots); err == nil {
			t.Fatalf("%x can be moved to other data", response)
		}
	})
}
