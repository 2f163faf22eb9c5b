package anchor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

const (
	// noticesPerRound keeps a backlog from delaying the notice of a fresh revocation.
	noticesPerRound = 20
	// A failure is tried again after firstRetry, and then at doubling intervals up to longestRetry.
	firstRetry   = 250 * time.Millisecond
	longestRetry = 10 * time.Second
)

// A Notifier tells another ledger's register when this ledger revokes or replaces a key that has a record
// there, and when this ledger is retired. It stores nothing: after a start it compares the whole log with the
// register again. It is not safe for concurrent use.
type Notifier struct {
	Log       witness.Log
	Witnesses *witness.Collector
	Maker     bundle.Maker
	To        *Client
	// PollEvery is how often it looks for new records at the register. Anyone with a token there can anchor an
	// old bundle, and so make the first record of a key after its revocation.
	PollEvery time.Duration
	Logger    *slog.Logger

	// size is how much of the log has been read.
	size uint64
	// newest is the id of the register's newest record of this ledger at the time polled.
	newest string
	polled time.Time
	// pending holds, by their keys, the notices that the register is not yet known to have heard.
	pending map[string]*notice
	// settled holds the keys that have left pending. Only a new record brings one back.
	settled map[string]bool
	// polling spaces out the polls of a register that fails.
	polling backoff
}

// A notice is a revocation or a retirement to pass on.
type notice struct {
	// key is the one that was revoked or replaced. A retirement has none.
	key string
	// subject is that of a bundle that shows it, and index orders the notices by age.
	subject api.Subject
	index   uint64
	backoff
}

func (n *notice) isRetirement() bool { return n.key == "" }

// A backoff spaces out the tries of something that fails.
type backoff struct {
	wait      time.Duration
	notBefore time.Time
}

func (b *backoff) isDue() bool { return !time.Now().Before(b.notBefore) }

func (b *backoff) fail() {
	b.wait = min(max(2*b.wait, firstRetry), longestRetry)
	b.notBefore = time.Now().Add(b.wait)
}

// CatchUp does one round of work, and is cheap if there is none. What fails is tried again in a later round.
func (n *Notifier) CatchUp(ctx context.Context) error {
	if n.pending == nil {
		n.pending, n.settled = map[string]*notice{}, map[string]bool{}
	}
	// The first poll must come before the first notice, or a record that is made between them would be missed.
	pollErr := n.pollIfDue(ctx)
	if n.polled.IsZero() {
		return pollErr
	}
	if err := n.readLog(); err != nil {
		return err
	}
	return cmp.Or(n.sendDue(ctx), pollErr)
}

func (n *Notifier) pollIfDue(ctx context.Context) error {
	if time.Since(n.polled) < n.PollEvery || !n.polling.isDue() {
		return nil
	}
	if err := n.poll(ctx); err != nil {
		n.polling.fail()
		return err
	}
	n.polled, n.polling = time.Now(), backoff{}
	return nil
}

// poll queues a notice for each new record that should not be in force.
func (n *Notifier) poll(ctx context.Context) error {
	own, _ := n.Log.Watch()
	var newest string
	var keys []string
	for record, err := range n.To.List(ctx, Query{Origin: own.Origin, Limit: 10}) {
		if err != nil {
			return err
		}
		newest = cmp.Or(newest, record.ID)
		if record.ID == n.newest || n.polled.IsZero() { // at the start, readLog covers all records so far
			break
		}
		keys = append(keys, record.Key)
	}
	err := n.Maker.Ledger.Read(own.Size, func(h dag.History) error {
		for _, key := range keys {
			delete(n.settled, key)
			n.queueKey(h, key)
			n.queueRetirement(h)
		}
		return nil
	})
	if err == nil {
		n.newest = newest
	}
	return err
}

