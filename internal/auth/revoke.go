package auth

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// revokedSuffix is added to the file name of a token or an invitation to name the record of its
// revocation. The record holds what the file did, so the chain of makers stays whole, and a backup
// can tell a revoked token from one that an older copy has never had.
const revokedSuffix = ".revoked"

func isRevocationFile(name string) bool { return path.Ext(name) == revokedSuffix }

// isLasting reports whether a file is that of a token or an invitation, which outlast a restore.
func isLasting(name string) bool { return path.Ext(name) == ".json" }

// Revoke deletes the token, link, session or invitation with the given id. The links, sessions
// and invitations that a token has made end with it. The tokens that it has made stay valid, and
// the result names them.
func (s *Store) Revoke(id string) (api.Revocation, error) {
	name, err := s.fileWithID(id)
	var file []byte
	if err == nil {
		file, err = s.remove(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		// The id is not repeated, in case it is a secret given by mistake.
		return api.Revocation{}, problem.New(problem.NotFound,
			"no token has that id; `poccd token list` shows the ids, of %d hex digits each", idLength)
	}
	if err != nil {
		return api.Revocation{}, err
	}
	s.tidy(time.Now())

	revocation := api.Revocation{ID: id, Kind: kindOf(name)}
	if revocation.Kind != api.KindToken {
		return revocation, nil
	}
	var revoked api.Token
	unreadable := json.Unmarshal(file, &revoked) != nil
	descendants, unknown, err := s.madeThrough(id)
	revocation.Descendants = descendants
	if unreadable || HasScope(&revoked, api.ScopeAdmin) { // only an admin's token makes others
		revocation.UnknownMaker = unknown
	}
	if err != nil {
		revocation.NotChecked = err.Error()
	}
	return revocation, nil
}

// remove deletes a credential, records its revocation, and returns what its file held.
func (s *Store) remove(name string) ([]byte, error) {
	// A damaged file or a full disk must not keep a stolen token alive, so only the removal has to
	// succeed. Without the record, the tokens that this one made count as having an unknown maker.
	file, _ := s.files.Read(pathOf(name))
	if err := s.files.Remove(pathOf(name)); err != nil {
		return nil, err
	}
	if isLasting(name) {
		_ = s.files.Write(pathOf(name+revokedSuffix), file)
	}
	return file, nil
}

func kindOf(name string) api.CredentialKind {
	for kind, suffix := range suffixes {
		if strings.HasSuffix(name, suffix) {
			return kind
		}
	}
	return api.KindToken
}

// madeThrough returns the valid tokens that descend from one, and those that may, because their
// chain of makers cannot be followed to its start. After an error, the lists may lack some.
func (s *Store) madeThrough(id string) (descendants, unknown []api.Token, _ error) {
	valid, listErr := s.List()
	records, err := s.names(isRevocationFile)
	byID := map[string]api.Token{}
	for _, name := range records {
		if token, err := s.read(name); err == nil { // a record that cannot be read breaks its chain
			byID[token.ID] = token
		}
	}
	for _, token := range valid {
		byID[token.ID] = token
	}
	for _, token := range valid {
		// A chain is no longer than the number of tokens, unless files were edited into a loop.
		ancestor := token
		for range len(byID) {
			maker, known := byID[ancestor.CreatedBy]
			if ancestor.CreatedBy == id || !known {
				break
			}
			ancestor = maker
		}
		if ancestor.CreatedBy == id {
			descendants = append(descendants, token)
		} else if !ancestor.CreatedLocally {
			unknown = append(unknown, token)
		}
	}
	return descendants, unknown, cmp.Or(listErr, err)
}
