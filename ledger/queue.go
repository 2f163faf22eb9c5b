package ledger

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/pocc-ledger/pocc/problem"
)

// maxWaiting is how many actions may wait for the sequencer. It bounds memory,
// and the size of one commit, while the disk stalls.
const maxWaiting = 1 << 16

// A queue gathers submissions while the sequencer is busy with those before.
type queue struct {
	mu      sync.Mutex
	wake    sync.Cond
	waiting []*submission
	actions int
	// limit, if set, bounds the weight of a group.
	limit   int
	closed  bool
	failure error // why the sequencer has stopped writing
	// running counts the sequencer, and the appends between enter and leave.
	running sync.WaitGroup
}

// start runs the sequencer: it hands sequence all that is waiting, again and
// again, until the queue is closed and empty. That must answer each.
func (q *queue) start(sequence func([]*submission)) {
	q.wake.L = &q.mu
	q.running.Go(func() {
		for q.await() {
			sequence(q.take(nil))
		}
	})
}

func (q *queue) await() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.closed {
		q.wake.Wait()
	}
	return len(q.waiting) > 0
}

// take adds what is waiting to a group.
func (q *queue) take(group []*submission) []*submission {
	q.mu.Lock()
	defer q.mu.Unlock()
	all, had := append(slices.Clip(group), q.waiting...), len(group)
	n := max(fill(all, cmp.Or(q.limit, math.MaxInt)), had)
	for _, s := range all[had:n] {
		q.actions -= len(s.batch)
	}
	q.waiting = slices.Clone(all[n:])
	return all[:n]
}

// fill returns how many submissions it takes to reach a weight.
func fill(all []*submission, weight int) (n int) {
	for ; n < len(all) && weight > 0; n++ {
		weight -= all[n].weight
	}
	return n
}

func answer(group []*submission) {
	for _, s := range group {
		close(s.done)
	}
}

// enter admits an append, and keeps the files open until it leaves: it still
// reads its proofs after the sequencer is done with it.
func (q *queue) enter() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.refusal()
	if err == nil {
		q.running.Add(1)
	}
	return err
}

func (q *queue) leave() { q.running.Done() }

// submit returns nil once the sequencer has dealt with s.
func (q *queue) submit(s *submission) error {
	s.done = make(chan struct{})
	q.mu.Lock()
	err := q.refusal()
	if err == nil && q.actions+len(s.batch) > maxWaiting {
		err = problem.New(problem.Unavailable, "too many actions are waiting to be written; retry shortly")
	}
	if err == nil {
		q.waiting, q.actions = append(q.waiting, s), q.actions+len(s.batch)
		q.wake.Signal()
	}
	q.mu.Unlock()
	if err == nil {
		<-s.done
	}
	return err
}

func (q *queue) refusal() error {
	if q.closed {
		return problem.New(problem.Unavailable, "the ledger is shutting down; retry shortly")
	}
	return q.failure
}

func (q *queue) health() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.refusal()
}

// fail makes err the answer to all later submissions.
func (q *queue) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failure = err
}

func (q *queue) failed() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failure
}

// close returns when all that was submitted has been answered.
func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.wake.Signal()
	q.mu.Unlock()
	q.running.Wait()
}
