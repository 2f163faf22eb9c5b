package fair

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var a, b, c = Caller{ID: "a"}, Caller{ID: "b"}, Caller{ID: "c"}

func fill(r *Room, c Caller) (taken int64) {
	for r.Take(c, 1) {
		taken++
	}
	return taken
}

func TestRoomKeepsSpaceForANewcomer(t *testing.T) {
	r := NewRoom(1200)
	if first, second := fill(r, a), fill(r, b); first != 600 || second != 300 || !r.Fits(c, 150) || r.Fits(c, 151) {
		t.Errorf("the first got %d, and the second %d", first, second)
	}
	// As requests end and others come, the two draw level.
	for range 600 {
		r.Return(a, 1)
		r.Return(b, 1)
		fill(r, a)
		fill(r, b)
	}
	if r.held[a] != 401 || r.held[b] != 399 {
		t.Errorf("they hold %v", r.held)
	}
	r.Return(a, 401)
	if r.Return(b, 399); r.Used() != 0 || len(r.held) != 0 {
		t.Errorf("an empty room remembers %v", r.held)
	}
}

func TestNoCrowdOfAddressesKeepsOutAToken(t *testing.T) {
	r := NewRoom(1200)
	if address := (Caller{"0", true}); !r.Fits(address, r.Largest()) || r.Fits(address, r.Largest()+1) {
		t.Error("Largest is not what an address can take")
	}
	for i := range 2000 {
		fill(r, Caller{fmt.Sprint(i), true})
	}
	if crowd, token := r.Used(), fill(r, a); crowd != 299 || token != 450 {
		t.Errorf("the crowd got %d, and the token %d", crowd, token)
	}
}

// served lines callers up at a full gate, and returns the order of their turns, each of
// which takes a second.
func served(g *Gate, arrivals string) string {
	var order strings.Builder
	var mu sync.Mutex
	var all sync.WaitGroup
	for _, id := range arrivals {
		all.Go(func() {
			if caller := (Caller{ID: string(id)}); g.Enter(context.Background(), caller, 1) {
				mu.Lock()
				order.WriteRune(id)
				mu.Unlock()
				time.Sleep(time.Second)
				g.Leave(caller, 1)
			}
		})
		time.Sleep(time.Millisecond)
	}
	all.Wait()
	return order.String()
}

func TestGateOrder(t *testing.T) {
	for _, c := range []struct {
		capacity, each int64
		patience       time.Duration
		arrivals, want string
	}{
		{1, 1, time.Hour, "aaaaabbc", "aabcabaa"},
		{4, 4, time.Hour, "aaaaaaaabbbb", "aaaabbaabbaa"},
		{4, 2, time.Hour, "aaaab", "aabaa"},
		{1, 1, 2500 * time.Millisecond, "aaaaab", "aab"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := served(NewGate(c.capacity, c.each, c.patience), c.arrivals); got != c.want {
				t.Errorf("%+v: got %s", c, got)
			}
		})
	}
}

func TestGateLosesNothingToThoseWhoGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity, maxCost = 10, 4
		g, random := NewGate(capacity, 6, 5*time.Second), rand.New(rand.NewPCG(1, 0))
		seconds := func(n int) time.Duration { return time.Duration(random.IntN(n)) * time.Second }
		var inside, admitted atomic.Int64
		var all sync.WaitGroup
		for range 1000 {
			caller, cost := Caller{ID: fmt.Sprint(random.IntN(7))}, 1+random.Int64N(maxCost)
			arrives, stays, works := seconds(100), seconds(8), seconds(4)
			all.Go(func() {
				time.Sleep(arrives)
				ctx, cancel := context.WithTimeout(t.Context(), stays)
				defer cancel()
				if !g.Enter(ctx, caller, cost) {
					return
				}
				if admitted.Add(1); inside.Add(cost) >= capacity+maxCost {
					t.Error("too much is inside")
				}
				time.Sleep(works)
				inside.Add(-cost)
				g.Leave(caller, cost)
			})
		}
		all.Wait()
		if n := admitted.Load(); n < 100 || n > 900 || g.used != 0 || g.Waiting() != 0 || len(g.shares)+len(g.line) != 0 {
			t.Errorf("after %d turns the gate is %+v", n, g)
		}
	})
}
