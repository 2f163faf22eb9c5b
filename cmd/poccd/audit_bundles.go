package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// maxListed is how many entries of one kind the text names for a bundle. The JSON has them all.
const maxListed = 10

// An auditedBundle is a bundle whose claim has passed, with what the log holds beyond it.
type auditedBundle struct {
	File        string        `json:"file"`
	Schema      bundle.Schema `json:"schema"`
	TreeSize    uint64        `json:"tree_size"`
	SpeaksUntil api.Time      `json:"speaks_until"`
	Since       []listedEntry `json:"since"`
	// ClaimOmits says what an older schema does not claim, and Unclaimed are the entries of that kind.
	ClaimOmits string        `json:"claim_omits,omitzero"`
	Unclaimed  []listedEntry `json:"unclaimed"`
	TooMany    bool          `json:"too_many_to_list,omitzero"`
}

type listedEntry struct {
	Index      uint64         `json:"index"`
	ActionID   string         `json:"action_id"`
	Kind       string         `json:"kind"`
	Outcome    schema.Outcome `json:"outcome,omitzero"`
	Agent      string         `json:"agent_id"`
	ReceivedAt api.Time       `json:"received_at"`
}

func newAuditedBundle(file string, b *bundle.Bundle, beyond audit.Beyond) auditedBundle {
	return auditedBundle{
		File: file, Schema: b.Schema, TreeSize: b.TreeSize, SpeaksUntil: api.Time{Time: b.SpeaksUntil()},
		Since: listEntries(beyond.Since), ClaimOmits: b.Schema.Unclaimed(b.Subject),
		Unclaimed: listEntries(beyond.Unclaimed), TooMany: beyond.TooMany,
	}
}

func listEntries(nodes []dag.Node) (entries []listedEntry) {
	for _, n := range nodes {
		entries = append(entries, listedEntry{
			Index: n.Index, ActionID: n.ID, Kind: cmp.Or(string(n.Statement), string(n.Type)), Outcome: n.Outcome,
			Agent: n.Agent, ReceivedAt: api.Time{Time: n.ReceivedAt},
		})
	}
	return entries
}

func (b auditedBundle) show(out *console) {
	tree := export.Count(b.TreeSize, "entry", "entries")
	if b.ClaimOmits == "" {
		out.field("complete", fmt.Sprintf("%s leaves nothing out of the first %s", b.File, tree))
	} else {
		out.field("complete", fmt.Sprintf("%s leaves nothing out that it claims of the first %s", b.File, tree))
		out.field("not claimed", fmt.Sprintf("a %s bundle may lack %s", b.Schema, b.ClaimOmits))
	}
	if len(b.Unclaimed) > 0 {
		out.field("left out", export.Count(len(b.Unclaimed), "entry", "entries")+" that a new bundle would hold:")
		showEntries(out, b.Unclaimed)
	}
	switch {
	case b.TooMany:
		out.field("since", "not listed: the log has more about its subject than a bundle can hold")
	case len(b.Since) == 0:
		out.field("since", "the audited log has nothing later that bears on it")
	default:
		later := export.Count(len(b.Since), "entry", "entries")
		out.field("since", fmt.Sprintf("it speaks up to %s; since then the log has gained %s about its subject:",
			b.SpeaksUntil, later))
		showEntries(out, b.Since)
	}
}

// showEntries limits each kind apart, so that much routine work cannot hide one challenge.
func showEntries(out *console, entries []listedEntry) {
	counts := map[string]int{}
	for _, e := range entries {
		counts[e.Kind]++
		if counts[e.Kind] > maxListed {
			continue
		}
		what := strings.TrimSpace(e.Kind + " " + string(e.Outcome))
		out.linef("  - entry %d at %s: %s %q by %s", e.Index, e.ReceivedAt, what, e.ActionID, e.Agent)
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if more := counts[kind] - maxListed; more > 0 {
			out.linef("  - %d more of the kind %s, which --json lists", more, kind)
		}
	}
}
