package main

import (
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// With --json, a record has the shape that the HTTP interface gives it.

func resultOf(r *client.Record) api.Result {
	return api.Result{ActionID: r.Action.ID, Index: r.Index, ReceivedAt: api.Time{Time: r.ReceivedAt}, Duplicate: r.Duplicate, Content: r.Content}
}

func appended(r *client.Record) api.Appended {
	answer := api.Appended{Result: resultOf(r), Checkpoint: r.Checkpoint.Note}
	answer.Inclusion = r.Proof().Hashes
	return answer
}

// describe writes what a proof shows of a record.
func describe(out *console, r *client.Record) {
	out.field("action", r.Action.ID)
	out.field("type", export.Kind(r.Action))
	out.field("agent", export.Author(r.Action, false))
	out.field("dated", r.Action.Timestamp)
	out.field("received", fmt.Sprintf("%s, as entry %d", schema.FormatTime(r.ReceivedAt), r.Index))
	out.field("content hash", *r.Action.Content())
}

// A treeSummary is a checkpoint for --json.
type treeSummary struct {
	Origin string `json:"origin"`
	merkle.Head
	Witnesses []merkle.Cosignature `json:"witnesses"`
}

func summarize(c merkle.Checkpoint) treeSummary { return treeSummary{c.Origin, c.Head, c.Witnesses} }

// A timeSummary is time from outside for --json. What is not shown is null.
type timeSummary struct {
	NotBefore *api.Time `json:"not_before"`
	NotAfter  *api.Time `json:"not_after"`
}

func summarizeTime(shown clock.Shown) (s timeSummary) {
	s.NotBefore, s.NotAfter = shown.Bounds()
	return s
}

// recorded tells of an action that has just been logged.
func (r *remote) recorded(out *console, record *client.Record) error {
	return out.result(appended(record), func() {
		out.linef("%s", record.Action.ID)
		out.notef("Recorded the %s as entry %d, and checked its proof against %s.", export.Kind(record.Action), record.Index, r.trusting())
		noteWitnesses(out, record.Checkpoint)
	})
}

// noteWitnesses tells who has seen a tree, if anyone has.
func noteWitnesses(out *console, c merkle.Checkpoint) {
	if len(c.Witnesses) > 0 {
		out.notef("The tree is %s.", c.Vouching())
	}
}
