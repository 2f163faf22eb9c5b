package auth

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A sign-in link ends up in terminals and logs, so it holds no token: only a code, which
// a browser trades once, and soon, for a session that can read but not write.
const (
	codeLifetime    = time.Hour
	sessionLifetime = 24 * time.Hour
)

// Each file in these folders is named by the hash of a secret, and says when that expires.
const codes, live = "codes", "sessions"

func (s *Store) lasts(name string, now time.Time) (bool, error) {
	file, err := s.sessions.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !schema.Instant(string(file)).Before(now), err
}

func (s *Store) newSecret(folder, prefix string, now time.Time, lifetime time.Duration) (string, api.Time, error) {
	names, _ := s.sessions.List(folder) // what is not tidied now will be later
	for _, name := range names {
		if lasts, err := s.lasts(name, now); !lasts && err == nil {
			_ = s.sessions.Remove(name)
		}
	}
	secret, expires := prefix+strings.ToLower(rand.Text()), now.Add(lifetime).Truncate(time.Second)
	return secret, api.Time{Time: expires}, s.sessions.Write(folder+"/"+fileName(secret), []byte(schema.FormatTime(expires)))
}

// NewCode returns the code for a sign-in link.
func (s *Store) NewCode(now time.Time) (string, api.Time, error) {
	return s.newSecret(codes, "", now, codeLifetime)
}

// SignIn trades a code for the token of a session.
func (s *Store) SignIn(code string, now time.Time) (session api.Session, _ error) {
	name := codes + "/" + fileName(code)
	lasts, err := s.lasts(name, now)
	if lasts {
		err = s.sessions.Remove(name)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && !lasts {
		err = problem.New(problem.Unauthorized, "that link has been used, is over an hour old, or is from before the server's last start; `poccd explore` prints a new one")
	}
	if err == nil {
		session.Token, session.ExpiresAt, err = s.newSecret(live, secretPrefix, now, sessionLifetime)
	}
	return session, err
}

// SignOut ends the session that has a token, if there is one.
func (s *Store) SignOut(token *api.Token) error {
	if name := live + "/" + token.ID; len(token.ID) != idLength {
		if err := s.sessions.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// session returns the token of a session that has not ended, or nil.
func (s *Store) session(name string) (*api.Token, error) {
	if lasts, err := s.lasts(live+"/"+name, time.Now()); !lasts {
		return nil, err
	}
	return &api.Token{ID: name, Grant: api.Grant{Name: "explorer", Scopes: []api.Scope{api.ScopeRead, api.ScopeContent}}}, nil
}
