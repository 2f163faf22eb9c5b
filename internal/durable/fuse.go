package durable

import (
	"errors"
	"fmt"
	"sync"
)

// ErrStopped matches the error of a write that has blown a [Fuse], and of each after it.
var ErrStopped = errors.New("writing has stopped; see to the disk, and restart")

// A Fuse runs the writes to a file one at a time, and none after one has failed.
//
// A failed write may have landed. And Linux reports a failed sync once, to whichever
// caller comes first: the next succeeds, though the data is only in the page cache.
type Fuse struct {
	mu    sync.Mutex
	blown error
}

// Do runs write, unless an earlier one has failed.
func (f *Fuse) Do(write func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blown == nil {
		if f.blown = write(); f.blown != nil && !errors.Is(f.blown, ErrStopped) {
			f.blown = fmt.Errorf("%w; %w", f.blown, ErrStopped)
		}
	}
	return f.blown
}
