package auth

import (
	"crypto/rand"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// A sign-in link ends up in terminals and logs, so it holds no token: only a code, which
// a browser trades once, and soon, for a session that can read but not write.
const (
	codeLifetime    = time.Hour
	sessionLifetime = 24 * time.Hour
)

// sessions are kept in memory, and end with the process. Each map goes from the hash of a
// secret to when that expires.
type sessions struct {
	mu          sync.RWMutex
	codes, live map[string]time.Time
}

func newSecret(into *map[string]time.Time, prefix string, now time.Time, lifetime time.Duration) (string, api.Time) {
	if *into == nil {
		*into = map[string]time.Time{}
	}
	maps.DeleteFunc(*into, func(_ string, expires time.Time) bool { return expires.Before(now) })
	secret, expires := prefix+strings.ToLower(rand.Text()), now.Add(lifetime).Truncate(time.Second)
	(*into)[fileName(secret)] = expires
	return secret, api.Time{Time: expires}
}

// NewCode returns the code for a sign-in link.
func (s *Store) NewCode(now time.Time) (string, api.Time) {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	return newSecret(&s.sessions.codes, "", now, codeLifetime)
}

// SignIn trades a code for the token of a session.
func (s *Store) SignIn(code string, now time.Time) (api.Session, error) {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	expires := s.sessions.codes[fileName(code)]
	if delete(s.sessions.codes, fileName(code)); expires.Before(now) {
		return api.Session{}, problem.New(problem.Unauthorized, "that link has been used, is over an hour old, or is from before the server's last start; `poccd explore` prints a new one")
	}
	var session api.Session
	session.Token, session.ExpiresAt = newSecret(&s.sessions.live, secretPrefix, now, sessionLifetime)
	return session, nil
}

// SignOut ends the session that has a token, if there is one.
func (s *Store) SignOut(token *api.Token) {
	s.sessions.mu.Lock()
	defer s.sessions.mu.Unlock()
	delete(s.sessions.live, token.ID)
}

// session returns the token of a session that has not ended, or nil.
func (s *Store) session(name string) *api.Token {
	s.sessions.mu.RLock()
	defer s.sessions.mu.RUnlock()
	if expires, ok := s.sessions.live[name]; !ok || expires.Before(time.Now()) {
		return nil
	}
	return &api.Token{ID: name, Grant: api.Grant{Name: "explorer", Scopes: []api.Scope{api.ScopeRead, api.ScopeContent}}}
}
