package clocktest_test

import (
	"log/slog"
	"testing"

	"github.com/pocc-ledger/pocc/witness/clock"
	"github.com/pocc-ledger/pocc/witness/clock/clocktest"
)

func TestSwitches(t *testing.T) {
	b, a := clocktest.NewBeacon(t), clocktest.NewAuthority(t)
	for _, want := range []clock.Status{clock.Obtained, clock.Unavailable, clock.Obtained} {
		b.Down.Store(want == clock.Unavailable)
		a.Down.Store(want == clock.Unavailable)
		sources := clock.Sources{Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
		var err error
		if sources.Beacon, err = clock.NewBeacon(b.URL, b.Roots); err != nil {
			t.Fatal(err)
		}
		if sources.Authority, err = clock.NewAuthority(a.URL, a.Roots); err != nil {
			t.Fatal(err)
		}
		if e, _ := sources.Date(t.Context(), [32]byte{1}); e.Beacon != want || e.Authority != want {
			t.Errorf("the beacon is %s and the authority %s, want %s", e.Beacon, e.Authority, want)
		}
	}
}
