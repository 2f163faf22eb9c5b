package main

import (
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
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

// vouching says who stands behind a checkpoint.
func vouching(c merkle.Checkpoint) string {
	if len(c.Witnesses) == 0 {
		return "signed by the log alone"
	}
	return "signed by the log, and cosigned by " + strings.Join(c.Witnesses, ", ")
}

// A treeSummary is a checkpoint for --json.
type treeSummary struct {
	Origin string `json:"origin"`
	merkle.Head
	Witnesses []string `json:"witnesses"`
}

func summarize(c merkle.Checkpoint) treeSummary { return treeSummary{c.Origin, c.Head, c.Witnesses} }

// recorded tells of an action that has just been logged.
func (r *remote) recorded(out *console, record *client.Record) error {
	return out.result(appended(record), func() {
		out.linef("%s", record.Action.ID)
		out.notef("Recorded the %s as entry %d, and checked its proof against %s.", export.Kind(record.Action), record.Index, r.trusting())
	})
}
