package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	// maxSending is how many requests a client has under way before appends begin to share them.
	maxSending = 6
	// Several batches of maxRiders keep a ledger busier than one large one.
	maxRiders = 256
	// An action with more content goes alone. A batch is full at maxRide, which escapes can double.
	maxShared = 64 << 10
	maxRide   = 4 << 20
)

// A gatherer lets the appends of many goroutines share requests. There is no timer: an
// append waits only while others are under way, and then goes with all that have waited.
type gatherer struct {
	mu      sync.Mutex
	sending int
	waiting []*rider
}

// A rider is an append that waits for its turn.
type rider struct {
	ctx    context.Context
	action *schema.Signed
	// done is closed once one of the next two is set, or neither if it must go alone.
	done   chan struct{}
	record *Record
	err    error
}

func sizeOf(action *schema.Signed) int {
	if action.Attached == nil {
		return len(action.Bytes())
	}
	return len(action.Bytes()) + len(action.Attached.Data)
}

func (c *Client) gather(ctx context.Context, action *schema.Signed) (*Record, error) {
	g := c.gatherer
	g.mu.Lock()
	if g.sending < maxSending {
		g.sending++
		g.mu.Unlock()
		defer c.sendNext()
		return c.appendAlone(ctx, action)
	}
	r := &rider{ctx: ctx, action: action, done: make(chan struct{})}
	g.waiting = append(g.waiting, r)
	g.mu.Unlock()
	select {
	case <-r.done:
	case <-ctx.Done():
		return nil, &UnconfirmedError{Actions: []*schema.Signed{action}, Err: ctx.Err()}
	}
	if r.record == nil && r.err == nil {
		return c.appendAlone(ctx, action)
	}
	return r.record, r.err
}

// sendNext passes the place of a request that has ended to those who wait.
func (c *Client) sendNext() {
	g := c.gatherer
	g.mu.Lock()
	defer g.mu.Unlock()
	var riders []*rider
	for size := 0; len(g.waiting) > 0 && len(riders) < maxRiders && size < maxRide; g.waiting = g.waiting[1:] {
		if r := g.waiting[0]; r.ctx.Err() == nil {
			riders, size = append(riders, r), size+sizeOf(r.action)
		}
	}
	if riders == nil {
		g.sending, g.waiting = g.sending-1, nil
		return
	}
	go func() {
		defer c.sendNext()
		c.carry(riders)
	}()
}

// carry gives each rider the answer that it would have had alone. A batch is logged whole or
// not at all, and a member's fault may lie in another that was not logged either, as when two
// race. So the rest go again first, and those at fault then ask for themselves.
func (c *Client) carry(all []*rider) {
	ctx, cancel := whileWanted(all)
	defer func() {
		cancel()
		for _, r := range all {
			close(r.done)
		}
	}()
	for riders := slices.Clone(all); len(riders) > 0; {
		actions := make([]*schema.Signed, len(riders))
		for i, r := range riders {
			actions[i] = r.action
		}
		records, err := c.AppendBatch(ctx, actions)
		for i, record := range records {
			riders[i].record = record
		}
		if unconfirmed, ok := errors.AsType[*UnconfirmedError](err); ok {
			for _, r := range riders {
				r.err = &UnconfirmedError{Actions: []*schema.Signed{r.action}, Err: unconfirmed.Err}
			}
			return
		}
		if errors.Is(err, ErrEvidence) {
			for _, r := range riders {
				r.err = err
			}
			return
		}
		refusal, _ := errors.AsType[*problem.Error](err)
		if refusal == nil {
			return
		}
		for _, member := range refusal.Errors {
			if uint(member.Position) < uint(len(riders)) {
				riders[member.Position] = nil
			}
		}
		if riders = slices.DeleteFunc(riders, func(r *rider) bool { return r == nil }); len(riders) == len(actions) {
			return
		}
	}
}

// whileWanted returns a context that ends once those of all the riders have.
func whileWanted(riders []*rider) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(riders[0].ctx))
	var left atomic.Int64
	stops := map[<-chan struct{}]func() bool{}
	left.Store(1)
	leave := func() {
		if left.Add(-1) == 0 {
			cancel()
		}
	}
	for _, r := range riders {
		if done := r.ctx.Done(); stops[done] == nil {
			left.Add(1)
			stops[done] = context.AfterFunc(r.ctx, leave)
		}
	}
	leave()
	return ctx, func() {
		cancel()
		for _, stop := range stops {
			stop()
		}
	}
}
