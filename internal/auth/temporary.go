package auth

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Sign-in links, sessions and invitations are temporary credentials. Each is a file beside the
// tokens, named by the hash of its secret and a suffix for its kind. A backup copies no link
// or session, so a restored ledger honours invitations but signs every browser out.
var suffixes = map[api.CredentialKind]string{
	api.KindLink:       ".link",
	api.KindSession:    ".session",
	api.KindInvitation: ".invitation.json",
}

// tidyEvery keeps a run of new credentials from reading all the others each time.
const tidyEvery = time.Minute

// A temporary is the file of a temporary credential.
type temporary struct {
	api.Temporary
	// MakerFile names the token that made it, if one did. That token is looked up at each use,
	// so revoking it ends even a credential that is being made at the same moment.
	MakerFile string `json:"maker_file,omitzero"`
	// Used marks an invitation whose name has been registered.
	Used bool `json:"used,omitzero"`

	file string
}

func temporaryFile(kind api.CredentialKind, secret string) string {
	return schema.HashOf([]byte(secret)) + suffixes[kind]
}

func isTemporaryFile(name string) bool { return kindOf(name) != api.KindToken }

// issue stores a new temporary credential, and returns its secret and its id.
func (s *Store) issue(t temporary, prefix string, now, expires time.Time) (secret, id string, _ error) {
	s.tidyIfDue(now)
	secret = newSecret(prefix)
	t.file = temporaryFile(t.Kind, secret)
	t.ID, t.CreatedBy = idOf(t.file), idOf(t.MakerFile)
	t.CreatedAt.Time, t.ExpiresAt.Time = now.Truncate(time.Millisecond), expires
	return secret, t.ID, s.save(t)
}

func (s *Store) save(t temporary) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return s.files.Write(pathOf(t.file), data)
}

// makerFile returns the file name of the token with an id, or "" for no id.
func (s *Store) makerFile(id string) (string, error) {
	if id == "" {
		return "", nil
	}
	name, err := s.fileWithID(id)
	if errors.Is(err, fs.ErrNotExist) {
		return "", problem.New(problem.Unauthorized, "this token has just been revoked")
	}
	return name, err
}

// inForce reads a temporary credential. It fails with [fs.ErrNotExist] if there is none, if it
// has expired, or if the token that made it has been revoked.
func (s *Store) inForce(name string, now time.Time) (temporary, error) {
	t := temporary{file: name}
	data, err := s.files.Read(pathOf(name))
	if err != nil {
		return t, err
	}
	if json.Unmarshal(data, &t) != nil {
		return t, fmt.Errorf("%s in %s is damaged; delete it", pathOf(name), s.files)
	}
	if t.ExpiresAt.Before(now) {
		return t, fs.ErrNotExist
	}
	if t.MakerFile != "" {
		_, err = s.token(t.MakerFile)
	}
	return t, err
}

// temporaries returns the temporary credentials that are in force, oldest first, and the file
// names of those that have ended.
func (s *Store) temporaries(now time.Time) (live []temporary, ended []string, _ error) {
	names, err := s.names(isTemporaryFile)
	for _, name := range names {
		switch t, readErr := s.inForce(name, now); {
		case readErr == nil:
			live = append(live, t)
		case errors.Is(readErr, fs.ErrNotExist):
			ended = append(ended, name)
		default:
			err = cmp.Or(err, readErr)
		}
	}
	slices.SortStableFunc(live, func(a, b temporary) int { return a.CreatedAt.Compare(b.CreatedAt.Time) })
	return live, ended, err
}

// Temporary returns the sign-in links, sessions and invitations that can be used, oldest first.
func (s *Store) Temporary(now time.Time) (usable []api.Temporary, _ error) {
	live, _, err := s.temporaries(now)
	for _, t := range live {
		if !t.Used {
			usable = append(usable, t.Temporary)
		}
	}
	return usable, err
}

func (s *Store) tidyIfDue(now time.Time) {
	if now.Sub(time.Unix(s.tidiedAt.Load(), 0)) >= tidyEvery {
		s.tidiedAt.Store(now.Unix())
		s.tidy(now)
	}
}

// tidy deletes the files of the temporary credentials that have ended. Those admit nobody, so
// whatever it fails to delete can wait for the next time.
func (s *Store) tidy(now time.Time) {
	_, ended, _ := s.temporaries(now)
	for _, name := range ended {
		_ = s.files.Remove(pathOf(name))
	}
}
