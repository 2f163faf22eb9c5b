package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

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

// RetentionFailing reports whether the last attempt to erase content past its retention period failed.
func (l *Ledger) RetentionFailing() bool { return l.retentionFailing.Load() }

// retentionInterval is a hundredth of a retention period, but between a second and an hour.
func retentionInterval(age time.Duration) time.Duration {
	return min(max(age/100, time.Second), time.Hour)
}

// takeoverTime is ample for another node to take the lead from one that cannot sign.
const takeoverTime = 30 * time.Second

// retain expires content until ctx ends, late by at most one [retentionInterval].
func (l *Ledger) retain(ctx context.Context, age time.Duration) {
	why, _ := l.whyCannotLog() // enforceRetention calls this too, and the loop below logs its error
	if why != "" {
		l.logger.Warn("the retention period can erase nothing; `poccd purge` destroys content", "ledger", why)
	}
	var complained time.Time
	for tick := time.Tick(retentionInterval(age)); ; {
		err := l.enforceRetention(ctx, age)
		if ctx.Err() != nil {
			return
		}
		wasFailing := l.retentionFailing.Swap(err != nil)
		if err != nil && (!wasFailing || time.Since(complained) >= time.Minute) {
			complained = time.Now()
			l.logger.Error("content past its retention period could not be erased", "cause", err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// enforceRetention never purges. A ledger that logs nothing has no agent whose time checks its
// clock, and a hold may be a passing one, so to destroy content unlogged is left to the operator.
func (l *Ledger) enforceRetention(ctx context.Context, age time.Duration) error {
	why, err := l.whyCannotLog()
	if err != nil {
		return err
	}
	hold := l.Hold()
	switch {
	case why == "" && l.Leads():
		return l.Expire(age)
	case why == "" && hold == nil: // another node leads
		return nil
	case why == "" && l.node != nil: // another node may erase it, so only what stays past its turn is a failure
		age += 2*retentionInterval(age) + takeoverTime
	}
	before := api.Time{Time: l.Info().Time.Add(-age)}
	due, err := l.hasContent(ctx, api.Selection{Before: &before.Time})
	if err != nil || !due {
		return err
	}
	if why == "" {
		return hold.Refusal()
	}
	return fmt.Errorf("the ledger is %s, and cannot log an erasure; `poccd purge --before %s` destroys what is due",
		why, before)
}
