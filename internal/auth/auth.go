// Package auth keeps a ledger's bearer tokens, and the sign-in links, sessions and invitations
// that they make. A token lets a caller in; who acted is said by the signature on the action.
//
// Each token is a file in the data folder or the database, named by the SHA-256 of its secret.
// The server looks for that file on every request, so a token that another
// process creates or revokes takes effect at once.
package auth

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// AdminFile holds the secret of a new ledger's first token.
	AdminFile = "admin.token"
	// MaxGrantSize is the most bytes that a token's description may take.
	MaxGrantSize = 1 << 20

	secretPrefix = "pocc_"
	idLength     = 12
)

// A Store is the tokens of one ledger. It is safe for concurrent use.
type Store struct {
	files    shelf.Shelf
	tidiedAt atomic.Int64 // in Unix seconds
	known    sync.Map     // by file name; a token's file never changes
	meters   sync.Map     // by id, of the tokens that have a rate
}

// NewStore returns the store in a ledger's data folder.
func NewStore(dataDir string) *Store { return &Store{files: shelf.Dir(dataDir)} }

// Shared returns the store on a shelf that several nodes use.
func Shared(files shelf.Shelf) *Store { return &Store{files: files} }

func pathOf(name string) string { return shelf.Tokens + "/" + name }

func newSecret(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

// fileName needs no salt or stretching, since a secret is 130 random bits.
func fileName(secret string) string { return schema.HashOf([]byte(secret)) + ".json" }

func isTokenFile(name string) bool { return isLasting(name) && !isTemporaryFile(name) }

// idOf returns the id of the credential in a file.
func idOf(name string) string { return name[:min(len(name), idLength)] }

// CreateAdmin gives a new ledger its first token, in [AdminFile].
func CreateAdmin(dataDir string) error {
	token, err := NewStore(dataDir).Create(api.Grant{Name: AdminFile, Scopes: []api.Scope{api.ScopeAdmin}})
	if err != nil {
		return err
	}
	return durable.Create(filepath.Join(dataDir, AdminFile), []byte(token.Secret+"\n"), 0o600)
}

// Create makes a token for whoever can write the folder or the database. Its secret is in the result,
// and is stored nowhere.
func (s *Store) Create(grant api.Grant) (api.Token, error) {
	return s.create(api.Token{Grant: grant, CreatedLocally: true})
}

// CreateBy is [Store.Create] on behalf of the token whose id is maker.
func (s *Store) CreateBy(maker string, grant api.Grant) (api.Token, error) {
	return s.create(api.Token{Grant: grant, CreatedBy: maker})
}

func (s *Store) create(token api.Token) (api.Token, error) {
	if err := check(token.Grant); err != nil {
		return api.Token{}, err
	}
	secret := newSecret(secretPrefix)
	name := fileName(secret)
	token.ID = idOf(name)
	token.CreatedAt.Time = time.Now().Truncate(time.Millisecond)
	file, err := json.Marshal(token)
	if err != nil {
		return api.Token{}, err
	}
	if err := s.files.Write(pathOf(name), file); err != nil {
		return api.Token{}, err
	}
	token.Secret = secret
	return token, nil
}

func check(grant api.Grant) error {
	if err := schema.CheckMember("agent_label", grant.Name); err != nil {
		return problem.At("/name", problem.BadRequest, "the token's name %v", err)
	}
	if len(grant.Scopes) == 0 || slices.ContainsFunc(grant.Scopes, func(s api.Scope) bool { return !slices.Contains(api.Scopes, s) }) {
		return problem.At("/scopes", problem.BadRequest, "a token needs one or more of the scopes %s, and no other", api.List(api.Scopes))
	}
	if len(grant.Agents) > 0 && (slices.Contains(grant.Scopes, api.ScopeAdmin) || !slices.Contains(grant.Scopes, api.ScopeAppend)) {
		return problem.At("/agents", problem.BadRequest, "a limit to certain agents needs the append scope, and not admin, which could lift it")
	}
	if grant.Rate < 0 || grant.Rate > maxRate {
		return problem.At("/rate", problem.BadRequest, "a rate is from 1 to %d requests a second; leave it out for no limit", maxRate)
	}
	if grant.Rate > 0 && slices.Contains(grant.Scopes, api.ScopeAdmin) {
		return problem.At("/rate", problem.BadRequest, "a token with the scope admin could lift its own rate; give it other scopes")
	}
	for i, agent := range grant.Agents {
		if err := schema.CheckAgent(agent); err != nil {
			return problem.At(schema.Pointer("agents", strconv.Itoa(i)), problem.BadRequest, "%v", err)
		}
	}
	return nil
}

// Authenticate returns the token that has the given secret, or what its session may do.
func (s *Store) Authenticate(secret string) (*api.Token, error) {
	token, err := s.token(fileName(secret))
	if errors.Is(err, fs.ErrNotExist) {
		token, err = s.session(secret)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noSuchToken()
	}
	return token, err
}

func noSuchToken() error {
	return problem.New(problem.Unauthorized,
		"this ledger has no such token, or has revoked it; its operator makes one with `poccd token create`")
}

// token returns the token in a file. It fails with [fs.ErrNotExist] for one that has been revoked.
func (s *Store) token(name string) (*api.Token, error) {
	if token, ok := s.known.Load(name); ok && s.files.Has(pathOf(name)) {
		return token.(*api.Token), nil
	}
	token, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		s.known.Delete(name)
		s.meters.Delete(idOf(name))
	}
	if err != nil {
		return nil, err
	}
	s.known.Store(name, &token)
	return &token, nil
}

