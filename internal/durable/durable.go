// Package durable writes files that survive a power cut.
package durable

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Create writes a new file, and never replaces one.
func Create(path string, data []byte, mode fs.FileMode) error {
	if err := create(path, mode, Bytes(data)); err != nil {
		return err
	}
	return SyncName(path)
}

// Replace gives path what write produces, or if that fails leaves it as it was.
// It writes through a link, and refuses to put a file in the place of a folder, a
// pipe or a device.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file; name one, or a new one", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft := path + "." + rand.Text()[:8] + draftSuffix
	if err := create(draft, mode, write); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return SyncName(path)
}

const draftSuffix = ".partial"

// DraftOf returns the path that a file was to get, if it is the draft of a [Replace].
func DraftOf(draft string) (path string, ok bool) {
	path, ok = strings.CutSuffix(draft, draftSuffix)
	return strings.TrimSuffix(path, filepath.Ext(path)), ok
}

// Publish is [Replace] for a file that all can read, whatever the umask.
func Publish(path string, data []byte) error {
	return Replace(path, 0o644, func(w io.Writer) error {
		_ = w.(*os.File).Chmod(0o644) // a file system without modes may refuse
		return Bytes(data)(w)
	})
}

func create(path string, mode fs.FileMode, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		_ = os.Remove(path) // half a file is worse than none
	}
	return err
}

// Bytes returns a function that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Remove deletes a file.
func Remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return SyncName(path)
}

// Folder makes a private folder, with its parents, if there is none. Either way its name lasts,
// and so do those in it and in its own folders: a process that failed or was killed may have
// changed one, which can then be seen but would not survive a power cut.
func Folder(path string) error {
	if err := mkdirAll(filepath.Clean(path)); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, unlessForeign(syncFolder(filepath.Join(path, entry.Name()))))
		}
	}
	return errors.Join(err, syncFolder(path))
}

// mkdirAll syncs each name before it makes the next, so of those that exist only the last can be in doubt.
func mkdirAll(path string) error {
	_, err := os.Stat(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = mkdirAll(parent); err == nil {
			err = os.MkdirAll(path, 0o700)
		}
	}
	if err != nil {
		return err
	}
	return unlessForeign(SyncName(path))
}

// unlessForeign passes over a folder that is another user's, or on a read-only file system.
func unlessForeign(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}

// Rewrite writes a part of a file over itself, so that the next sync covers it even if one
// has failed before; see [Fuse].
func Rewrite(file *os.File, offset, length int64) error {
	_, err := io.CopyN(io.NewOffsetWriter(file, offset), io.NewSectionReader(file, offset, length), length)
	return err
}

// SyncName makes the creation, renaming or removal of path last.
func SyncName(path string) error { return syncFolder(filepath.Dir(filepath.Clean(path))) }

// SyncPath is [SyncName] for path and each folder on the way to it.
func SyncPath(path string) error {
	path, err := filepath.Abs(path)
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		err = unlessForeign(SyncName(path))
	}
	return err
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and journals names itself
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
