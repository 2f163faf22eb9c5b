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
	return must.Get(s.SignIn(must.Get(s.NewCode("", then))(t).Secret, then))(t).Token
}

func wantLetIn(t *testing.T, s *Store, what, secret string, want bool) {
	t.Helper()
	if _, err := s.Authenticate(secret); want && err != nil || !want && !errors.Is(err, problem.Unauthorized) {
		t.Errorf("%s: got %v, want it let in: %t", what, err, want)
	}
}

func TestOneOfManyGetsToUseACode(t *testing.T) {
	s := NewStore(t.TempDir())
	code := must.Get(s.NewCode("", time.Now()))(t).Secret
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
		code := must.Get(s.NewCode("", start))(t)
		expires := code.ExpiresAt
		session, err := s.SignIn(code.Secret, start.Add(age))
		if (err == nil) != good || !expires.Equal(start.Add(time.Hour)) || good && !session.ExpiresAt.Equal(start.Add(age+24*time.Hour)) {
			t.Errorf("after %v, a code that ends at %v gives %+v, %v", age, expires, session, err)
		}
	}
}

func TestASessionEnds(t *testing.T) {
	s := NewStore(t.TempDir())
	kept, left := signInAt(t, s, time.Now().Add(-23*time.Hour)), signInAt(t, s, time.Now())
	wantLetIn(t, s, "after a day", signInAt(t, s, time.Now().Add(-25*time.Hour)), false)
	must.Do(t, s.SignOut(left))
	wantLetIn(t, s, "after signing out", left, false)
	wantLetIn(t, s, "another session", kept, true)
	wantLetIn(t, NewStore(string(s.files.(shelf.Dir))), "after a restart", kept, true)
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
		must.Get(s.NewCode("", then))(t)
		signInAt(t, s, then)
	}
	if files := must.Get(s.files.List(shelf.Tokens))(t); len(files) != 2 {
		t.Errorf("it holds %q", files)
	}
}

func TestASessionHasNoMoreThanItsToken(t *testing.T) {
	s := NewStore(t.TempDir())
	grant := api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeAppend, api.ScopeRead}, Rate: 5}
	token := must.Get(s.Create(grant))(t)
	secret := must.Get(s.SignInWithToken(token.Secret, time.Now()))(t).Token
	got := must.Get(s.Authenticate(secret))(t)
	if !slices.Equal(got.Scopes, []api.Scope{api.ScopeRead}) || got.Rate != 5 || got.ID != token.ID {
		t.Errorf("the session is %+v", got)
	}
	if _, err := s.SignInWithToken(secret, time.Now()); !errors.Is(err, problem.Unauthorized) {
		t.Errorf("renewing itself: %v", err)
	}
	writer := must.Get(s.Create(api.Grant{Name: "n", Scopes: appendOnly}))(t)
	if _, err := s.SignInWithToken(writer.Secret, time.Now()); !errors.Is(err, problem.Forbidden) {
		t.Errorf("a token that cannot read: %v", err)
	}
}

func TestATokensOldestSessionMakesRoom(t *testing.T) {
	s, start := NewStore(t.TempDir()), time.Now().Add(-time.Hour)
	token := must.Get(s.Create(api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeRead}}))(t)
	anothers := signInAt(t, s, start.Add(-time.Second))
	var secrets []string
	for i := range time.Duration(maxSessions + 1) {
		secrets = append(secrets, must.Get(s.SignInWithToken(token.Secret, start.Add(i*time.Millisecond)))(t).Token)
	}
	wantLetIn(t, s, "the oldest", secrets[0], false)
	wantLetIn(t, s, "the next", secrets[1], true)
	wantLetIn(t, s, "another's", anothers, true)
}

// A crash, or a request that was under way, can leave the files of a revoked token's credentials.
func TestWhatATokenMadeEndsWithItsFile(t *testing.T) {
	s, now := NewStore(t.TempDir()), time.Now()
	admin := must.Get(s.Create(api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeAdmin}}))(t)
	code := must.Get(s.NewCode(admin.ID, now))(t)
	session := must.Get(s.SignInWithToken(admin.Secret, now))(t).Token
	invitation, _, err := s.Invite(admin.ID, "coder", now, now.Add(time.Hour))
	must.Do(t, err)
	wantLetIn(t, s, "an invitation as a token", invitation, false)

	must.Do(t, s.files.Remove(pathOf(fileName(admin.Secret))))
	wantLetIn(t, s, "the session", session, false)
	_, linkErr := s.SignIn(code.Secret, now)
	_, invitationErr := s.Redeem(invitation, "coder", now, func() error { return nil })
	if !errors.Is(linkErr, problem.Unauthorized) || !errors.Is(invitationErr, problem.Unauthorized) {
		t.Errorf("the link gave %v, and the invitation %v", linkErr, invitationErr)
	}
	if listed := must.Get(s.Temporary(now))(t); listed != nil {
		t.Errorf("it lists %+v", listed)
	}
}
