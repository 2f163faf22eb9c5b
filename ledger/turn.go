package ledger

import (
	"slices"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
)

const (
	// A round that the database has failed is tried again for this long.
	patience = 2 * time.Second
	// maxTurn bounds the weight of a turn, and the catching up within it, while other nodes wait.
	maxTurn = 4096
	// Where other nodes write too, a turn is made of small rounds, which they follow while they
	// wait. The next then has little left to follow within its own.
	sharedRound = 512
	eagerPoll   = 5 * time.Millisecond
)

// An unsure is what a submission was given in a round whose commit failed, and so may have landed.
type unsure struct {
	head    merkle.Head
	results []api.Result
}

// sequence is [Ledger.sequence] in a turn. After a failure it takes another, which begins by
// reading what has landed.
func (n *node) sequence(waiting []*submission) {
	for giveUp := time.Now().Add(patience); ; time.Sleep(poll / 5) {
		var err error
		if waiting, err = n.takeTurn(waiting); err == nil {
			return
		}
		if time.Now().After(giveUp) || n.held.Load() != nil || n.queue.health() != nil {
			for _, s := range waiting {
				s.err = err
			}
			answer(waiting)
			return
		}
	}
}

// takeTurn returns those that it has not answered. They include any that came while it waited.
func (n *node) takeTurn(waiting []*submission) ([]*submission, error) {
	turn, err := n.awaitTurn()
	if err == nil && turn.State.Size > n.Checkpoint().Size+4*maxTurn {
		turn.End()
		if err = n.Sync(); err == nil {
			turn, err = n.awaitTurn()
		}
	}
	if err != nil {
		return waiting, err
	}
	defer turn.End()
	if all := n.queue.take(waiting); len(all) > len(waiting) {
		waiting, err = all, turn.Look() // each is judged on a state that is no older than it
	}
	weight := maxTurn
	if err == nil {
		n.writing.Lock()
		if err = n.follow(turn.State); time.Since(n.followed) < time.Second {
			weight = sharedRound
		}
		n.writing.Unlock()
	}
	for err == nil && len(waiting) > 0 {
		size := fill(waiting, weight)
		turn.GoesOn = size < len(waiting)
		if err = n.decideIn(turn, waiting[:size]); err == nil {
			answer(waiting[:size])
			waiting = waiting[size:]
		}
	}
	return waiting, err
}

// awaitTurn follows the nodes that have theirs first.
func (n *node) awaitTurn() (*pgstore.Turn, error) {
	done := make(chan struct{})
	var following sync.WaitGroup
	defer following.Wait()
	defer close(done)
	following.Go(func() {
		for {
			select {
			case <-time.After(eagerPoll):
				_ = n.Sync() // the turn meets the same failure
			case <-done:
				return
			}
		}
	})
	return n.db.Turn()
}

// decideIn is [Ledger.decide]. What an earlier round of its own has landed is no duplicate.
func (n *node) decideIn(turn *pgstore.Turn, group []*submission) error {
	n.writing.Lock()
	defer n.writing.Unlock()
	if turn.State.Era != n.member.Vouched { // the server of the turn may still be running
		return n.errNewEra()
	}
	n.db.turn = turn
	r, err := n.decide(group)
	n.db.turn = nil
	for _, s := range group {
		if err != nil && r.head.Size > n.tree.Size() && s.failures == nil {
			s.tries = append(s.tries, unsure{r.head, slices.Clone(s.results)})
		}
	}
	if err != nil {
		return err
	}
	had := map[merkle.Head]bool{}
	for _, s := range group {
		for _, try := range s.tries {
			if _, known := had[try.head]; !known {
				had[try.head], _ = n.Had(try.head) // or else "duplicate" is still true
			}
			for i := 0; had[try.head] && i < len(s.results); i++ {
				s.results[i].Duplicate = s.results[i].Duplicate && try.results[i].Duplicate
			}
		}
	}
	return nil
}
