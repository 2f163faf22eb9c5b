//go:build unix

package httpapi

import (
	"math"
	"syscall"
)

// maxFiles returns how many files and sockets the process may have open.
func maxFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
