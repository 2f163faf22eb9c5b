package book

import (
	"time"

	"github.com/pocc-ledger/pocc/problem"
)

// Lifetime reads the valid_seconds of a request, in which 0 asks for the usual.
func Lifetime(seconds uint64, usual, most time.Duration) (time.Duration, error) {
	switch {
	case seconds == 0:
		return usual, nil
	case seconds > Seconds(most):
		return 0, problem.At("/valid_seconds", problem.BadRequest, "valid_seconds may be at most %d, which is %d days", Seconds(most), most/(24*time.Hour))
	}
	return time.Duration(seconds) * time.Second, nil
}

// Seconds spells a lifetime for a request. It rounds up, so that none turns into the usual.
func Seconds(lifetime time.Duration) uint64 {
	return uint64((max(lifetime, 0) + time.Second - 1) / time.Second)
}
