package boltfile

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// damage is the value of a panic that reports what is wrong with a file's contents.
type damage string

// Damagef returns the value with which code inside a transaction panics when it finds the file
// damaged. The transaction then fails with [ErrDamaged].
func Damagef(format string, args ...any) any { return damage(fmt.Sprintf(format, args...)) }

// readFailure is the value of a panic that reports a failed system call, which says nothing
// about the file's contents.
type readFailure struct{ error }

// guard turns a panic in use into an error. That is [ErrDamaged] only if the file is to blame:
// our own checks said so, bbolt tripped over a page, or a read ran off the memory map. Any other
// panic is a bug in the caller, which no rebuild or repair would mend.
func (f *File) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case readFailure:
			err = cause.error
		case damage, interface{ Addr() uintptr }:
			err = fmt.Errorf("%s is %w: %v", f.path, ErrDamaged, cause)
		default:
			if panickedInBolt() {
				err = fmt.Errorf("%s is %w: %v", f.path, ErrDamaged, cause)
			} else {
				err = fmt.Errorf("a bug in poccd, met while using %s; please report it: %v\n%s", f.path, cause, debug.Stack())
			}
		}
	}()
	return use()
}

// panickedInBolt reports whether the panic that is being recovered began in bbolt, or in a part
// of the standard library that bbolt called. It must run within the deferred function.
func panickedInBolt() bool {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	belowPanic := false
	for {
		frame, more := frames.Next()
		switch {
		case !belowPanic:
			belowPanic = frame.Function == "runtime.gopanic"
		case !isStandard(frame.Function):
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
		if !more {
			return false
		}
	}
}

// isStandard reports whether a function is in the standard library, whose import paths do not
// begin with a domain name.
func isStandard(function string) bool {
	first, _, hasSlash := strings.Cut(function, "/")
	return !hasSlash || !strings.Contains(first, ".")
}
