// Package auth keeps a ledger's bearer tokens. A token lets a caller in; who
// acted is said by the signature on the action.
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
	files, sessions shelf.Shelf
	known           sync.Map // by file name; a token's file never changes
	meters          sync.Map // by id, of the tokens that have a rate
}

// NewStore returns the store in a ledger's data folder. Its sessions end with the process.
func NewStore(dataDir string) *Store {
	return &Store{files: shelf.Dir(dataDir), sessions: new(shelf.Memory)}
}

// Shared returns the store on a shelf that several nodes use, for sessions too.
func Shared(files shelf.Shelf) *Store { return &Store{files: files, sessions: files} }

func pathOf(name string) string { return shelf.Tokens + "/" + name }

// fileName needs no salt or stretching, since a secret is 130 random bits.
func fileName(secret string) string { return schema.HashOf([]byte(secret)) + ".json" }

// CreateAdmin gives a new ledger its first token, in [AdminFile].
func CreateAdmin(dataDir string) error {
	token, err := NewStore(dataDir).Create(api.Grant{Name: AdminFile, Scopes: []api.Scope{api.ScopeAdmin}})
	if err != nil {
		return err
	}
	return durable.Create(filepath.Join(dataDir, AdminFile), []byte(token.Secret+"\n"), 0o600)
}

// Create makes a token. Its secret is in the result, and is stored nowhere.
func (s *Store) Create(grant api.Grant) (api.Token, error) {
	if err := check(grant); err != nil {
		return api.Token{}, err
	}
	secret := secretPrefix + strings.ToLower(rand.Text())
	name := fileName(secret)
	token := api.Token{ID: name[:idLength], Grant: grant, CreatedAt: api.Time{Time: time.Now().Truncate(time.Millisecond)}}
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

// Authenticate returns the token that has the given secret.
func (s *Store) Authenticate(secret string) (*api.Token, error) {
	name := fileName(secret)
	if token, ok := s.known.Load(name); ok && s.files.Has(pathOf(name)) {
		return token.(*api.Token), nil
	}
	if token, err := s.session(name); token != nil || err != nil {
		return token, err
	}
	token, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		if _, was := s.known.LoadAndDelete(name); was {
			s.meters.Delete(name[:idLength])
		}
		return nil, problem.New(problem.Unauthorized, "this ledger has no such token, or has revoked it; its operator makes one with `poccd token create`")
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

// names returns the file names of the tokens.
func (s *Store) names() (names []string, _ error) {
	paths, err := s.files.List(shelf.Tokens)
	for _, name := range paths {
		if path.Ext(name) == ".json" {
			names = append(names, path.Base(name))
		}
	}
	return names, err
}

// List returns the tokens, oldest first.
func (s *Store) List() ([]api.Token, error) {
	names, err := s.names()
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

// Revoke deletes the token with the given id.
func (s *Store) Revoke(id string) error {
	names, err := s.names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if len(id) == idLength && strings.HasPrefix(name, id) {
			return s.files.Remove(pathOf(name))
		}
	}
	// The id is not repeated, in case it is a secret given by mistake.
	return problem.New(problem.NotFound, "no token has that id; `poccd token list` shows the ids, of %d hex digits each", idLength)
}

// CheckScope refuses a token that lacks a scope.
func CheckScope(token *api.Token, scope api.Scope) error {
	if slices.Contains(token.Scopes, scope) || slices.Contains(token.Scopes, api.ScopeAdmin) {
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
