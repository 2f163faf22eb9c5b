//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

type kind string

const (
	create   kind = "create"
	mkdir    kind = "mkdir"
	unlink   kind = "unlink"
	rename   kind = "rename"
	write    kind = "write"
	truncate kind = "truncate"
	fsync    kind = "sync"
	// lostSync is a sync that failed as it does on Linux: what it should have written can
	// still be read, but counts as clean, so no later sync writes it.
	lostSync kind = "lost sync"
)

// A call is a system call that changes the disk. A rename stays within its folder.
type call struct {
	kind     kind
	path, to string
	at       int64
	data     []byte
}

var randomPart = regexp.MustCompile(`[0-9a-f]{64}|\.\w{8}\.partial`)

// class is the same for a call in every run.
func (c call) class() string {
	return string(c.kind) + " " + randomPart.ReplaceAllString(filepath.Base(c.path), "*")
}

// A spot finds a call again in another run, where the work in the background interleaves otherwise.
type spot struct {
	class string
	nth   int
}

func (s spot) String() string { return fmt.Sprint(s.class, " ", s.nth) }

// A fault is a way for a call to fail.
type fault struct {
	name  string
	errno unix.Errno
	// lands is how many halves of the call take effect.
	lands int
	// lasts has the kinds of call that go on failing, until the disk is mended.
	lasts []kind
}

var (
	takesRoom = []kind{create, mkdir, write}
	// To the disk, a process that is killed is one whose calls have no more effect.
	killed = fault{"killed", unix.EIO, 0, []kind{create, mkdir, unlink, rename, write, truncate, fsync}}
	faults = []fault{
		{"error", unix.EIO, 0, nil},
		{"error, landed", unix.EIO, 2, nil},
		{"full", unix.ENOSPC, 0, takesRoom},
		{"full, landed", unix.ENOSPC, 2, takesRoom},
		{"full, half landed", unix.ENOSPC, 1, takesRoom},
		killed,
	}
)

func (f fault) String() string { return f.name }

func (f fault) fits(c call) bool { return f.lands != 1 || len(c.data) >= 2*sectorSize }

// A disk records the calls under a folder, and fails the one at a spot.
type disk struct {
	root  string
	spot  spot
	fault fault

	mu sync.Mutex
	// beforeSync, if set, runs while the child waits.
	beforeSync func(call)
	record     []call
	seen       int
	// struck is the call that failed, after struckAt others.
	struck   *call
	struckAt int
	mended   bool
	err      error
}

func (d *disk) take(c call) verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	if hook := d.beforeSync; hook != nil && c.kind == fsync {
		d.mu.Unlock()
		hook(c)
		d.mu.Lock()
	}
	if d.struck != nil && !d.mended && slices.Contains(d.fault.lasts, c.kind) {
		return ending(d.fault.errno)
	}
	if c.class() == d.spot.class {
		if d.seen++; d.seen == d.spot.nth {
			d.strike(c)
			return ending(d.fault.errno)
		}
	}
	if d.record = append(d.record, c); c.kind == fsync {
		return ending(0) // only the record needs it
	}
	return proceed
}

func (d *disk) strike(c call) {
	d.struck, d.struckAt = new(c), len(d.record)
	switch {
	case d.fault.lands == 0 && c.kind == fsync && d.fault.name != killed.name:
		c.kind = lostSync
	case d.fault.lands == 0 || !d.fault.fits(c):
		return
	case d.fault.lands == 1:
		c.data = c.data[:(c.at+int64(len(c.data)/2))/sectorSize*sectorSize-c.at]
	}
	d.record, d.err = append(d.record, c), d.perform(c)
}

// perform makes a call in the child's stead.
func (d *disk) perform(c call) error {
	switch path := filepath.Join(d.root, c.path); c.kind {
	case create:
		return os.WriteFile(path, nil, 0o600)
	case mkdir:
		return os.Mkdir(path, 0o700)
	case unlink:
		return os.Remove(path)
	case rename:
		return os.Rename(path, filepath.Join(filepath.Dir(path), c.to))
	case truncate:
		return os.Truncate(path, c.at)
	case write:
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			_, err = file.WriteAt(c.data, c.at)
		}
		return errors.Join(err, file.Close())
	}
	return nil
}

// now returns how many calls have been made.
func (d *disk) now() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.record)
}

// failed returns the call that has failed, unless the disk has been mended since.
func (d *disk) failed() *call {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.mended {
		return nil
	}
	return d.struck
}

func (d *disk) mend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.mended = true
}

func (d *disk) onSync(hook func(call)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.beforeSync = hook
}
