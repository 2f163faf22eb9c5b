package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// carryOutErasures erases what the log says is erased and the content store has not
// dealt with. An erasure is logged first and carried out second, so this also runs
// at each start: a crash or an older copy of the store may have left some undone.
func (l *Ledger) carryOutErasures() error {
	l.erasing.Lock()
	defer l.erasing.Unlock()
	size := l.Size()
	through, failure := l.store.ErasedThrough()
	if failure != nil || through >= size && l.node != nil {
		return failure
	}
	// Each step goes on with the erasure at index erasure, from the entry from.
	for erasure, from := through, uint64(0); erasure < size; {
		var indexes []uint64
		err := l.Read(size, func(h dag.History) error {
			for erasure = range dag.Under(h, dag.OfStatement(schema.ContentErase), erasure) {
				for from = range dag.ErasedBy(h, h.Node(erasure), from) {
					if len(indexes) == l.eraseStep {
						return nil
					}
					indexes = append(indexes, from)
				}
				from = 0
			}
			erasure = size
			return nil
		})
		if err != nil {
			return err
		}
		if indexes != nil {
			failure = cmp.Or(failure, l.store.Erase(indexes))
		}
	}
	if failure != nil {
		return failure
	}
	return l.store.Erased(size)
}

// Expire erases the content of all that was received more than age ago. It logs
// nothing if there is none.
func (l *Ledger) Expire(age time.Duration) error {
	s := l.published.Load()
	before := l.timeAfter(s).Add(-age)
	var start, end uint64
	err := l.Read(s.Size, func(h dag.History) error {
		start, end = dag.Expired(h, s.Size), dag.SizeAt(h, before)
		return nil
	})
	if err != nil {
		return err
	}
	if due, err := l.store.HasAny(start, end); !due || err != nil {
		return err
	}
	draft := l.authorityDefaults()
	draft.Statement = &schema.Statement{Type: schema.ContentErase, Before: schema.FormatTime(before)}
	erasure, err := schema.Sign(draft, l.authority, l.charter.Origin)
	if err == nil {
		_, err = l.appendIf(erasure, func(h dag.History) error {
			if dag.Expired(h, h.Size()) != start {
				return problem.New(problem.AlreadyClosed, "another node has just done that")
			}
			return nil
		})
	}
	if errors.Is(err, problem.AlreadyClosed) {
		return nil
	}
	return err
}

// retain expires content until ctx ends, late by at most a hundredth of age, but
// no more than an hour and no less than a second.
func (l *Ledger) retain(ctx context.Context, age time.Duration) {
	for tick := time.Tick(min(max(age/100, time.Second), time.Hour)); ; {
		if l.Hold() == nil && l.Leads() {
			if err := l.Expire(age); err != nil {
				l.logger.Error("content past its retention period could not be erased", "cause", err)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}
