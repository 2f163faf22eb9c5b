package client_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/schema"
)

func (w world) report(scope api.Filter, kind api.ExceptionKind) (rows []api.Exception) {
	w.t.Helper()
	for row, err := range w.Report(w.t.Context(), scope, kind) {
		must.Do(w.t, err)
		rows = append(rows, row)
	}
	return rows
}

func (w world) appendAll(actions []*schema.Signed) {
	w.t.Helper()
	for batch := range slices.Chunk(actions, schema.MaxBatch) {
		must.Get(w.AppendBatch(w.t.Context(), batch))(w.t)
	}
}

func TestACoverJoinsAWideRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var actions []*schema.Signed
	for i := range schema.MaxDependencies + 10 {
		actions = append(actions, w.sign(client.Reason(words), client.InRun("wide"), client.WithID(fmt.Sprint(i, strings.Repeat(`"`, 250)))))
	}
	w.appendAll(actions)
	cover := must.Get(w.Agent(alice).Cover(t.Context(), "wide"))(t)
	w.record(client.CloseRun(schema.Succeeded), client.InRun("wide"), client.DependsOn(cover.Last...))
	timeline := must.Get(w.Timeline(t.Context(), "wide"))(t)
	if len(timeline.Uncovered) != 0 || timeline.Outcome != schema.Succeeded || cover.FirstAuthor != alice.DID() {
		t.Errorf("%d actions are uncovered in %+v, which %s began", len(timeline.Uncovered), timeline.Run, cover.FirstAuthor)
	}
}

func TestALongLineageIsNotCheckedByASingleRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	chain := []*schema.Signed{w.sign(client.Assert(words), client.WithID("root"))}
	for i := range query.ShortTrace + 1 {
		chain = append(chain, w.sign(client.Reason(words), client.DependsOn(client.Held{Signed: chain[i]})))
	}
	w.appendAll(chain)
	w.record(client.Challenge(client.ID("root"), words))
	end := chain[len(chain)-1].ID
	if got := must.Get(w.Get(t.Context(), end))(t).State; got.Taint != dag.NotChecked || got.TaintedBy != "" {
		t.Errorf("a single read gives %+v", got)
	}
	if got := must.Get(w.Story(t.Context(), end))(t).State; got.Taint != dag.FromChallenge || got.TaintedBy != "root" {
		t.Errorf("its story gives %+v", got)
	}
}

func TestAReportOfLargeContentComesWholeInShortPages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var want []string
	for i := range 8 {
		want = append(want, fmt.Sprint("task ", i))
		text := append([]byte(want[i]), bytes.Repeat([]byte(" "), schema.MaxContentSize*3/4)...)
		task := w.record(client.Commit(client.Unsalted(text), "none"))
		w.record(client.CloseTask(task, schema.Failed))
	}
	var got []string
	for _, row := range w.report(api.Filter{}, "") {
		got = append(got, row.Text)
	}
	first := must.Get(w.server.Ledger.Report(api.Query{}))(t)
	if !slices.Equal(got, want) || first.NextCursor == "" {
		t.Errorf("the report has %q, and its first page %d rows", got, len(first.Items))
	}
}

func TestDamagedContentCostsARowOnlyItsText(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(client.Challenge(w.record(client.Assert(client.Unsalted([]byte("to be damaged")))), words))
	path := filepath.Join(w.server.Dir, "content.dat")
	whole := must.Get(os.ReadFile(path))(t)
	must.Do(t, os.WriteFile(path, bytes.Replace(whole, []byte("damaged"), []byte("DAMAGED"), 1), 0o600))
	if rows := w.report(api.Filter{}, ""); len(rows) != 1 || rows[0].Text != "" || rows[0].Error != "words" {
		t.Errorf("got %+v", rows)
	}
	must.Do(t, os.WriteFile(path, whole, 0o600))
}

func TestALedgerOnHoldPassesNoGate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.record(client.CloseRun(schema.Succeeded), client.InRun("good"))
	if rows := w.report(api.Filter{Run: "good"}, ""); rows != nil {
		t.Fatalf("before the hold: %+v", rows)
	}
	must.Do(t, w.server.Ledger.PutOnHold(func(h *ledger.Hold) { h.Why = ledger.Restored }))
	for _, kind := range []api.ExceptionKind{"", api.OverdueTask} {
		if rows := w.report(api.Filter{Run: "good"}, kind); len(rows) != 1 || rows[0].Kind != api.LedgerOnHold || !rows[0].FailsGate() {
			t.Errorf("on hold, of the kind %q: %+v", kind, rows)
		}
	}
	if rows := w.report(api.Filter{AsOf: api.AtSize(1)}, ""); rows != nil {
		t.Errorf("of a past that it has whole: %+v", rows)
	}
}
