package ledger

import (
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// longGap is how far past its last entry a ledger believes its clock when it starts.
const longGap = time.Hour

// received_at never goes back, so one entry dated by a clock that is far ahead would stop the
// ledger until that time came. An agent's timestamp is a check on the clock, but the
// ledger's own statements are none, and nor is an action that was spooled.
//
// A believed is the last time that was believed, and the uptime then.
type believed struct {
	mu     sync.Mutex
	time   time.Time
	uptime time.Duration
}

func (l *Ledger) believe(t time.Time) {
	l.believed.mu.Lock()
	defer l.believed.mu.Unlock()
	l.believed.time, l.believed.uptime = t.Round(0), l.uptime()
}

// doubts reports whether the clock has got further than the time that has passed.
func (l *Ledger) doubts(now time.Time) bool {
	l.believed.mu.Lock()
	defer l.believed.mu.Unlock()
	return now.Round(0).Sub(l.believed.time.Add(l.uptime()-l.believed.uptime)) > l.charter.MaxSkew
}

func (l *Ledger) agrees(t, now time.Time) bool { return t.Sub(now).Abs() <= l.charter.MaxSkew }

// ConfirmClock tells the ledger the present time on another's clock, and reports whether its
// own agrees. If so, it has no more doubt.
func (l *Ledger) ConfirmClock(t time.Time) bool {
	now := l.now()
	if !l.agrees(t, now) {
		return false
	}
	l.believe(now)
	return true
}

// ConfirmClockBy is [Ledger.ConfirmClock] for the timestamp in a draft that an operator has sent.
func (l *Ledger) ConfirmClockBy(draft []byte) {
	var dated struct {
		Timestamp string `json:"timestamp"`
		Action    struct {
			Timestamp string `json:"timestamp"`
		} `json:"action"`
	}
	_ = json.Unmarshal(draft, &dated) // State says what is wrong with it
	l.ConfirmClock(schema.Instant(dated.Timestamp + dated.Action.Timestamp))
}

// checkClock admits a submission that the rules have accepted, unless the clock is in doubt
// and no agent in it agrees.
func (l *Ledger) checkClock(r *round, s *submission) *problem.Error {
	if r.confirmed {
		return nil
	}
	fresh := false
	for position, c := range s.batch {
		if s.results[position].Duplicate {
			continue
		}
		if fresh = true; c.Agent != l.charter.Authority && l.agrees(c.Time(), r.receivedAt) {
			r.confirmed = true
			l.ConfirmClock(c.Time())
			return nil
		}
	}
	if !fresh || r.receivedAt.Equal(l.published.Load().lastReceived) || !l.doubts(r.receivedAt) {
		return nil
	}
	return problem.New(problem.Unavailable,
		"the ledger's clock has leapt to %s, and this waits until an agent's or a witness's time agrees; if that time is right, its operator can run `poccd clock`", schema.FormatTime(r.receivedAt))
}
