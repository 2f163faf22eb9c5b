package modeltest

import (
	"flag"
	"fmt"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	seeds    = flag.Uint64("seeds", 6, "how many histories to try")
	forgeAll = flag.Bool("forge-all", false, "put every refused action to the auditor, not a sample")
)

const stepsPerSeed = 250

func TestServerAuditorAndModelAgree(t *testing.T) {
	seen, finished := tally{}, uint64(0)
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			newWorld(t, seed, seen).live(seed%2 == 1)
			finished++
		})
	}
	if finished < *seeds {
		return // some failed, or were not asked for
	}
	for _, event := range requiredEvents() {
		if seen[event] == 0 {
			t.Errorf("no history produced: %s", event)
		}
	}
}

// live takes a ledger from its genesis to beyond its retirement.
func (w *world) live(deep bool) {
	for step := range stepsPerSeed {
		if deep && step == stepsPerSeed/2 {
			chain := w.g.chain(w.now(), 33)
			w.checkBatch(w.g.shuffled(chain[:32]))
			w.checkAppend(chain[32])
		}
		switch roll := w.g.IntN(100); {
		case roll < 2:
			w.restart()
		case roll < 14:
			w.checkList(w.g.filter(w.model), 1+w.g.IntN(12))
		case roll < 20:
			w.checkGet(w.g.entry(w.model))
		default:
			w.write()
		}
	}
	w.checkAppend(w.g.retirement(w.model, w.now()))
	w.restart()
	for range 10 {
		w.checkAppend(w.g.action(w.model, w.now()))
	}
	w.checkAllStates()
	w.checkAudit()
}

// write moves the clock, and sends an action or a batch.
func (w *world) write() {
	w.clock.Add(int64(w.g.tick()))
	if w.g.chance(10) {
		w.checkBatch(w.g.batch(w.model, w.now()))
	} else {
		w.checkAppend(w.g.action(w.model, w.now()))
	}
}

// A tally counts what has happened, so that the test cannot go hollow unnoticed.
type tally map[string]int

// note counts an event, and reports whether it is the first of its kind.
func (t tally) note(format string, args ...any) bool {
	event := fmt.Sprintf(format, args...)
	t[event]++
	return t[event] == 1
}

func (a *action) kind() string {
	if a.Statement != nil {
		return string(a.Statement.Type)
	}
	return string(a.Type)
}

func requiredEvents() []string {
	events := []string{
		"duplicate", "batch reordered", "batch with a duplicate", "batch with a loop", "batch with an effect left out",
		"overdue", "late", "delayed", "cancelled from above", "clock behind the log", "newer rules",
		"index kept", "index deleted", "restart between pages", "write between pages",
	}
	add := func(format string, values ...any) {
		for _, value := range values {
			events = append(events, fmt.Sprintf(format, value))
		}
	}
	// key_revoked is missing, since only a key statement can lead to it.
	codes := []any{
		problem.TooLarge, problem.MalformedJSON, problem.InvalidAction, problem.UnknownAgent, problem.BadSignature,
		problem.IDConflict, problem.TimestampSkew, problem.DependencyCycle, problem.UnknownReference, problem.ReferenceMismatch,
		problem.TimestampOrder, problem.InvalidTransition, problem.NotPermitted,
		problem.AlreadySuperseded, problem.AlreadyClosed, problem.AlreadyClaimed,
	}
	add("refused %s", codes...)
	add("forged %s", codes...)
	add("accepted %s", schema.LedgerRetire, schema.Dispute, schema.ChallengeResolve, schema.TaskClaim, schema.TaskClose, schema.TaskReview, schema.RunClose)
	add("found by %s", "agent", "type", "depends_on", "run", "trace", "hash", "status", "from", "to")
	for _, t := range schema.Types {
		add("accepted %s", t)
	}
	for _, status := range dag.Statuses {
		add("status %s", status)
	}
	return events
}
