package clock_test

import (
	"crypto/x509"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func wantShown(t *testing.T, shown clock.Shown, before, after string) {
	t.Helper()
	if !strings.Contains(shown.NotBeforeText(), before) || !strings.Contains(shown.NotAfterText(), after) {
		t.Errorf("got %q and %q, want %q and %q", shown.NotBeforeText(), shown.NotAfterText(), before, after)
	}
	if from, to := shown.Bounds(); (from != nil) != strings.HasPrefix(before, "by") || (to != nil) != strings.HasPrefix(after, "by") {
		t.Errorf("the bounds are %v and %v, with %q and %q", from, to, before, after)
	}
}

func TestDateAndCheck(t *testing.T) {
	b, a := clocktest.NewBeacon(t), clocktest.NewAuthority(t)
	roots := pool(clocktest.PEM(b.Root, a.Root))
	date := func() (clock.Evidence, clock.Shown) {
		return clock.Sources{
			Beacon: must.Get(clock.NewBeacon(b.URL, roots))(t), Authority: must.Get(clock.NewAuthority(a.URL, roots))(t), Logger: slog.New(slog.DiscardHandler),
		}.Date(t.Context(), digest)
	}
	e, shown := date()
	wantShown(t, shown, "by pulse 1900000", "by an RFC 3161")
	if checked := must.Get(e.Check(digest, roots))(t); !reflect.DeepEqual(checked, shown) {
		t.Errorf("a verifier is shown %+v, and the maker %+v", checked, shown)
	}
	wantShown(t, must.Get(e.Check(digest, b.Roots))(t), "by pulse", "no root")
	wantShown(t, must.Get(e.Check(digest, a.Roots))(t), "no root", "by an RFC 3161")
	// Damage counts even where the signer is not trusted.
	_, err := e.Check([32]byte{}, x509.NewCertPool())
	wantError(t, err, "for other data")
	e.Pulse = strings.Replace(e.Pulse, "60000", "60001", 1)
	_, err = e.Check(digest, x509.NewCertPool())
	wantError(t, err, "signature does not fit")

	b.Down.Store(true)
	_, shown = date()
	wantShown(t, shown, "beacon was unavailable", "by an RFC 3161")
	a.Down.Store(true)
	if e, _ = date(); !reflect.DeepEqual(e, clock.Evidence{Beacon: clock.Unavailable, Authority: clock.Unavailable}) {
		t.Errorf("with both down: %+v", e)
	}
	wantShown(t, must.Get(e.Check(digest, roots))(t), "beacon was unavailable", "authority was unavailable")
}

func TestOffUntilNamed(t *testing.T) {
	e, shown := clock.Sources{}.Date(t.Context(), digest)
	if wantShown(t, shown, "no beacon was asked", "no timestamp authority was asked"); e.Beacon != clock.Off || e.Authority != clock.Off {
		t.Errorf("got %+v", e)
	}
}
