package auth

import (
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/api"
)

const (
	maxRate = 1_000_000
	// burst is how far ahead of its rate a token may get. It is more than the second for
	// which a refused caller waits, so that such a caller still gets its full rate.
	burst = 2 * time.Second
)

// A meter is not a rate.Limiter, which would never pass a batch larger than its burst.
type meter struct {
	mu sync.Mutex
	// due is when all that was spent will have been earned.
	due time.Time
}

// Spend raises what a request counts for against a token's rate from paid to cost, and
// returns 0, or else counts it for nothing and returns how long the token must wait. A
// token with any credit can spend any amount, and then waits for that much longer.
func (s *Store) Spend(token *api.Token, paid, cost int, now time.Time) time.Duration {
	found, ok := s.meters.Load(token.ID)
	if !ok {
		found, _ = s.meters.LoadOrStore(token.ID, new(meter))
	}
	m, each := found.(*meter), time.Second/time.Duration(token.Rate)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.due = m.due.Add(-time.Duration(paid) * each); m.due.Before(now) {
		m.due = now
	}
	if wait := m.due.Sub(now) + each - burst; wait > 0 {
		return wait
	}
	m.due = m.due.Add(time.Duration(cost) * each)
	return 0
}
