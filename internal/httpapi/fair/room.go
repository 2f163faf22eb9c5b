// Package fair shares what a server has too little of among its callers. A [Room] is
// for what they hold at their own pace, and a [Gate] for the server's work.
package fair

import "sync"

// A Caller is a token, or an address that showed none.
type Caller struct {
	ID        string
	Tokenless bool
}

// A Room lets no caller hold more than is left free. So one alone gets half, n greedy
// ones tend to 1/(n+1) each, and a newcomer finds space with nobody being evicted.
// Addresses are cheap, so the tokenless share a quarter of it by the same rule.
type Room struct {
	mu                        sync.Mutex
	capacity, used, tokenless int64
	held                      map[Caller]int64
}

// NewRoom returns an empty room.
func NewRoom(capacity int64) *Room { return &Room{capacity: capacity, held: map[Caller]int64{}} }

// Largest is the most that any caller can take of an empty room.
func (r *Room) Largest() int64 { return r.capacity / 8 }

func (r *Room) fits(c Caller, n int64) bool {
	free := r.capacity - r.used
	if c.Tokenless {
		free = min(free, r.capacity/4-r.tokenless)
	}
	return r.held[c]+n <= free-n
}

// Fits reports whether Take would succeed now.
func (r *Room) Fits(c Caller, n int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fits(c, n)
}

// Take reports whether the caller has been given n more.
func (r *Room) Take(c Caller, n int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	fits := r.fits(c, n)
	if fits {
		r.add(c, n)
	}
	return fits
}

// Return gives back what was taken.
func (r *Room) Return(c Caller, n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(c, -n)
}

func (r *Room) add(c Caller, n int64) {
	if r.used += n; c.Tokenless {
		r.tokenless += n
	}
	if held := r.held[c] + n; held == 0 {
		delete(r.held, c)
	} else {
		r.held[c] = held
	}
}

// Used returns what all callers hold.
func (r *Room) Used() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used
}
