//go:build linux && (amd64 || arm64)

package faulttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pocc-ledger/pocc/internal/must"
)

// A child is the process that runs the product, as its parent sees it.
type child struct {
	t       *testing.T
	proc    string
	memory  *os.File
	orders  *json.Encoder
	answers *json.Decoder
	// disk gets the calls that change what is under its root.
	disk atomic.Pointer[disk]
}

func startChild(t *testing.T) *child {
	pair := must.Get(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	ours, theirs := os.NewFile(uintptr(pair[0]), "child"), os.NewFile(uintptr(pair[1]), "parent")
	cmd := exec.Command(must.Get(os.Executable())(t))
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = append(os.Environ(), childVariable+"=1", "GORACE=halt_on_error=1"), []*os.File{theirs}, os.Stderr
	must.Do(t, errors.Join(cmd.Start(), theirs.Close()))
	c := &child{t: t, proc: fmt.Sprint("/proc/", cmd.Process.Pid), orders: json.NewEncoder(ours), answers: json.NewDecoder(ours)}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		serving.Wait()
		_, _ = ours.Close(), c.memory.Close()
	})
	calls, err := receiveListener(ours)
	if err == nil {
		c.memory, err = os.Open(c.proc + "/mem")
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must.Do(t, err)
	serving.Go(func() {
		var answering sync.WaitGroup
		for n, more := calls.next(); more; n, more = calls.next() {
			answering.Go(func() { calls.answer(n, c.judge(n)) })
		}
		answering.Wait()
		_ = unix.Close(int(calls))
	})
	return c
}

// tell returns the URL of the child's server, if it has one.
func (c *child) tell(o order) (string, error) {
	var a answer
	if err := errors.Join(c.orders.Encode(o), c.answers.Decode(&a)); err != nil {
		return "", fmt.Errorf("the child has died: %w", err)
	}
	if a.Failure != "" {
		return "", errors.New(a.Failure)
	}
	return a.URL, nil
}

func (c *child) judge(n notice) verdict {
	d := c.disk.Load()
	if d == nil {
		return proceed
	}
	if call, changes := c.decode(n, d.root); changes {
		return d.take(call)
	}
	return proceed
}

// decode reports whether a call is about to change or sync something under root.
func (c *child) decode(n notice, root string) (_ call, changes bool) {
	a, path := n.args, c.pathOf(n.args[0])
	if n.number == unix.SYS_OPENAT || n.number == unix.SYS_MKDIRAT || n.number == unix.SYS_UNLINKAT || n.number == unix.SYS_RENAMEAT {
		path = c.pathAt(a[0], a[1])
	}
	name, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(name) {
		return call{}, false
	}
	if _, err := os.Lstat(filepath.Dir(path)); err != nil {
		return call{}, false
	}
	info, absent := os.Lstat(path)
	switch n.number {
	case unix.SYS_OPENAT:
		if absent == nil {
			return call{kind: truncate, path: name}, a[2]&unix.O_TRUNC != 0
		}
		return call{kind: create, path: name}, a[2]&unix.O_CREAT != 0
	case unix.SYS_MKDIRAT:
		return call{kind: mkdir, path: name}, absent != nil
	case unix.SYS_UNLINKAT:
		within, _ := os.ReadDir(path)
		return call{kind: unlink, path: name}, absent == nil && info.IsDir() == (a[2]&unix.AT_REMOVEDIR != 0) && len(within) == 0
	case unix.SYS_RENAMEAT:
		return call{kind: rename, path: name, to: filepath.Base(c.pathAt(a[2], a[3]))}, true
	case unix.SYS_WRITE:
		return call{kind: write, path: name, at: c.position(a[0]), data: c.read(a[1], a[2])}, true
	case unix.SYS_PWRITE64:
		return call{kind: write, path: name, at: int64(a[3]), data: c.read(a[1], a[2])}, true
	case unix.SYS_FTRUNCATE:
		return call{kind: truncate, path: name, at: int64(a[1])}, true
	}
	return call{kind: fsync, path: name}, true
}

func (c *child) pathOf(fd uint64) string {
	path, _ := os.Readlink(fmt.Sprint(c.proc, "/fd/", int32(fd))) // the tests name no file by the working folder
	return path
}

func (c *child) pathAt(dir, address uint64) string {
	name := make([]byte, unix.PathMax)
	_, _ = c.memory.ReadAt(name, int64(address)) // the mapping may end after the name
	if name, _, _ = bytes.Cut(name, []byte{0}); filepath.IsAbs(string(name)) {
		return string(name)
	}
	return filepath.Join(c.pathOf(dir), string(name))
}

func (c *child) read(address, length uint64) []byte {
	data := make([]byte, length)
	if _, err := c.memory.ReadAt(data, int64(address)); err != nil {
		c.t.Error(err)
	}
	return data
}

func (c *child) position(fd uint64) (at int64) {
	info, _ := os.ReadFile(fmt.Sprint(c.proc, "/fdinfo/", fd))
	if _, err := fmt.Sscan(strings.TrimPrefix(string(info), "pos:"), &at); err != nil {
		c.t.Error(err)
	}
	return at
}
