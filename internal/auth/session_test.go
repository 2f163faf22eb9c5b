package auth

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/problem"
)

func signInAt(t *testing.T, s *Store, then time.Time) string {
	t.Helper()
	code, _, _ := s.NewCode(then)
	return must.Get(s.SignIn(code, then))(t).Token
}

func wantLetIn(t *testing.T, s *Store, what, secret string, want bool) {
	t.Helper()
	if _, err := s.Authenticate(secret); want && err != nil || !want && !errors.Is(err, problem.Unauthorized) {
		t.Errorf("%s: got %v, want it let in: %t", what, err, want)
	}
}

func TestOneOfManyGetsToUseACode(t *testing.T) {
	s := NewStore(t.TempDir())
	code, _, _ := s.NewCode(time.Now())
	wantLetIn(t, s, "a code as a token", code, false)
	var sessions atomic.Int32
	var racing sync.WaitGroup
	for range 16 {
		racing.Go(func() {
			if _, err := s.SignIn(code, time.Now()); err == nil {
				sessions.Add(1)
			}
		})
	}
	if racing.Wait(); sessions.Load() != 1 {
		t.Errorf("%d sessions began", sessions.Load())
	}
}

func TestACodeLastsAnHour(t *testing.T) {
	s, start := NewStore(t.TempDir()), time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
	for age, good := range map[time.Duration]bool{0: true, time.Hour: true, time.Hour + time.Second: false} {
		code, expires, _ := s.NewCode(start)
		session, err := s.SignIn(code, start.Add(age))
		if (err == nil) != good || !expires.Equal(start.Add(time.Hour)) || good && !session.ExpiresAt.Equal(start.Add(age+24*time.Hour)) {
			t.Errorf("after %v, a code that ends at %v gives %+v, %v", age, expires, session, err)
		}
	}
}

func TestASessionEnds(t *testing.T) {
	s := NewStore(t.TempDir())
	kept, left := signInAt(t, s, time.Now().Add(-23*time.Hour)), signInAt(t, s, time.Now())
	wantLetIn(t, s, "after a day", signInAt(t, s, time.Now().Add(-25*time.Hour)), false)
	must.Do(t, s.SignOut(must.Get(s.Authenticate(left))(t)))
	wantLetIn(t, s, "after signing out", left, false)
	wantLetIn(t, s, "another session", kept, true)
	wantLetIn(t, NewStore(string(s.files.(shelf.Dir))), "after a restart", kept, false)
}

func TestASessionOnlyReads(t *testing.T) {
	s := NewStore(t.TempDir())
	secret := signInAt(t, s, time.Now())
	token := must.Get(s.Authenticate(secret))(t)
	for _, scope := range api.Scopes {
		if err := CheckScope(token, scope); (err == nil) != slices.Contains([]api.Scope{api.ScopeRead, api.ScopeContent}, scope) {
			t.Errorf("%s: %v", scope, err)
		}
	}
	if _, err := s.SignIn(secret, time.Now()); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("renewing itself: %v", err)
	}
}

func TestWhatHasExpiredIsForgotten(t *testing.T) {
	s := NewStore(t.TempDir())
	for _, then := range []time.Time{time.Now().Add(-25 * time.Hour), time.Now()} {
		_, _, _ = s.NewCode(then)
		signInAt(t, s, then)
	}
	if codes, live := must.Get(s.sessions.List(codes))(t), must.Get(s.sessions.List(live))(t); len(codes) != 1 || len(live) != 1 {
		t.Errorf("it holds %d codes and %d sessions", len(codes), len(live))
	}
}
