package modeltest

import (
	"flag"
	"fmt"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var (
	seeds    = flag.Uint64("seeds", 10, "how many histories to try")
	forgeAll = flag.Bool("forge-all", false, "put every refused action to the auditor, not a sample")
)

const stepsPerSeed = 250

func TestServerAuditorAndModelAgree(t *testing.T) {
	seen, finished := tally{}, uint64(0)
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			newWorld(t, seed, seen, "").live(seed)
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

func TestOnPostgreSQL(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for seed := range *seeds / 5 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			newWorld(t, seed, tally{}, pgtest.URL(server.NewDatabase(), server.Address)).live(seed)
		})
	}
}

// live takes a ledger from its genesis to beyond its retirement.
func (w *world) live(seed uint64) {
	for _, name := range names {
		w.checkBatch(w.g.handover(w.model, w.now(), name))
	}
	for step := range stepsPerSeed {
		if seed%6 == 0 && step%50 == 0 { // the index keeps marks in blocks of 256
			w.checkBatch(w.g.bulk(w.model, w.now(), 100))
		}
		if seed%2 == 1 && step == stepsPerSeed/2 {
			chain := w.g.chain(w.now(), 33)
			w.checkBatch(w.g.shuffled(chain[:32]))
			w.checkAppend(chain[32])
		}
		switch roll := w.g.IntN(100); {
		case roll < 2:
			w.restart()
		case roll < 4:
			w.checkBatch(w.g.handover(w.model, w.now(), oneOf(w.g, names...)))
		case roll < 5:
			w.checkBatch(w.g.episode(w.model, w.now()))
		case roll < 8:
			w.checkPut(w.g.entry(w.model))
		case roll < 32:
			oneOf(w.g, questions...)(w, w.anyMoment())
		default:
			w.write()
		}
	}
	w.checkAppend(w.g.retirement(w.model, w.now()))
	w.restart()
	for range 10 {
		w.checkAppend(w.g.action(w.model, w.now()))
	}
	w.checkEverything()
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
		"as of a size", "as of a time", "not found", "a log of three blocks", "covered", "uncovered", "a walk cut short", "delegations above",
		"reported challenge from outside the scope", "reported overdue_task from outside the scope", "reported late_task from outside the scope", "reported rejected_task from outside the scope", "a key revoked again", "a name revoked its earlier key",
	}
	add := func(format string, values ...any) {
		for _, value := range values {
			events = append(events, fmt.Sprintf(format, value))
		}
	}
	codes := []any{
		problem.TooLarge, problem.MalformedJSON, problem.InvalidAction, problem.UnknownAgent, problem.KeyRevoked, problem.BadSignature,
		problem.IDConflict, problem.TimestampSkew, problem.DependencyCycle, problem.UnknownReference, problem.ReferenceMismatch,
		problem.TimestampOrder, problem.InvalidTransition, problem.NotPermitted,
		problem.AlreadySuperseded, problem.AlreadyClosed, problem.AlreadyClaimed,
	}
	add("refused %s", codes...)
	add("forged %s", codes...)
	for _, statement := range schema.StatementTypes {
		if statement == schema.LedgerGenesis || statement == schema.LedgerRules { // a running server can take neither
			add("%s refused as invalid_transition", statement)
		} else {
			add("accepted %s", statement)
		}
	}
	add("%s refused as invalid_transition", schema.ReceiptIssue, schema.PassportIssue, schema.RecordRevoke)
	add("%s refused as not_permitted", schema.StampIssue, schema.AgentClear, schema.DetectorAppoint)
	add("%s refused as already_closed", schema.ReceiptIssue)
	add("taint %s", dag.Untainted, dag.FromChallenge, dag.FromRevision, dag.FromRejection, dag.FromStolenKey, dag.FromDismissal)
	add("a run that is %s", schema.Succeeded, schema.Failed, dag.Unfinished)
	add("reported %s from outside the scope", api.FailedRun, api.ClosedByOther, api.TaskLeftOpen, api.OperatorOverride, api.StolenKey, api.Tainted)
	add("%s", "overridden", "overridden under a recovered name", "dismissed", "changed by a stolen key")
	add("reported key_recovery of a %s", schema.KeyBind, schema.Commit, schema.RunClose)
	add("%s", "a period in which nothing could happen", "reported a part from outside the run")
	add("%s", "a failure recovered", "a failure followed by other work")
	add("%s refused as invalid_transition", schema.KeyBind, schema.KeyRotate, schema.KeyRevoke)
	add("%s refused as not_permitted", schema.KeyBind, schema.KeyRotate, schema.KeyRevoke, schema.ContentErase)
	add("batch with a %s and its key's action", schema.KeyBind, schema.KeyRotate)
	add("a name's %s", schema.Challenge, schema.Revise, schema.Commit, schema.Delegate, schema.Fulfill, schema.TaskClaim, schema.TaskReview)
	add("content is %s", api.Stored, api.Erased, api.NeverStored)
	add("content sent later is %s", api.Stored, api.Erased)
	add("content put is %s", api.Stored, api.Erased)
	add("found by %s", "agent", "type", "statement", "depends_on", "about", "chain", "run", "trace", "hash",
		"status", "performer", "orderer", "accused", "unreviewed", "from", "to", "as_of")
	add("reported by %s", "run", "agent", "from", "to", "kind", "closer")
	add("paged %s", "actions", "lineage", "impact", "runs", "report", "agents")
	for _, kind := range api.ExceptionKinds {
		if kind != api.LedgerOnHold { // which does not follow from the log
			add("reported %s", kind)
		}
	}
	for _, t := range schema.Types {
		add("accepted %s", t)
	}
	for _, status := range dag.Statuses {
		add("status %s", status)
	}
	return events
}
