package fair

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"
)

// A Gate bounds the work that is under way. The next turn goes to the caller that has
// the least inside, so slow work counts for more than quick work, and a long line
// delays only its own caller.
type Gate struct {
	capacity, each int64
	patience       time.Duration

	mu      sync.Mutex
	used    int64
	waiting int64
	shares  map[Caller]*share
	// line has the shares with waiters, the one that was served longest ago first. While
	// there is capacity, each of them has as much inside as one caller may.
	line []*share
}

type share struct {
	inside  int64
	waiters list.List
}

type waiter struct {
	cost     int64
	admitted chan struct{}
}

// NewGate returns a gate that admits work while less than capacity is inside, and less
// than each of the same caller's. Work waits for no longer than patience.
func NewGate(capacity, each int64, patience time.Duration) *Gate {
	return &Gate{capacity: capacity, each: each, patience: patience, shares: map[Caller]*share{}}
}

// Enter waits for a turn, and reports whether it came. If so, Leave must follow.
// The cost must be positive.
func (g *Gate) Enter(ctx context.Context, c Caller, cost int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.shares[c]
	if s == nil {
		s = new(share)
		g.shares[c] = s
	}
	if g.used < g.capacity && s.inside < g.each {
		g.used, s.inside = g.used+cost, s.inside+cost
		return true
	}
	if s.waiters.Len() == 0 {
		g.line = append(g.line, s)
	}
	w := waiter{cost, make(chan struct{})}
	place := s.waiters.PushBack(w)
	g.waiting++

	g.mu.Unlock()
	select {
	case <-w.admitted:
	case <-time.After(g.patience):
	case <-ctx.Done():
	}
	g.mu.Lock()

	select {
	case <-w.admitted:
		return true
	default:
	}
	g.waiting--
	if s.waiters.Remove(place); s.waiters.Len() == 0 {
		g.line = slices.DeleteFunc(g.line, func(other *share) bool { return other == s })
	}
	g.forget(c, s)
	return false
}

// Leave ends a turn.
func (g *Gate) Leave(c Caller, cost int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.shares[c]
	g.used, s.inside = g.used-cost, s.inside-cost
	g.forget(c, s)
	for more := true; more && g.used < g.capacity; {
		more = g.admitNext()
	}
}

func (g *Gate) admitNext() bool {
	next, least := -1, g.each
	for i := 0; i < len(g.line) && least > 0; i++ {
		if inside := g.line[i].inside; inside < least {
			next, least = i, inside
		}
	}
	if next < 0 {
		return false
	}
	s := g.line[next]
	w := s.waiters.Remove(s.waiters.Front()).(waiter)
	if g.line = slices.Delete(g.line, next, next+1); s.waiters.Len() > 0 {
		g.line = append(g.line, s)
	}
	g.used, s.inside, g.waiting = g.used+w.cost, s.inside+w.cost, g.waiting-1
	close(w.admitted)
	return true
}

func (g *Gate) forget(c Caller, s *share) {
	if s.inside == 0 && s.waiters.Len() == 0 {
		delete(g.shares, c)
	}
}

// Waiting returns how many wait for a turn.
func (g *Gate) Waiting() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.waiting
}
