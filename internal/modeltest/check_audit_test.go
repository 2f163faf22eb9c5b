package modeltest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func entryBytes(a *action, receivedAt time.Time) []byte {
	return fmt.Appendf(nil, `{"action":%s,"received_at":"%s"}`, a.raw, receivedAt.Format("2006-01-02T15:04:05.000Z"))
}

// forge returns the model's log with more entries, signed by the server's key.
func (w *world) forge(more ...[]byte) forge.Files {
	var entries [][]byte
	for _, e := range w.model.log {
		entries = append(entries, entryBytes(e.action, e.receivedAt))
	}
	return forge.Log(w.signer, append(entries, more...))
}

// checkForgery logs what the server would not, and expects the auditor to object
// for the same reason.
func (w *world) checkForgery(a *action, now time.Time) {
	auditor := w.model.clone()
	auditor.newestRules = math.MaxUint64 // only a server has to serve what it moves to
	want := auditor.submit(a, now)
	if !w.worthForging(a, want) {
		return
	}
	_, err := audit.Run(w.t.Context(), w.forge(entryBytes(a, now), []byte("junk")), w.server.Config.Policy, audit.Options{})
	if want.code == "" && !want.duplicate {
		if w.seen.note("newer rules"); !errors.Is(err, audit.ErrNewerRules) {
			w.t.Fatalf("%s\nauditor: %v\nmodel:   newer rules", a.raw, err)
		}
		return
	}
	var got verdict
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		got = verdictOfRefusal(refusal)
	} else if earlier, ok := errors.AsType[*dag.Duplicate](err); ok {
		got = verdict{index: int(earlier.Index), receivedAt: earlier.ReceivedAt, duplicate: true}
	}
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok || fault.Entry == nil || int(*fault.Entry) != len(w.model.log) || got != want {
		w.t.Fatalf("%.2000s\nauditor: %v\nmodel:   entry %d: %v", a.raw, err, len(w.model.log), want)
	}
	w.seen.note("forged %s", want.code)
}

// worthForging picks the first of each sort of refusal, since an audit reads the
// whole log.
func (w *world) worthForging(a *action, v verdict) bool {
	sort := string(v.code)
	switch {
	case v.duplicate:
		sort = "duplicate"
	case v.code == problem.InvalidTransition && w.model.retired():
		sort = "retired"
	case v.code == problem.InvalidTransition, v.code == problem.NotPermitted, v.winner != "":
		sort += " " + a.kind()
	}
	return w.seen.note("could forge %s", sort) || *forgeAll
}

// checkAudit audits the server, whose log must be the model's byte for byte.
func (w *world) checkAudit() {
	report, counts := w.server.Audit(), map[schema.Type]uint64{}
	for _, e := range w.model.log {
		counts[e.Type]++
	}
	if !maps.Equal(report.Actions, counts) || report.Retired != w.model.retired() {
		w.t.Errorf("the auditor counts %v (retired: %t), the model %v (%t)", report.Actions, report.Retired, counts, w.model.retired())
	}
	if want := string(w.forge()["checkpoint"]); report.Checkpoint.Note != want {
		w.t.Errorf("the server's checkpoint is\n%s\nand the model's\n%s", report.Checkpoint.Note, want)
	}
	w.server.Stop() // spares the audit with which ledgertest ends a test
}
