package witness_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness"
)

// These tests run on synctest's clock, which moves only while all goroutines wait. So a
// call that takes no time has waited for no timer.

// A network is three witnesses, of which the policy needs two. It takes the place of the
// default transport.
type network struct {
	t      *testing.T
	posts  [3]post
	policy *merkle.Policy
	// delay is how long each takes to answer. One with a negative delay is down.
	delay [3]atomic.Int64
	calls [3]atomic.Int64
}

const down, hung = -1, int64(time.Hour)

func onNetwork(t *testing.T, test func(*testing.T, *network)) {
	synctest.Test(t, func(t *testing.T) {
		n, usual := &network{t: t}, outbound.Client.Transport
		file := merkle.PolicyFile(newLog(t, "", 0).LogKey)
		for i := range n.posts {
			n.posts[i] = newPost(t, i, new(disk))
			file = must.Get(merkle.AddWitness(file, fmt.Sprint("w", i), n.posts[i].cosigner.Key, fmt.Sprintf("http://%d.invalid/", i), ""))(t)
		}
		n.policy, outbound.Client.Transport = must.Get(merkle.ParsePolicy(file))(t), n
		t.Cleanup(func() { outbound.Client.Transport = usual })
		test(t, n)
	})
}

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	i := r.URL.Host[0] - '0'
	n.calls[i].Add(1)
	if delay := n.delay[i].Load(); delay == down {
		return nil, errors.New("connection refused")
	} else if delay > 0 {
		select {
		case <-time.After(time.Duration(delay)):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	answer := httptest.NewRecorder()
	n.posts[i].Handler().ServeHTTP(answer, r)
	return answer.Result(), nil
}

func (n *network) collect(log *memLog, d *disk) *witness.Collector {
	c := must.Get(witness.Collect(log, n.policy, d, quiet, witness.Timing{}))(n.t)
	n.t.Cleanup(c.Close)
	return c
}

// await checks that a quorum has cosigned size entries within a time.
func (n *network) await(c *witness.Collector, size uint64, within time.Duration) {
	n.t.Helper()
	start := time.Now()
	got := must.Get(n.policy.Open(must.Get(c.Await(n.t.Context(), size))(n.t).Note))(n.t)
	if took := time.Since(start); got.Size < size || took > within {
		n.t.Fatalf("asked for %d entries, it gave %d after %v", size, got.Size, took)
	}
}

func TestNoTimerStandsBeforeAWaiter(t *testing.T) {
	for _, third := range []int64{0, int64(time.Second), hung, down} {
		onNetwork(t, func(t *testing.T, n *network) {
			n.delay[2].Store(third)
			log := newLog(t, "a", 1)
			c := n.collect(log, new(disk))
			for size := range uint64(10) {
				log.growTo(size + 1)
				n.await(c, size+1, 0)
			}
		})
	}
}

// Anyone can bring a witness a checkpoint that the log has published.
func TestAWitnessThatWasBroughtANewerCheckpointIsNotAtFault(t *testing.T) {
	onNetwork(t, func(t *testing.T, n *network) {
		log := newLog(t, "a", 3)
		for i := range n.posts {
			n.delay[i].Store(int64(time.Millisecond))
		}
		c := n.collect(log, new(disk))
		log.growTo(5)
		for _, p := range n.posts {
			p.offer(log.request(0, 5), 200)
		}
		n.await(c, 3, 3*time.Millisecond)
	})
}

func TestWitnessesOfUnequalSpeedMeetOnABusyLog(t *testing.T) {
	onNetwork(t, func(t *testing.T, n *network) {
		n.delay[1].Store(int64(700 * time.Millisecond))
		n.delay[2].Store(down)
		log := newLog(t, "a", 1)
		c, grown := n.collect(log, new(disk)), make(chan struct{})
		go func() {
			defer close(grown)
			for size := range uint64(60) {
				log.growTo(size + 2)
				time.Sleep(100 * time.Millisecond)
			}
		}()
		for range 4 {
			n.await(c, c.Newest().Size, 2*700*time.Millisecond)
		}
		<-grown
	})
}

func TestWithNobodyWaitingWitnessesAreSparedButKeptUp(t *testing.T) {
	onNetwork(t, func(t *testing.T, n *network) {
		n.delay[2].Store(down)
		log := newLog(t, "a", 1)
		c := n.collect(log, new(disk))
		for size := range uint64(100) {
			log.growTo(size + 1)
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Second)
		if n.posts[0].holds(log.at(100)); n.calls[0].Load() > 6 {
			t.Errorf("a second of appends took %d calls", n.calls[0].Load())
		}
		fresh := must.Get(n.policy.Fresh(31*time.Second, time.Now))(t)
		for range 20 {
			time.Sleep(29 * time.Second)
			must.Get(fresh.Open(c.Newest().Note))(t)
		}
		if calls := n.calls[2].Load(); calls > 20 {
			t.Errorf("a witness that is down was called %d times in ten minutes", calls)
		}
		n.delay[2].Store(0)
		time.Sleep(time.Minute + time.Second)
		if got := c.Newest(); len(got.Witnesses) != 3 {
			t.Errorf("with all three back, it is %s", got.Vouching())
		}
	})
}

func TestAWaitEndsWithTheQuorumOrWithWhoIsMissing(t *testing.T) {
	onNetwork(t, func(t *testing.T, n *network) {
		n.delay[1].Store(down)
		n.delay[2].Store(hung)
		log := newLog(t, "a", 3)
		c, start := n.collect(log, new(disk)), time.Now()
		_, err := c.Await(t.Context(), 3)
		if wantError(t, err, "still missing: w1, w2."); !errors.Is(err, problem.Unavailable) || time.Since(start) != 10*time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		time.Sleep(10 * time.Minute)
		n.delay[1].Store(0)
		n.await(c, 3, 100*time.Millisecond) // however long its rest had become

		n.delay[1].Store(down)
		log.growTo(4)
		start = time.Now()
		time.AfterFunc(time.Second, c.Close)
		if _, err := c.Await(t.Context(), 4); err == nil || time.Since(start) != time.Second {
			t.Errorf("closed after a second, it ended after %v: %v", time.Since(start), err)
		}
	})
}

func TestAForkedLogGivesItselfAway(t *testing.T) {
	for _, tt := range []struct{ seen, forked uint64 }{{3, 3}, {4, 4}, {3, 8}, {6, 7}, {2, 3}, {4, 7}, {8, 16}, {5, 3}} {
		onNetwork(t, func(t *testing.T, n *network) {
			log := newLog(t, "a", tt.seen)
			for _, p := range n.posts {
				p.offer(log.request(0, tt.seen), 200)
			}
			if _, err := n.collect(newLog(t, "b", tt.forked), new(disk)).Await(t.Context(), 1); err == nil {
				t.Errorf("%+v: it has a quorum", tt)
			}
			want := [2]uint64{tt.seen, tt.forked}
			if tt.forked < tt.seen {
				want = [2]uint64{} // it could be an honest prefix
			}
			for i, remote := range must.Get(witness.Remotes(n.policy))(t) {
				n.posts[i].holds(log.at(tt.seen))
				published := must.Get(remote.Fork(t.Context(), origin))(t)
				if got := n.posts[i].fork(); got != want || (published == "") != (tt.forked < tt.seen) {
					t.Errorf("%+v: the witness has the fork %v, and publishes %q", tt, got, published)
				}
			}
		})
	}
}

func TestARestartTakesUpWhatWasHeld(t *testing.T) {
	onNetwork(t, func(t *testing.T, n *network) {
		d := new(disk)
		c := n.collect(newLog(t, "a", 5), d)
		n.await(c, 5, 0)
		c.Close()
		for _, lost := range []*memLog{newLog(t, "a", 4), newLog(t, "b", 5), newLog(t, "b", 6)} {
			if _, err := witness.Collect(lost, n.policy, d, quiet, witness.Timing{}); !errors.Is(err, witness.ErrLostHistory) {
				t.Errorf("on a log that lacks it: %v", err)
			}
		}
		for i := range n.delay {
			n.delay[i].Store(down)
		}
		c = n.collect(newLog(t, "a", 6), d)
		n.await(c, 5, 0)
		c.Close()

		// The file is only a cache, and the witnesses say where they stand.
		must.Do(t, d.Write("witnessed", []byte("garbage")))
		n.delay[0].Store(0)
		n.delay[1].Store(0)
		n.await(n.collect(newLog(t, "a", 7), d), 7, 0)
	})
}
