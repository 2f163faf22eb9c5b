// Package parallel spreads a loop over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// stride is how many items a worker takes at a time: enough to pay for waking
// it, and few enough that the last worker does not finish long after the first.
const stride = 8

// For calls do(0) to do(n-1), in no fixed order, and returns when all are done.
// A short loop runs on the calling goroutine alone.
func For(n int, do func(i int)) {
	Ranges(n, func(start, end int) {
		for i := start; i < end; i++ {
			do(i)
		}
	})
}

// Ranges is [For] with a few items a call, from start to end-1.
func Ranges(n int, do func(start, end int)) {
	var next atomic.Int64
	work := func() {
		for {
			start := int(next.Add(stride)) - stride
			if start >= n {
				return
			}
			do(start, min(start+stride, n))
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+stride-1)/stride) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
