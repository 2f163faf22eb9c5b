package parallel

import (
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestForCallsEachIndexOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(cores)
		for _, n := range []int{0, 1, stride - 1, stride, stride + 1, 5 * stride, 1001} {
			calls := make([]int, n)
			For(n, func(i int) { calls[i]++ })
			if i := slices.IndexFunc(calls, func(count int) bool { return count != 1 }); i >= 0 {
				t.Errorf("%d items on %d cores: item %d was done %d times", n, cores, i, calls[i])
			}
		}
	}
}

// The first items of two strides wait for each other, so one worker would hang.
func TestForRunsStridesAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	var arrived sync.WaitGroup
	arrived.Add(2)
	var met [2]bool
	For(2*stride, func(i int) {
		if i%stride == 0 {
			arrived.Done()
			arrived.Wait()
			met[i/stride] = true
		}
	})
	if met != [2]bool{true, true} {
		t.Errorf("For returned before its workers: %v", met)
	}
}
