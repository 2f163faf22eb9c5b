package auth

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// A sign-in link ends up in terminals and browser histories, so it holds no token: only a code,
// which a browser trades once, and soon, for a session that can read but not write.
const (
	codeLifetime    = time.Hour
	sessionLifetime = 24 * time.Hour
	// maxSessions keeps a token that may only read from filling the disk with its sessions.
	maxSessions = 100
)

// A Code is the secret of a sign-in link.
type Code struct {
	ID, Secret string
	ExpiresAt  api.Time
}

// NewCode returns the code for a sign-in link. Maker is the id of the token that asks for it, or
// "" for the server's own operator.
func (s *Store) NewCode(maker string, now time.Time) (Code, error) {
	makerFile, err := s.makerFile(maker)
	if err != nil {
		return Code{}, err
	}
	link := temporary{Temporary: api.Temporary{Kind: api.KindLink}, MakerFile: makerFile}
	expires := now.Add(codeLifetime).Truncate(time.Second)
	secret, id, err := s.issue(link, "", now, expires)
	return Code{ID: id, Secret: secret, ExpiresAt: api.Time{Time: expires}}, err
}

// SignIn trades a code for a session, which belongs to the token that made the code.
func (s *Store) SignIn(code string, now time.Time) (api.Session, error) {
	link, err := s.inForce(temporaryFile(api.KindLink, code), now)
	if err == nil {
		err = s.files.Remove(pathOf(link.file)) // of many who try at once, one succeeds
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = problem.New(problem.Unauthorized,
			"that link has been used or revoked, or is over an hour old; `poccd explore` prints a new one")
	}
	if err != nil {
		return api.Session{}, err
	}
	return s.startSession(link.MakerFile, now)
}

// SignInWithToken trades a token for a session, so that a browser need not keep the token. A
// session cannot be traded for another.
func (s *Store) SignInWithToken(secret string, now time.Time) (api.Session, error) {
	name := fileName(secret)
	token, err := s.token(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = noSuchToken()
	}
	if err == nil {
		err = CheckScope(token, api.ScopeRead)
	}
	if err != nil {
		return api.Session{}, err
	}
	return s.startSession(name, now)
}

// startSession ends the maker's oldest sessions if it has too many.
func (s *Store) startSession(makerFile string, now time.Time) (api.Session, error) {
	live, _, _ := s.temporaries(now) // another's damaged file must not keep this reader out
	own := slices.DeleteFunc(live, func(t temporary) bool {
		return t.Kind != api.KindSession || t.MakerFile != makerFile
	})
	for _, oldest := range own[:max(0, len(own)+1-maxSessions)] {
		if err := s.endSession(oldest.file); err != nil {
			return api.Session{}, err
		}
	}
	session := temporary{Temporary: api.Temporary{Kind: api.KindSession}, MakerFile: makerFile}
	expires := now.Add(sessionLifetime).Truncate(time.Second)
	secret, _, err := s.issue(session, secretPrefix, now, expires)
	return api.Session{Token: secret, ExpiresAt: api.Time{Time: expires}}, err
}

// SignOut ends the session that has a secret, if there is one.
func (s *Store) SignOut(secret string) error {
	name := temporaryFile(api.KindSession, secret)
	if !s.files.Has(pathOf(name)) { // in PostgreSQL, even removing nothing is a write
		return nil
	}
	return s.endSession(name)
}

func (s *Store) endSession(name string) error {
	if err := s.files.Remove(pathOf(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// session returns what a session may do. It stands for the token that made it, with only the
// scopes that read, so it shares that token's rate and its part of the server.
func (s *Store) session(secret string) (*api.Token, error) {
	session, err := s.inForce(temporaryFile(api.KindSession, secret), time.Now())
	if err != nil {
		return nil, err
	}
	reading := []api.Scope{api.ScopeRead, api.ScopeContent}
	if session.MakerFile == "" {
		return &api.Token{ID: session.ID, Grant: api.Grant{Name: "explorer", Scopes: reading}}, nil
	}
	maker, err := s.token(session.MakerFile)
	if err != nil {
		return nil, err
	}
	token := *maker
	token.Scopes = slices.DeleteFunc(reading, func(scope api.Scope) bool { return !HasScope(maker, scope) })
	return &token, nil
}
