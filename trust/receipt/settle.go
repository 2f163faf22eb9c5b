package receipt

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Settle logs every receipt that is due. It looks only at what the log has gained since the
// last time, and at the deliveries that wait for the rule, so it is cheap enough to run
// before each answer. The rules allow one receipt a task, so it can be repeated at will.
func (b *Board) Settle() error {
	b.settling.Lock()
	defer b.settling.Unlock()
	size, now := b.ledger.Checkpoint().Size, b.ledger.Info().Time.Time
	err := b.ledger.Read(size, func(h dag.History) error {
		for index := range dag.Under(h, dag.BoardEvents, b.settled) {
			if task := h.Node(index).Subject; !dag.HasReceipt(h, task) {
				b.waiting[task] = time.Time{}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	b.settled = size
	var due []uint64
	for id, at := range b.waiting {
		if !at.After(now) {
			due = append(due, id)
		}
	}
	slices.Sort(due)
	var settlers errgroup.Group
	settlers.SetLimit(maxSettlers)
	again := make([]time.Time, len(due))
	for i, id := range due {
		settlers.Go(func() (err error) {
			if again[i], err = b.settle(id, now); err != nil { // it does not hold up the others
				again[i] = now.Add(time.Second)
			}
			return err
		})
	}
	err = settlers.Wait()
	for i, id := range due {
		if b.waiting[id] = again[i]; again[i].IsZero() {
			delete(b.waiting, id)
		}
	}
	return err
}

// ActionIDPrefix begins the action id of a receipt's statement. The task's number follows.
const ActionIDPrefix = dag.ReservedPrefix + "receipt:"

// maxSettlers is how many receipts of a backlog can share a commit.
const maxSettlers = 64

// recheck is how often a delivery that the rule has turned down is looked at again: its
// content may yet come, or a challenge be withdrawn.
const recheck = time.Minute

// settle issues a task's receipt if it is due, or returns when to look again.
func (b *Board) settle(id uint64, now time.Time) (again time.Time, _ error) {
	under := b.ledger.Checkpoint()
	p, err := b.progress(under.Size, id)
	byRule := p.status == Delivered && p.offer.Agent == b.authority.DID() && !identity.IsDID(p.Claim.Agent) &&
		!p.offer.IsPastDeadline(p.Ending.ReceivedAt)
	if err != nil || p.Receipt.ID != "" || p.status != Confirmed && !byRule {
		return again, err
	}
	proven, err := book.Prove(b.ledger, under, id, p.Review.Index)
	if err != nil {
		return again, err
	}
	posting, _ := proven[0].Action.Posting()
	s := schema.Statement{Type: schema.ReceiptIssue, TaskID: p.offer.ID, ConfirmedBy: schema.ByOwner, Karma: new(proven[1].Action.Award(posting))}
	if byRule {
		if due := p.Ending.ReceivedAt.Add(posting.Grace()); due.After(now) {
			return due, nil
		}
		if passes, err := b.passesRule(p); !passes {
			return now.Add(recheck), err
		}
		s.ConfirmedBy, s.Karma = schema.ByRule, new(posting.MaxKarma())
	}
	_, err = book.State(b.ledger, schema.Action{ID: ActionIDPrefix + strconv.FormatUint(id, 10), Statement: &s})
	// The operator may have reviewed the work just now, which is an event of its own.
	if refusal, _ := errors.AsType[*problem.Error](err); refusal != nil && refusal.Field == "/statement/task_id" {
		err = nil
	}
	return again, err
}

// passesRule checks the form of a delivery. It cannot check the work, which is why a receipt
// says that a rule has confirmed it.
func (b *Board) passesRule(p progress) (passes bool, _ error) {
	work, err := b.stored(p.Ending.ID)
	if work == nil || utf8.RuneCount(bytes.TrimSpace(work.Data)) <= minDelivery {
		return false, err
	}
	err = book.Read(b.ledger, func(h dag.History) error {
		_, keyless := dag.KeyOf(h, p.Claim.Agent)
		thefts := dag.NewThefts()
		passes = keyless == nil && thefts.Unsettled(h, p.Ending.Index) == 0 && !thefts.Signed(h, p.Ending)
		return nil
	})
	return passes, err
}
