//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watched are the calls by which Go changes files. If the product came to use another, the
// record would not add up to the real folder, which each run checks.
var watched = []uint32{
	unix.SYS_OPENAT, unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT,
	unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC,
}

// submitToParent makes each watched call of this process wait for the parent's verdict.
func submitToParent(parent *os.File) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for i, number := range watched {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(watched) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the last flag, a signal would restart a call that the parent has recorded.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return errors.Join(unix.Sendmsg(int(parent.Fd()), []byte{0}, unix.UnixRights(int(listener)), nil, 0), unix.Close(int(listener)))
}

// A listener gets the calls of a child.
type listener int

func receiveListener(child *os.File) (listener, error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(child.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	messages, _ := unix.ParseSocketControlMessage(control[:n])
	if len(messages) == 0 {
		return 0, errors.Join(errors.New("the child could not set its seccomp filter, which takes Linux 5.19"), err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return listener(fds[0]), nil
}

// A notice is the kernel's struct seccomp_notif, and a verdict its seccomp_notif_resp.
type notice struct {
	id     uint64
	_      [2]uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

type verdict struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

var proceed = verdict{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// ending ends a call without running it, with success if errno is 0.
func ending(errno unix.Errno) verdict { return verdict{errno: -int32(errno)} }

// next returns false once the child has gone.
func (l listener) next() (notice, bool) {
	for {
		ready := []unix.PollFd{{Fd: int32(l), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		}
		var n notice
		if ready[0].Revents&unix.POLLIN == 0 {
			return n, false
		}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno == 0 {
			return n, true
		}
	}
}

func (l listener) answer(n notice, v verdict) {
	v.id = n.id
	for errno := unix.EINTR; errno == unix.EINTR; { // otherwise it fails only if the child has gone
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(l), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&v)))
	}
}
