package main

import (
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// With --json, a record has the shape that the HTTP interface gives it.

func resultOf(r *client.Record) api.Result {
	return api.Result{ActionID: r.Action.ID, Index: r.Index, ReceivedAt: api.Time{Time: r.ReceivedAt}, Duplicate: r.Duplicate}
}

func appended(r *client.Record) api.Appended {
	answer := api.Appended{Result: resultOf(r), Checkpoint: r.Checkpoint.Note}
	answer.Inclusion = r.Proof().Hashes
	return answer
}

func itemOf(r *client.Record) api.Item {
	return api.Item{Action: r.Action.Bytes(), Index: r.Index, ReceivedAt: api.Time{Time: r.ReceivedAt}, State: r.State}
}

// kindOf names an action's type, or its statement's.
func kindOf(a *schema.Signed) string {
	if a.Statement != nil {
		return string(a.Statement.Type)
	}
	return string(a.Type)
}

// authorOf keeps what an agent says of itself apart from who signed.
func authorOf(a *schema.Signed, agent string) string {
	if a.AgentLabel != "" {
		agent += fmt.Sprintf(" (calls itself %q)", a.AgentLabel)
	}
	if a.Source != nil {
		return fmt.Sprintf("%s %q, reported by %s", a.Source.Kind, a.Source.Name, agent)
	}
	return agent
}

// shortAgent cuts a did:key down to what tells a few agents apart in a list.
func shortAgent(agent string) string {
	if key, ok := strings.CutPrefix(agent, "did:key:"); ok {
		return key[:12] + "…"
	}
	return agent
}

// standing sums a state up in a few words.
func standing(s dag.State) string {
	var words []string
	for _, word := range []struct {
		text    string
		applies bool
	}{{string(s.Status), s.Status != ""}, {string(s.Verdict), s.Verdict != ""}, {"overdue", s.Overdue}, {"late", s.Late}, {"delayed", s.Delayed}} {
		if word.applies {
			words = append(words, word.text)
		}
	}
	return strings.Join(words, ", ")
}

// describe writes what a proof shows of a record.
func describe(out *console, r *client.Record) {
	out.field("action", r.Action.ID)
	out.field("type", kindOf(r.Action))
	out.field("agent", authorOf(r.Action, r.Action.Agent))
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
