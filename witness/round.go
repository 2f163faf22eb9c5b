package witness

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
)

const (
	// pace is the least time between two rounds that nobody waits for, so that a busy
	// log spends little on its witnesses.
	pace = 250 * time.Millisecond
	// A witness that fails is left alone for minRest, and twice as long each time, up to
	// maxRest. While somebody waits for a quorum, it is minRest.
	minRest = 100 * time.Millisecond
	maxRest = time.Minute
)

// A round brings one checkpoint to all witnesses. A quorum has to sign the same
// checkpoint, which it would seldom do if each witness were shown the newest.
type round struct {
	checkpoint merkle.Checkpoint // with the cosignatures so far
	began      time.Time
	signed     map[*Remote]bool
}

// begin starts a round. The caller holds the lock.
func (c *Collector) begin(checkpoint merkle.Checkpoint) {
	if checkpoint.Size == c.held.Size {
		checkpoint = c.held // each old cosignature stays until a new one replaces it
	}
	c.round = &round{checkpoint: checkpoint, began: time.Now(), signed: map[*Remote]bool{}}
	c.changed.raise()
}

// over reports whether the round has its quorum, or has nobody left to wait for. So a
// slow witness holds a round up only while the quorum needs it.
func (c *Collector) over() bool {
	return c.policy.CheckQuorum(c.round.checkpoint) == nil || !slices.ContainsFunc(c.remotes, func(r *Remote) bool { return !c.round.signed[r] && !c.resting[r] })
}

// lead begins each round when it is due.
func (c *Collector) lead(ctx context.Context) {
	for ctx.Err() == nil {
		c.mu.Lock()
		newest, grown := c.log.Watch()
		due := c.round.began.Add(c.timing.Refresh)
		if size := c.round.checkpoint.Size; c.waiting > 0 && c.wanted > c.held.Size && newest.Size > size {
			due, grown = time.Time{}, nil
		} else if !elected(c.log) {
			due = time.Now().Add(time.Second) // to look again
		} else if newest.Size > size {
			due, grown = c.round.began.Add(pace), nil
		}
		var alarm <-chan time.Time
		switch wait := time.Until(due); {
		case !c.over():
		case wait > 0:
			alarm = time.After(wait)
		default:
			c.begin(newest)
			c.mu.Unlock()
			continue
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-grown:
		case <-alarm:
		case <-ctx.Done():
		}
	}
}

// visit takes one witness through the rounds. It skips those that passed while the
// witness was busy.
func (c *Collector) visit(ctx context.Context, remote *Remote) {
	var failures int
	var complaint string
	first := true
	for c.until(ctx, nil, func() bool { return !c.round.signed[remote] }) {
		c.mu.Lock()
		r, checkpoint := c.round, c.round.checkpoint
		c.resting[remote] = false
		c.mu.Unlock()

		cosignature, err := remote.Cosign(ctx, c.log, checkpoint)
		if ctx.Err() != nil {
			return
		}
		c.tellLog(ctx, remote, cosignature, err)
		c.settle(r, remote, cosignature, err)
		if errors.Is(err, errOvertaken) {
			c.until(ctx, nil, func() bool { return c.round != r })
			continue
		}
		if err == nil {
			if failures > 0 {
				c.logger.Info("a witness cosigns again", "witness", remote.Name)
			}
			if failures > 0 || first {
				c.reinstate(remote)
			}
			failures, complaint, first = 0, "", false
			continue
		}
		// A witness that stays down is mentioned ever more rarely.
		if failures++; err.Error() != complaint && failures < 10 || failures&(failures-1) == 0 && failures >= 64 {
			c.logger.Warn("a witness has not cosigned", "witness", remote.Name, "cause", err)
		}
		complaint = err.Error()
		rested := time.After(min(minRest<<min(failures-1, 16), maxRest))
		c.until(ctx, time.After(minRest), func() bool { return false })
		c.until(ctx, rested, func() bool { return c.waiting > 0 })
	}
}

// tellLog passes on only what is signed, so no witness can stop a log by lying.
func (c *Collector) tellLog(ctx context.Context, remote *Remote, cosignature merkle.Cosignature, err error) {
	listener, listens := c.log.(Listener)
	switch {
	case !listens:
	case err == nil:
		listener.ConfirmClock(cosignature.Time)
	case Contradicts(err) || errors.Is(err, errNotKept):
		confront(ctx, c.log, remote)
	}
}

// confront shows a log the checkpoint that a witness publishes, if it publishes one.
func confront(ctx context.Context, log Log, remote *Remote) {
	listener, listens := log.(Listener)
	if !listens {
		return
	}
	own, _ := log.Watch()
	if note, _ := remote.Newest(ctx, own.Origin); note != "" {
		_, _, _ = listener.Confront(note) // it logs what it finds
	}
}

// reinstate makes the word of a witness that has cosigned count again, if it was overruled.
func (c *Collector) reinstate(remote *Remote) {
	c.reinstating.Lock()
	defer c.reinstating.Unlock()
	if err := reinstate(c.store, remote); err != nil {
		c.logger.Warn("the list of overruled witnesses could not be brought up to date", "cause", err)
	}
}

// settle adds a witness's answer to its round, which may be over by now.
func (c *Collector) settle(r *round, remote *Remote, cosignature merkle.Cosignature, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.changed.raise()
	if c.resting[remote] = err != nil; err != nil {
		last := c.last[remote]
		last.Failing = !errors.Is(err, errOvertaken)
		c.last[remote] = last
		return
	}
	c.last[remote] = api.Witness{Size: r.checkpoint.Size, Time: api.Time{Time: cosignature.Time}}
	r.checkpoint, r.signed[remote] = r.checkpoint.With(cosignature), true
	if r.checkpoint.Size >= c.held.Size && c.policy.CheckQuorum(r.checkpoint) == nil {
		if r.checkpoint.Size == c.held.Size {
			r.checkpoint = c.held.With(cosignature) // another round may have had this tree too
		}
		c.held = r.checkpoint
		c.heldChanged.raise()
	}
}

// until waits for a condition on the collector's state, or for the alarm. It reports
// whether the collector still runs.
func (c *Collector) until(ctx context.Context, alarm <-chan time.Time, holds func() bool) bool {
	for {
		c.mu.Lock()
		done, changed := holds(), c.changed
		c.mu.Unlock()
		if done {
			return ctx.Err() == nil
		}
		select {
		case <-changed:
		case <-alarm:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
