package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/merkle"
)

// keyFiles are the private keys of a ledger. Neither is ever made anew.
var keyFiles = []string{logKeyFile, AuthorityKeyFile}

var errWrongKey = errors.New("is not the key that the log's first entry names")

// readKey reads one of the [keyFiles] in dir, and fails unless it is the key that the charter names.
func readKey(dir, name string, charter dag.Charter) (*identity.Key, error) {
	path := filepath.Join(dir, name)
	key, err := identity.ReadKey(path)
	if err != nil {
		return nil, err
	}
	fits := key.DID() == charter.Authority
	if name == logKeyFile {
		vkey, err := merkle.LogKey(charter.Origin, key.Public())
		if err != nil {
			return nil, err
		}
		fits = vkey == charter.LogKey
	}
	if !fits {
		return nil, fmt.Errorf("%s %w", path, errWrongKey)
	}
	return key, nil
}

// openKeys reads the keys. If one is lost, the ledger is on hold until it is opened with that key.
func (l *Ledger) openKeys() (err error) {
	keys := map[string]*identity.Key{}
	var faults []string
	for _, name := range keyFiles {
		key, err := readKey(l.folder.dir, name, l.charter)
		if err != nil {
			l.logger.Error("a key is lost, so the ledger serves only reads; put it back from a backup", "cause", err)
			faults = append(faults, name+" "+faultOfKey(err))
		}
		keys[name] = key
	}
	if faults != nil {
		l.keyHold = &Hold{Why: KeyLost, detail: strings.Join(faults, ", and ")}
	}
	l.logKey, l.authority = keys[logKeyFile], keys[AuthorityKeyFile]
	if l.logKey != nil {
		l.signer, err = merkle.NewSigner(l.charter.Origin, l.logKey)
	}
	return err
}

// faultOfKey says what is wrong with a key's file in words that anyone may read, and so without its path.
func faultOfKey(err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "is missing"
	case errors.Is(err, errWrongKey):
		return errWrongKey.Error()
	}
	return "is damaged or cannot be read"
}

// LostKeys names the key files that the folder does not have now: missing, damaged or of another key.
func (l *Ledger) LostKeys() (names []string) {
	for _, name := range keyFiles {
		if _, err := readKey(l.folder.dir, name, l.charter); err != nil {
			names = append(names, name)
		}
	}
	return names
}

// TakeKeys copies the keys that the folder has lost from another folder of the ledger, and names
// those that it has copied. A good key is never overwritten. The ledger uses them from its next start.
func (l *Ledger) TakeKeys(source string) (taken []string, _ error) {
	return copyKeys(source, l.folder.dir, l.LostKeys(), l.charter)
}

// copyKeys skips a key that the source has lost too.
func copyKeys(source, dir string, names []string, charter dag.Charter) (copied []string, _ error) {
	for _, name := range names {
		key, lost := readKey(source, name, charter)
		if lost != nil {
			continue
		}
		if err := shelf.Dir(dir).Write(name, key.PEM()); err != nil {
			return copied, err
		}
		copied = append(copied, name)
	}
	return copied, nil
}
