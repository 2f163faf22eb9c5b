package httpapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

func says(status int, body string) misconduct {
	return func(_ http.Handler, w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// signs answers any checkpoint with what lines makes of it.
func signs(lines func(merkle.Checkpoint) string) misconduct {
	return func(_ http.Handler, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if request, err := witness.ParseRequest(body); err == nil {
			_, _ = io.WriteString(w, lines(merkle.Checkpoint{Note: request.Note}))
		}
	}
}

func TestTwoOfThreeOutlastABadWitness(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	own := must.Get(merkle.NewCosigner("w3", must.Get(identity.ReadKey(filepath.Join(s.witnesses[2].Dir, "witness.key")))(t)))(t)
	other := must.Get(merkle.NewCosigner("w3", bob))(t)
	dated := func(cosigner *merkle.Cosigner, off time.Duration) misconduct {
		return signs(func(c merkle.Checkpoint) string { return cosigner.Cosign(c, time.Now().Add(off)) })
	}
	for name, bad := range map[string]misconduct{
		"hung":         hangs,
		"dead":         hangsUp,
		"garbage":      says(200, "\xff\x00\n\n"),
		"endless":      says(200, strings.Repeat("— w3 AAAA\n", 30_000)),
		"wrong key":    dated(other, 0),
		"clock behind": dated(own, -time.Hour),
		"clock ahead":  dated(own, time.Hour),
		"another text": signs(func(c merkle.Checkpoint) string {
			return "\n" + own.Cosign(merkle.Checkpoint{Note: c.Note + "\n"}, time.Now())
		}),
		"409 for ever": says(409, "1\n"),
		"409 beyond":   says(409, "999999\n"),
		"409 unsized":  says(409, "no"),
		"redirecting": func(honest http.Handler, w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "" {
				http.Redirect(w, r, "/add-checkpoint?moved", http.StatusTemporaryRedirect)
			} else {
				honest.ServeHTTP(w, r)
			}
		},
	} {
		// A restart ends the rest that the last fault has earned the witness.
		s.Stop()
		called, answered := context.WithCancel(t.Context())
		s.set(func(honest http.Handler, w http.ResponseWriter, r *http.Request) {
			<-called.Done() // so that the bad one has its chance to make the quorum
			honest.ServeHTTP(w, r)
		}, func(honest http.Handler, w http.ResponseWriter, r *http.Request) {
			answered()
			bad(honest, w, r)
		})
		s.Restart()
		for i := range 2 {
			if got := s.appendWitnessed(fmt.Sprint(name, i)); strings.Contains(got.Note, "— w3") {
				t.Errorf("%s: the checkpoint is %s", name, got.Vouching())
			}
		}
	}
}
