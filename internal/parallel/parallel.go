// Package parallel spreads a loop over all cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// stride is how many items a worker takes at a time: enough to pay for waking
// it, and few enough that the last worker does not finish long after the first.
const stride = 16

// cores lets only as many workers run as there are cores, over all loops. Go shares
// time evenly among goroutines, so a crowd of them would starve the lone ones that
// everything else waits for, such as the sequencer and the index's fold.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// For calls do(0) to do(n-1), in no fixed order, and returns when all are done.
// A short loop runs on the calling goroutine alone. Do must only compute: it may
// not wait, or run a loop of its own.
func For(n int, do func(i int)) {
	Ranges(n, func(start, end int) {
		for i := start; i < end; i++ {
			do(i)
		}
	})
}

// Ranges is [For] with a few items a call, from start to end-1.
func Ranges(n int, do func(start, end int)) {
	if n > 0 && n <= stride {
		do(0, n)
		return
	}
	var next atomic.Int64
	work := func() {
		cores <- struct{}{}
		defer func() { <-cores }()
		for {
			start := int(next.Add(stride)) - stride
			if start >= n {
				return
			}
			do(start, min(start+stride, n))
			runtime.Gosched() // the sequencer may be waiting for this core
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+stride-1)/stride) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
