package soaktest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A Load is the users of one ledger, and all that they have been told.
type Load struct {
	// Answered and Erasing wake whoever waits on them: after each answer to an append, and
	// as an erasure is sent.
	Answered, Erasing chan struct{}

	t      testing.TB
	random *rand.Rand
	// dying is set once the server may stop answering, and stopped when the users are to go.
	dying, stopped atomic.Bool
	// scanned is how much of the content file is older than the last server's start.
	scanned int64

	mu       sync.Mutex
	promises map[string]promise
	ids      []string // of the promises
	heads    map[merkle.Head]bool
	newest   merkle.Checkpoint
	// unanswered and winners are those since the last start.
	unanswered []request
	winners    []string
	figures    Figures
}

// Figures say what a load has come to.
type Figures struct {
	Acknowledged, WithContent, Erased, Checkpoints, LostRaces, Reads int
	// Unanswered appends were cut off by a kill. Landed counts those that had been logged,
	// and LandedErasures the erasures among them.
	Unanswered, Landed, LandedErasures int
}

// A request is one append, and the ids of the actions whose content it erases.
type request struct {
	actions []*schema.Signed
	erases  []string
}

// NewLoad returns a load that has sent nothing yet.
func NewLoad(t testing.TB, seed uint64) *Load {
	return &Load{
		Answered: make(chan struct{}), Erasing: make(chan struct{}),
		t: t, random: rand.New(rand.NewPCG(seed, 0)), promises: map[string]promise{}, heads: map[merkle.Head]bool{},
	}
}

// Start sets the users to work. The channel is closed once all have given up.
func (l *Load) Start(c *client.Client) <-chan struct{} {
	var users sync.WaitGroup
	for _, work := range habits {
		u := l.newUser(c)
		users.Go(func() {
			for work(u) {
				if l.stopped.Load() {
					return
				}
			}
		})
	}
	gone := make(chan struct{})
	go func() { users.Wait(); close(gone) }()
	l.t.Cleanup(func() { <-gone })
	return gone
}

// Stop lets each user finish what it is doing, and go.
func (l *Load) Stop() { l.stopped.Store(true) }

// ExpectDeath excuses the server from answering, until the next [Load.Recover].
func (l *Load) ExpectDeath() { l.dying.Store(true) }

// Figures returns the counts so far.
func (l *Load) Figures() Figures {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.figures
	f.Acknowledged, f.Checkpoints = len(l.promises), len(l.heads)
	return f
}

// send makes a request, and notes what came of it. The error is a lost race or the server's death.
func (l *Load) send(c *client.Client, r request) (records []*client.Record, err error) {
	if len(r.actions) == 1 {
		records = make([]*client.Record, 1)
		records[0], err = c.Append(l.t.Context(), r.actions[0])
	} else {
		records, err = c.AppendBatch(l.t.Context(), r.actions)
	}
	defer wake(l.Answered)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch refusal, _ := errors.AsType[*problem.Error](err); {
	case err == nil:
		l.promise(records, r.erases)
		return records, nil
	case errors.Is(err, client.ErrUnconfirmed) && l.died(err):
		l.unanswered = append(l.unanswered, r)
		l.figures.Unanswered++
	case refusal != nil && refusal.Winner != "":
		l.winners = append(l.winners, refusal.Winner)
		l.figures.LostRaces++
	default:
		l.t.Errorf("appending %s: %v", r.actions[0].ID, err)
	}
	return nil, err
}

// died reports whether the server's end, or the test's, explains an error.
func (l *Load) died(err error) bool {
	refusal, _ := errors.AsType[*problem.Error](err)
	return (l.dying.Load() || l.t.Context().Err() != nil) && !errors.Is(err, client.ErrEvidence) && (refusal == nil || refusal.Code == problem.Unavailable)
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Recover holds a server that has just started on a folder to what the last one left, and
// then repeats the requests that got no answer.
func (l *Load) Recover(c *client.Client, dir string) {
	l.dying.Store(false)
	unanswered, winners := l.unanswered, l.winners
	l.unanswered, l.winners = nil, nil
	for _, id := range slices.Compact(winners) {
		if !l.logged(c, id) {
			l.t.Errorf("a race was lost to %s, which is not in the log", id)
		}
	}
	for _, r := range unanswered {
		if r.erases != nil && l.logged(c, r.actions[0].ID) {
			l.erase(r.erases)
			l.figures.LandedErasures++
		}
	}
	l.checkNewContent(dir) // now, since any erasure would also finish those before it
	for _, r := range unanswered {
		records, _ := l.send(c, r)
		if slices.ContainsFunc(records, func(r *client.Record) bool { return r.Duplicate != records[0].Duplicate }) {
			l.t.Errorf("only a part of the batch of %s was logged", r.actions[0].ID)
		}
		if records != nil && records[0].Duplicate {
			l.figures.Landed++
		}
	}
}

func (l *Load) logged(c *client.Client, id string) bool {
	_, err := c.Get(l.t.Context(), id)
	if err != nil && !errors.Is(err, problem.NotFound) {
		l.t.Fatal(err)
	}
	return err == nil
}
