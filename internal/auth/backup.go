package auth

import (
	"crypto/subtle"

	"github.com/pocc-ledger/pocc/internal/shelf"
)

// BackupFile is where the server of a data folder keeps a token for backups. It is new at each start,
// and reads only the log's entries, which whoever can read the file can read from the folder too.
const BackupFile = "backup.token"

// A BackupToken is the secret in [BackupFile], or is empty on a node. It is kept apart from the
// operator's tokens, so that revoking those never stops a backup, and it ends with the process.
type BackupToken string

// NewBackupToken makes a token, and writes it into a data folder.
func NewBackupToken(folder shelf.Shelf) (BackupToken, error) {
	secret := newSecret(secretPrefix)
	return BackupToken(secret), folder.Write(BackupFile, []byte(secret+"\n"))
}

// Matches reports whether a secret is the token.
func (t BackupToken) Matches(secret string) bool {
	return t != "" && subtle.ConstantTimeCompare([]byte(secret), []byte(t)) == 1
}
