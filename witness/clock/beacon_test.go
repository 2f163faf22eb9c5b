package clock_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func redirect(t *testing.T, to string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, to+r.URL.Path, http.StatusTemporaryRedirect)
	})
}

func TestBeacon(t *testing.T) {
	b := clocktest.NewBeacon(t)
	left, cancel := context.WithCancel(t.Context())
	cancel() // others share the answer, so a caller that has left must not spoil it
	for _, roots := range []*x509.CertPool{b.Roots, nil} {
		got := must.Get(must.Get(clock.NewBeacon(b.URL+"/", roots))(t).Latest(left))(t)
		if stored := must.Get(clock.VerifyPulse(got.File, got.Certificate, b.Roots))(t); stored != got.Pulse || !got.Time.Equal(b.Time) {
			t.Errorf("got %+v, whose files show %+v", got.Pulse, stored)
		}
	}
	if _, err := must.Get(clock.NewBeacon(b.URL, x509.NewCertPool()))(t).Latest(t.Context()); !errors.Is(err, clock.ErrUntrusted) {
		t.Errorf("under another root: %v", err)
	}
}

func TestBeaconThatFails(t *testing.T) {
	b, honest := clocktest.NewBeacon(t), clocktest.NewBeacon(t)
	b.Down.Store(true)
	pulse, own := b.Pulse(t, b.Time), clocktest.PEM(b.Certificate)
	serving := func(pulse, certificate []byte) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(map[bool][]byte{true: pulse, false: certificate}[r.URL.Path == "/pulse/last"])
		})
	}
	for want, url := range map[string]string{
		"503":                    b.URL,
		"307":                    redirect(t, honest.URL),
		"not a beacon's":         serving([]byte("<html>"), own),
		"signature does not fit": serving(bytes.Replace(pulse, []byte("60000"), []byte("60001"), 1), own),
		"not the one":            serving(pulse, clocktest.PEM(honest.Certificate)),
		"still to come":          serving(b.Pulse(t, b.Time.Add(time.Hour)), own),
		"are over":               serving(pulse, bytes.Repeat(own, 20)),
	} {
		got, err := must.Get(clock.NewBeacon(url, nil))(t).Latest(t.Context())
		if wantError(t, err, want); got.File != nil || got.Pulse != (clock.Pulse{}) {
			t.Errorf("%s: got %+v all the same", want, got.Pulse)
		}
	}
	if honest.Calls.Load() != 0 {
		t.Error("the redirect was followed")
	}
}

// Nothing is asked of these addresses.
func TestAddresses(t *testing.T) {
	_, err := clock.NewBeacon("http://beacon.example", nil)
	wantError(t, err, "plain http")
	must.Get(clock.NewBeacon("http://beacon.example", x509.NewCertPool()))(t)
	must.Get(clock.NewBeacon("https://beacon.example", nil))(t)
	_, err = clock.NewBeacon("beacon.example", nil)
	wantError(t, err, "must begin with http")
	_, err = clock.NewAuthority("", nil)
	wantError(t, err, "must begin with http")
}
