// Package durable writes files that survive a power cut.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Create writes a new file, and never replaces one.
func Create(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(path) // half a file is worse than none
		return err
	}
	return SyncName(path)
}

// Remove deletes a file.
func Remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return SyncName(path)
}

// SyncName makes the creation, renaming or removal of path last.
func SyncName(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and journals names itself
	}
	dir, err := os.Open(filepath.Dir(filepath.Clean(path)))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
