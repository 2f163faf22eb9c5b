package client_test

import (
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func collect[T any](listing iter.Seq2[T, error]) (records []T, _ error) {
	for r, err := range listing {
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

func TestGet(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"plain", "/", "a/../b", "x/proof", "batch", "%2F", "?a#b", "日本 語"} {
		claim := w.record(client.Assert(words), client.WithID(id))
		revision := w.record(client.Revise(claim, words))
		got := must.Get(w.Get(t.Context(), id))(t)
		if got.Index != claim.Index || got.Action.Pin() != claim.Action.Pin() || got.State.Status != dag.Superseded || got.State.Head != revision.Action.ID {
			t.Errorf("%q: got %+v", id, got)
		}
	}
	_, err := w.Get(t.Context(), "absent")
	wantOnly(t, err, problem.NotFound)
	if _, err := w.Get(t.Context(), ".."); err == nil || errors.Is(err, problem.NotFound) {
		t.Errorf("an impossible id gave %v", err)
	}
}

func TestBatch(t *testing.T) {
	w := newWorld(t)
	claim := w.sign(client.Assert(words))
	revise := func() *schema.Signed { return w.sign(client.Revise(client.Held{Signed: claim}, words)) }
	winner := revise()

	_, err := w.AppendBatch(t.Context(), []*schema.Signed{claim, winner, revise()})
	wantOnly(t, err, problem.AlreadySuperseded)
	if p, _ := errors.AsType[*problem.Error](err); p.Winner != winner.ID || len(p.Errors) != 1 || p.Errors[0].Position != 2 || p.Errors[0].Field != "/original_action_id" {
		t.Errorf("got %+v", p)
	}
	records := must.Get(w.AppendBatch(t.Context(), []*schema.Signed{winner, claim}))(t)
	if records[0].Action != winner || records[0].Index != 2 || records[1].Index != 1 || records[1].Duplicate {
		t.Errorf("got %+v and %+v", records[0], records[1])
	}
	must.Get(w.AppendBatch(t.Context(), nil))(t)
	w.sent(2)
}

func TestListAcrossPages(t *testing.T) {
	const count = api.DefaultPageSize + 20
	w, filter := newWorld(t), api.Filter{Run: "r"}
	var batch []*schema.Signed
	for i := range count {
		batch = append(batch, w.sign(client.Assert(words), client.WithID(fmt.Sprint(i)), client.InRun("r")))
	}
	must.Get(w.AppendBatch(t.Context(), batch))(t)

	w.proxy.next(honest, loseRequest)
	if records, err := collect(w.List(t.Context(), filter)); len(records) != api.DefaultPageSize || !errors.Is(err, errCut) {
		t.Errorf("a listing that was cut off gave %d records and %v", len(records), err)
	}
	w.proxy.next(honest, loseRequest)
	for range w.List(t.Context(), filter) {
		break
	}
	if len(w.proxy.faults) != 1 {
		t.Error("a caller who stopped early paid for a second page")
	}

	// An empty page is not the end, and what is logged meanwhile is not listed.
	w.proxy.next(lie(func(p *api.Page) { p.Items, p.NextCursor = nil, w.cursorAfterOne(filter) }))
	next := 1
	for r, err := range w.List(t.Context(), filter) {
		if must.Do(t, err); r.Action.ID != fmt.Sprint(next) {
			t.Fatalf("got %s, want %d", r.Action.ID, next)
		}
		next++
	}
	listed := 0
	for _, err := range w.List(t.Context(), filter) {
		if must.Do(t, err); listed == 0 {
			addTo(t, w.server, client.InRun("r"))
		}
		listed++
	}
	if next != count || listed != count {
		t.Errorf("the listings ended at %d and %d, want %d", next, listed, count)
	}
}

func TestManyGoroutinesOnOneClient(t *testing.T) {
	const goroutines, each = 12, 8
	w := newWorld(t)
	c := w.server.Dial()
	agent := c.Agent(alice, client.DependsOn(w.record(client.Assert(words))))
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for range each {
				r, err := agent.Record(t.Context(), client.Reason(words))
				if err == nil {
					_, err = c.Get(t.Context(), r.Action.ID)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	if size := c.Checkpoint().Size; size != 2+goroutines*each {
		t.Errorf("the client has seen %d entries", size)
	}
}

func TestVerifiersLinkNoDatabase(t *testing.T) {
	for pkg, linked := range map[string]bool{".": false, "../audit": false, "../export": false, "../ledger": true} {
		deps := string(must.Get(exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output())(t))
		if strings.Contains(deps, "go.etcd.io/bbolt") != linked {
			t.Errorf("%s links bbolt: %t", pkg, !linked)
		}
	}
}
