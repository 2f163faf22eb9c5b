package clock_test

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"io"
	"math/big"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

var (
	data   = []byte("a checkpoint\n")
	digest = sha256.Sum256(data)
)

func stamp(t *testing.T, url string, roots *x509.CertPool) ([]byte, time.Time, error) {
	return must.Get(clock.NewAuthority(url, roots))(t).Stamp(t.Context(), digest)
}

func TestOpenSSLAcceptsWhatIsStored(t *testing.T) {
	a, dir := clocktest.NewAuthority(t), t.TempDir()
	response, notAfter, err := stamp(t, a.URL, a.Roots)
	must.Do(t, err)
	stated := must.Get(timestamp.ParseResponse(response))(t).Time
	if again := must.Get(clock.VerifyTimestamp(response, digest, a.Roots))(t); !again.Equal(notAfter) || notAfter.Sub(stated) != time.Second {
		t.Errorf("got %s and %s, want %s and the accuracy", notAfter, again, stated)
	}
	must.Do(t, os.WriteFile(filepath.Join(dir, "data"), data, 0o600))
	must.Do(t, os.WriteFile(filepath.Join(dir, "tsr"), response, 0o600))
	for file, holds := range map[string]bool{"data": true, "tsr": false} {
		verify := exec.CommandContext(t.Context(), clocktest.OpenSSL(t), "ts", "-verify", "-data", file, "-in", "tsr", "-CAfile", a.RootFile)
		verify.Dir = dir
		if output, err := verify.CombinedOutput(); (err == nil) != holds {
			t.Errorf("openssl, for the file %s: %v\n%s", file, err, output)
		}
	}
}

func TestAuthorityThatFails(t *testing.T) {
	a, down := clocktest.NewAuthority(t), clocktest.NewAuthority(t)
	down.Down.Store(true)
	answering := func(change func(*timestamp.Request)) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			request, err := timestamp.ParseRequest(body)
			if err != nil {
				t.Error(err)
				return
			}
			change(request)
			body, _ = request.Marshal()
			_, _ = w.Write(a.Reply(t, body))
		})
	}
	for name, c := range map[string]struct{ url, want string }{
		"down":           {down.URL, "503"},
		"redirecting":    {redirect(t, a.URL), "307"},
		"other digest":   {answering(func(r *timestamp.Request) { r.HashedMessage[0]++ }), "for other data"},
		"other nonce":    {answering(func(r *timestamp.Request) { r.Nonce = big.NewInt(7) }), "another request"},
		"no nonce":       {answering(func(r *timestamp.Request) { r.Nonce = nil }), "another request"},
		"no certificate": {answering(func(r *timestamp.Request) { r.Certificates = false }), "one signer's certificate"},
		"refusing":       {answering(func(r *timestamp.Request) { r.TSAPolicyOID = asn1.ObjectIdentifier{1, 2, 9} }), "not a granted"},
	} {
		t.Run(name, func(t *testing.T) {
			response, at, err := stamp(t, c.url, a.Roots)
			if wantError(t, err, c.want); response != nil || !at.IsZero() {
				t.Errorf("got the time %s all the same", at)
			}
		})
	}
	if _, _, err := stamp(t, a.URL, down.Roots); !errors.Is(err, clock.ErrUntrusted) {
		t.Errorf("under another root: %v", err)
	}
	if calls := a.Calls.Load(); calls != 1 {
		t.Errorf("the authority was asked %d times, so the redirect was followed", calls)
	}
}

// OpenSSL would refuse to sign these.
func TestTimestampCertificate(t *testing.T) {
	stamping, serving := asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 8}, asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}
	verify := func(at time.Time, critical bool, usage ...asn1.ObjectIdentifier) error {
		s := clocktest.NewSigner(t, x509.Certificate{ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: critical, Value: must.Get(asn1.Marshal(usage))(t)}}})
		token := timestamp.Timestamp{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Time: at, Policy: asn1.ObjectIdentifier{1, 2, 3}, AddTSACertificate: true}
		response := must.Get(token.CreateResponseWithOpts(s.Certificate, s.Key, crypto.SHA256))(t)
		modified := bytes.Replace(response, []byte{0x30, 3, 2, 1, 0}, []byte{0x30, 3, 2, 1, 1}, 1) // the status
		notAfter, err := clock.VerifyTimestamp(modified, digest, s.Roots)
		if bytes.Equal(modified, response) || err == nil && notAfter.Before(at) {
			t.Errorf("a stamp of %s, which keeps only whole seconds, gave %s", at, notAfter)
		}
		return err
	}
	now := time.Now()
	must.Do(t, verify(now, true, stamping))
	for _, err := range []error{verify(now, false, stamping), verify(now, true, serving), verify(now, true, stamping, serving)} {
		wantError(t, err, "for timestamping")
	}
	if err := verify(now.AddDate(-2, 0, 0), true, stamping); !errors.Is(err, clock.ErrUntrusted) {
		t.Errorf("dated before its certificate: %v", err)
	}
}

func TestDamagedTimestamp(t *testing.T) {
	a := clocktest.NewAuthority(t)
	response, want, err := stamp(t, a.URL, a.Roots)
	must.Do(t, err)
	for i := range response {
		if _, err := clock.VerifyTimestamp(response[:i], digest, a.Roots); err == nil {
			t.Errorf("its first %d bytes pass", i)
		}
		// Some bytes of the wrapping are not signed, but none may move the time.
		flipped := slices.Clone(response)
		flipped[i] ^= 1 << (i % 8)
		if got, err := clock.VerifyTimestamp(flipped, digest, a.Roots); err == nil && !got.Equal(want) {
			t.Errorf("with byte %d changed, it shows %s", i, got)
		}
	}
	_, err = clock.VerifyTimestamp(make([]byte, 20_000), digest, a.Roots)
	wantError(t, err, "is over")
	// Granted, with a token that ends in the middle of a tag, which makes the library panic.
	_, err = clock.VerifyTimestamp([]byte{0x30, 9, 0x30, 3, 2, 1, 0, 0x30, 2, 0x1f, 0x80}, digest, a.Roots)
	wantError(t, err, "is damaged")
}
