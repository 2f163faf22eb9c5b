package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger"
)

func tokensOf(l *ledger.Ledger) *auth.Store {
	files, _ := l.Files()
	return auth.Shared(files)
}

// checkTokens refuses a source that accepts a token which its backup has seen revoked. Revoking logs
// nothing, so such a source is an older copy even if its log is as long.
func (c *Copy) checkTokens(from Source) error {
	if c.Hold().Why != ledger.Backup { // a restore only leaves such a token out
		return nil
	}
	revived, err := tokensOf(c.Ledger).RevivedIn(auth.NewStore(from.Dir))
	if err != nil || revived == nil {
		return err
	}
	return &audit.Fault{Err: fmt.Errorf("%s accepts tokens that its backup has seen revoked (%s), "+
		"so it is an older copy; stop it, or if it is to be the ledger, revoke those again with `poccd token revoke`",
		from.Dir, strings.Join(revived, ", "))}
}

// mirrorAccess makes the policy and the tokens those of the source, so a revoked token goes too.
func (c *Copy) mirrorAccess(from Source) error {
	asOf, err := c.TimeAt(c.Size())
	if err != nil {
		return err
	}
	err = tokensOf(c.Ledger).Mirror(auth.NewStore(from.Dir), asOf)
	for _, name := range []string{ledger.PolicyFile, ledger.DisownedFile, auth.AdminFile} {
		err = errors.Join(err, mirrorFile(shelf.Dir(c.dir), shelf.Dir(from.Dir), name))
	}
	return err
}

// mirrorFile removes a file that the source lacks, unless that is the policy.
func mirrorFile(to, source shelf.Dir, name string) error {
	want, err := source.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		if name == ledger.PolicyFile || !to.Has(name) {
			return nil
		}
		return to.Remove(name)
	}
	if err != nil {
		return err
	}
	have, _ := to.Read(name) // one that cannot be read is written anew
	if bytes.Equal(have, want) {
		return nil
	}
	return to.Write(name, want)
}

// takeRevocations revokes what a source has revoked, and returns the ids. The source has the first size
// entries of the copy's log.
func (c *Copy) takeRevocations(from Source, size uint64) ([]string, error) {
	if from.Dir == "" { // an export has no tokens
		return nil, nil
	}
	asOf, err := c.TimeAt(size)
	if err != nil {
		return nil, err
	}
	return tokensOf(c.Ledger).TakeRevocations(auth.NewStore(from.Dir), asOf)
}