func (s *Store) read(name string) (token api.Token, _ error) {
	file, err := s.files.Read(pathOf(name))
	if err == nil && json.Unmarshal(file, &token) != nil {
		err = fmt.Errorf("%s in %s is damaged; delete it, and create the token anew", pathOf(name), s.files)
	}
	return token, err
}

// names returns the file names of the credentials that are wanted.
func (s *Store) names(wanted func(name string) bool) (names []string, _ error) {
	paths, err := s.files.List(shelf.Tokens)
	for _, name := range paths {
		if wanted(path.Base(name)) {
			names = append(names, path.Base(name))
		}
	}
	return names, err
}

// List returns the tokens, oldest first.
func (s *Store) List() ([]api.Token, error) {
	names, err := s.names(isTokenFile)
	tokens := []api.Token{}
	for _, name := range names {
		switch token, readErr := s.read(name); {
		case readErr == nil:
			tokens = append(tokens, token)
		case !errors.Is(readErr, fs.ErrNotExist): // revoked just now
			err = cmp.Or(err, readErr)
		}
	}
	slices.SortStableFunc(tokens, func(a, b api.Token) int { return a.CreatedAt.Compare(b.CreatedAt.Time) })
	return tokens, err
}

// ListAll returns the tokens and the temporary credentials.
func (s *Store) ListAll(now time.Time) (api.Tokens, error) {
	tokens, err := s.List()
	if err != nil {
		return api.Tokens{}, err
	}
	temporary, err := s.Temporary(now)
	return api.Tokens{Items: tokens, Temporary: temporary}, err
}

// fileWithID fails with [fs.ErrNotExist] if no credential has the id.
func (s *Store) fileWithID(id string) (string, error) {
	names, err := s.names(func(name string) bool {
		return idOf(name) == id && (isTokenFile(name) || isTemporaryFile(name))
	})
	if err != nil || len(names) == 0 {
		return "", cmp.Or(err, fs.ErrNotExist)
	}
	return names[0], nil
}

// HasScope reports whether a token has a scope, as an admin's has all.
func HasScope(token *api.Token, scope api.Scope) bool {
	return slices.Contains(token.Scopes, scope) || slices.Contains(token.Scopes, api.ScopeAdmin)
}

// CheckScope refuses a token that lacks a scope.
func CheckScope(token *api.Token, scope api.Scope) error {
	if HasScope(token, scope) {
		return nil
	}
	return problem.New(problem.Forbidden, "this takes a token with the scope %s, and this one has %s", scope, api.List(token.Scopes))
}

// CheckAgent refuses a token that is limited to appending for other agents.
func CheckAgent(token *api.Token, agent string) *problem.Error {
	if len(token.Agents) == 0 || slices.Contains(token.Agents, agent) {
		return nil
	}
	return problem.At("/agent_id", problem.Forbidden, "this token may not append for %s; use one that lists that agent, or lists none", agent)
}
