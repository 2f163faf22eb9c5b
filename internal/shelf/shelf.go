// Package shelf keeps small files: in a folder, or behind its interface in a database.
package shelf

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/textfile"
)

// maxSize is the most bytes in a file.
const maxSize = 4 << 20

// What a ledger's shelf holds for other packages.
const (
	// Tokens is a folder with a file for each token.
	Tokens = "tokens"
	// Witnessed is the newest checkpoint with a quorum.
	Witnessed = "witnessed"
	// Overruled lists the witnesses against whose refusal the operator has resumed the ledger.
	Overruled = "overruled"
)

// A Shelf holds files under names like "hold" or "tokens/1.json". It is safe for concurrent use.
type Shelf interface {
	// Read fails with [fs.ErrNotExist] for a file that is not there.
	Read(name string) ([]byte, error)
	// Has is a cheap way to learn that Read is worth trying.
	Has(name string) bool
	// Write replaces a file, whole or not at all.
	Write(name string, data []byte) error
	// Remove fails with [fs.ErrNotExist] for all but one of those who remove a file at once.
	Remove(name string) error
	// List returns the names in a folder, in order.
	List(folder string) ([]string, error)
}

// ReadOptional returns a file, or nil if it is not there.
func ReadOptional(from interface{ Read(string) ([]byte, error) }, name string) ([]byte, error) {
	data, err := from.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// A Dir is a [Shelf] in a folder. What it has changed survives a power cut.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Read implements [Shelf].
func (d Dir) Read(name string) ([]byte, error) {
	return textfile.Load(d.path(name), maxSize, func(file []byte) ([]byte, error) { return file, nil })
}

// Has implements [Shelf].
func (d Dir) Has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// Write implements [Shelf].
func (d Dir) Write(name string, data []byte) error {
	if folder := path.Dir(name); folder != "." {
		if err := os.MkdirAll(d.path(folder), 0o700); err != nil {
			return err
		}
	}
	return durable.Replace(d.path(name), 0o600, durable.Bytes(data))
}

// Remove implements [Shelf].
func (d Dir) Remove(name string) error { return durable.Remove(d.path(name)) }

// List implements [Shelf].
func (d Dir) List(folder string) (names []string, _ error) {
	// A removal whose sync failed may not last, and what is listed as gone must.
	err := durable.SyncName(d.path(folder + "/any"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entries, readErr := os.ReadDir(d.path(folder))
	err = errors.Join(err, readErr)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".partial") {
			names = append(names, folder+"/"+entry.Name())
		}
	}
	return names, err
}
