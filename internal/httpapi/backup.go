package httpapi

import (
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/shelf"
)

// backupPatterns are all the routes that a backup needs beyond the public ones.
var backupPatterns = []string{"/tile/entries/**", "/v1/backups"}

// A backupToken is the secret in [auth.BackupFile], or is empty on a node. It is kept apart from the
// operator's tokens, so that revoking those never stops a backup, and it ends with the process.
type backupToken string

func newBackupToken(folder shelf.Shelf) (backupToken, error) {
	secret := "pocc_" + strings.ToLower(rand.Text())
	return backupToken(secret), folder.Write(auth.BackupFile, []byte(secret+"\n"))
}

func (t backupToken) admits(c *call) bool {
	if t == "" || !slices.Contains(backupPatterns, c.route.pattern) {
		return false
	}
	return subtle.ConstantTimeCompare([]byte(c.r.Header.Get("Authorization")), []byte("Bearer "+t)) == 1
}

func (s *Server) backupFinished(c *call) error {
	return answer(c, func() (api.Clock, error) {
		s.metrics.BackedUp()
		return api.Clock{Time: s.Ledger.Info().Time}, nil
	})
}
