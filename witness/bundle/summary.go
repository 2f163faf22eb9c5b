package bundle

import (
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/schema"
)

// maxTraced is how many entries a summary searches for taint, before it says that it has not checked.
const maxTraced = 2 * MaxEntries

// summary tells the story of the entries, with their states in h.
func (b *Bundle) summary(h dag.History) []string {
	now := h.Node(h.Size() - 1).ReceivedAt
	lines := []string{
		fmt.Sprintf("Evidence from the log %s about %s,", b.Origin, b.Subject),
		fmt.Sprintf("as of its first %d entries, the last of which it received at %s.", b.TreeSize, schema.FormatTime(now)),
		"",
		`This summary, and the states in it, are the ledger's word. Check the bundle with "poccd verify --policy FILE",`,
		"and a policy that did not come with it.",
	}
	doubts, allowance := dag.NewDoubts(), maxTraced
	for _, part := range []struct {
		heading string
		matches bool
	}{{"Matching entries", true}, {"Context: the genesis, keys, owed tasks, challenges and other responses, and records", false}} {
		lines = append(lines, "", part.heading, "")
		for _, e := range b.Entries {
			if e.Matches != part.matches {
				continue
			}
			n := h.Node(e.Index)
			state := b.Charter.State(h, n, now)
			doubts.Flag(h, n, &state)
			allowance -= doubts.Trace(h, n, &state, allowance)
			lines = append(lines, describe(e, state)...)
		}
	}
	return lines
}

func describe(e Entry, state dag.State) []string {
	const margin = "         "
	a := e.Action
	lines := []string{fmt.Sprintf("%7d  %s  %s %q by %s", e.Index, schema.FormatTime(e.ReceivedAt), export.Kind(a), a.ID, export.Author(a, false))}
	var remarks []string
	if standing := export.Standing(state); standing != "" {
		remarks = append(remarks, standing)
	}
	for _, ref := range a.References() {
		remarks = append(remarks, fmt.Sprintf("%s %q", strings.Replace(ref.Member(), "dependencies", "depends on", 1), ref.ID))
	}
	if s := a.Statement; s != nil {
		if said := strings.Fields(strings.Join([]string{s.Serial, s.Name, s.Key, string(s.Outcome), string(s.Verdict)}, " ")); len(said) > 0 {
			remarks = append(remarks, strings.Join(said, " "))
		}
		if s.StolenSince != "" {
			remarks = append(remarks, "stolen since "+s.StolenSince)
		}
	}
	if remarks != nil {
		lines = append(lines, margin+strings.Join(remarks, "; "))
	}
	for _, warning := range export.Warnings(state) {
		lines = append(lines, margin+warning)
	}
	if a.Attached != nil {
		lines = append(lines, margin+export.Excerpt(&client.Record{Action: a}, 110))
	}
	return lines
}
