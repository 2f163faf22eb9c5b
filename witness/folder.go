package witness

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Store keeps a few small files.
type Store interface {
	// Read fails with [fs.ErrNotExist] for a file that was never written.
	Read(name string) ([]byte, error)
	// Write replaces a file, whole or not at all. Once it has returned nil, the file
	// survives a power cut.
	Write(name string, data []byte) error
}

const (
	keyFile = "witness.key"
	// vkeyFile holds the name, and is written last: nothing is signed before it exists.
	vkeyFile = "witness.vkey"
	lockFile = "lock"
	// formatFile is how a later format will keep this release out.
	formatFile = "format"
)

// A Folder is a witness's key and memory, locked by this process.
type Folder struct {
	shelf.Dir
	Cosigner *merkle.Cosigner
	lock     *flock.Flock
}

// OpenFolder opens a witness's folder, and makes a new witness if it is absent or
// empty. An empty name stands for the one that it has, or for a random one.
func OpenFolder(dir, name string) (*Folder, error) {
	if _, err := merkle.NewCosigner(cmp.Or(name, "any"), identity.GenerateKey()); err != nil {
		return nil, err
	}
	if err := durable.Folder(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if named, err := shelf.Dir(dir).Read(formatFile); err == nil && has(keyFile) {
		return nil, fmt.Errorf("%s says %.80q, but this release reads only a witness's folder of format 1, which has no such file; a newer release may have written it",
			filepath.Join(dir, formatFile), textfile.Trim(named))
	}
	for _, entry := range entries {
		// A creation that was cut short leaves no more than these, and has signed nothing.
		early := slices.Contains([]string{lockFile, "lost+found", keyFile}, entry.Name()) || strings.HasSuffix(entry.Name(), ".partial")
		if !early && (!has(keyFile) || !has(vkeyFile)) {
			return nil, fmt.Errorf("%s holds %q, but not both %s and %s; name a witness's folder or a new one, or restore those, since a new key would be another witness", dir, entry.Name(), keyFile, vkeyFile)
		}
	}
	f := &Folder{Dir: shelf.Dir(dir), lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is in use by another witness; stop that one first, since two could cosign a fork between them", dir)
	}
	if err == nil {
		err = f.openKey(name)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) openKey(name string) error {
	vkey, err := f.Read(vkeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return f.create(cmp.Or(name, "witness-"+strings.ToLower(rand.Text()[:8])))
	}
	key, keyErr := identity.ReadKey(filepath.Join(string(f.Dir), keyFile))
	if err := cmp.Or(err, keyErr); err != nil {
		return err
	}
	has, _, _ := strings.Cut(textfile.Trim(vkey), "+")
	if f.Cosigner, err = merkle.NewCosigner(has, key); err != nil || f.Cosigner.Key != textfile.Trim(vkey) {
		return fmt.Errorf("%s and %s in %s are not of one key; restore them", keyFile, vkeyFile, f.Dir)
	}
	if name != "" && name != has {
		return fmt.Errorf("%s holds the witness %q, not %q; a name is part of the key, so leave it out or use another folder", f.Dir, has, name)
	}
	return nil
}

func (f *Folder) create(name string) (err error) {
	key := identity.GenerateKey()
	if f.Cosigner, err = merkle.NewCosigner(name, key); err != nil {
		return err
	}
	if err := durable.Replace(filepath.Join(string(f.Dir), keyFile), 0o600, durable.Bytes(key.PEM())); err != nil {
		return err
	}
	return f.Write(vkeyFile, []byte(f.Cosigner.Key+"\n"))
}

// Close releases the folder.
func (f *Folder) Close() error { return f.lock.Close() }