// readLog queues a notice for what the log has gained.
func (n *Notifier) readLog() error {
	own, _ := n.Log.Watch()
	if own.Size == n.size {
		return nil
	}
	err := n.Maker.Ledger.Read(own.Size, func(h dag.History) error {
		agents := map[string]bool{}
		statements := dag.NewCursor(h,
			dag.OfStatement(schema.KeyBind), dag.OfStatement(schema.KeyRotate), dag.OfStatement(schema.KeyRevoke))
		for index := statements.Seek(n.size); index < h.Size(); index = statements.Seek(index + 1) {
			agents[agentOf(h, h.Node(index).Key)] = true
		}
		for agent := range agents { // a theft reaches the keys that were rotated to since, so all are looked at
			for _, index := range dag.KeyStatements(h, agent) {
				n.queueKey(h, h.Node(index).Key)
			}
		}
		n.queueRetirement(h)
		return nil
	})
	if err == nil {
		n.size = own.Size
	}
	return err
}

// agentOf returns the name to which a key was bound, or else the did:key itself.
func agentOf(h dag.History, key string) string {
	return cmp.Or(dag.StateOfKey(h, key).Binding.Party, key)
}

func (n *Notifier) queueKey(h dag.History, key string) {
	if n.pending[key] != nil || n.settled[key] || !dag.IsDistrusted(h, key) {
		return
	}
	agent := agentOf(h, key)
	// The period ends where the log begins, so the bundle holds the agent's key statements and none of its work.
	subject := api.Subject{Agent: agent, To: api.Time{Time: h.Node(0).ReceivedAt}}
	state := dag.StateOfKey(h, key)
	n.pending[key] = &notice{key: key, subject: subject, index: max(state.Binding.Index, state.Revocation.Index)}
}

func (n *Notifier) queueRetirement(h dag.History) {
	if !dag.IsLedgerRetired(h) {
		return
	}
	last := h.Node(h.Size() - 1)
	retirement := &notice{subject: api.Subject{Action: last.ID}, index: last.Index}
	if n.pending[retirement.key] == nil {
		n.pending[retirement.key] = retirement
	}
}

// sendDue sends some of the notices that are due, the newest first. It stops at a failure, which sends that
// notice to the back of the queue.
func (n *Notifier) sendDue(ctx context.Context) error {
	due := slices.DeleteFunc(slices.Collect(maps.Values(n.pending)), func(each *notice) bool { return !each.isDue() })
	slices.SortFunc(due, func(a, b *notice) int {
		return cmp.Or(a.notBefore.Compare(b.notBefore), cmp.Compare(b.index, a.index))
	})
	for _, each := range due[:min(len(due), noticesPerRound)] {
		if err := n.send(ctx, each); err != nil {
			each.fail()
			return err
		}
		delete(n.pending, each.key)
		n.settled[each.key] = true
	}
	return nil
}

func (n *Notifier) send(ctx context.Context, what *notice) error {
	own, _ := n.Log.Watch()
	record, err := n.unaware(ctx, own.Origin, what)
	if err != nil || record == nil {
		return err
	}
	under, err := n.Witnesses.Await(ctx, own.Size)
	if err != nil {
		return err
	}
	zip, err := n.Maker.Make(ctx, under, what.subject, false)
	if err != nil {
		return err
	}
	// The register takes note, and then refuses to make a record, since the bundle has no action of that agent.
	// So it is the record that shows whether the notice has arrived.
	_, _, refusal := n.To.Anchor(ctx, Submission{Bundle: zip, Agent: record.Agent})
	still, err := n.unaware(ctx, own.Origin, what)
	if err != nil {
		return err
	}
	if still != nil {
		return errors.Join(fmt.Errorf("the register has not withdrawn %s", still.ID), refusal)
	}
	if what.isRetirement() {
		n.Logger.Info("the register has heard that this ledger is retired")
	} else {
		n.Logger.Info("the register has heard of a revoked or replaced key", "key", what.key)
	}
	return nil
}

// unaware returns a record that shows that the register has not heard a notice, or nil.
func (n *Notifier) unaware(ctx context.Context, origin string, what *notice) (*Record, error) {
	for record, err := range n.To.List(ctx, Query{Origin: origin, Key: what.key, Limit: 10}) {
		switch {
		case err != nil:
			return nil, err
		case record.Status == book.Retired, !what.isRetirement() && record.KeyRevoked:
			return nil, nil
		case record.Status != book.Revoked:
			return &record, nil
		}
	}
	return nil, nil
}
