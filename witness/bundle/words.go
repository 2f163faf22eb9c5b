package bundle

import (
	"cmp"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/schema"
)

// Counts sums up the entries of a bundle.
type Counts struct {
	Matches int `json:"matches"`
	// Challenges counts those to a match, whatever became of them.
	Challenges    int `json:"challenges"`
	KeyStatements int `json:"key_statements"`
	// Thefts counts the revocations that say that a key was stolen.
	Thefts int `json:"stolen_keys"`
	// Records counts the register's records among the context.
	Records int `json:"records"`
	Entries int `json:"entries"`
	Content int `json:"with_content"`
}

// Count sums the entries up.
func (b *Bundle) Count() Counts {
	c, matches := Counts{Entries: len(b.Entries)}, map[string]bool{}
	for _, e := range b.Entries {
		s := statementOf(e.Action)
		matches[e.Action.ID] = e.Matches
		for count, applies := range map[*int]bool{
			&c.Matches:       e.Matches,
			&c.Challenges:    matches[challenged(e.Action)],
			&c.KeyStatements: dag.IsKeyStatement(s.Type),
			&c.Thefts:        s.StolenSince != "",
			&c.Records:       s.Type == schema.RecordIssue && !e.Matches,
			&c.Content:       e.Action.Attached != nil,
		} {
			if applies {
				*count++
			}
		}
	}
	return c
}

// Limits says what the bundle does not show.
func (b *Bundle) Limits() []string {
	limits := []string{
		`that nothing was left out, such as a challenge or the revocation of a key. The authority has signed that claim, and "poccd audit --bundle" checks it against the whole log`,
		fmt.Sprintf(`what was logged after entry %d, which "poccd audit --bundle" names`, b.TreeSize-1),
		`that nothing else is amiss, such as taint, which "poccd report" finds`,
		"that the log kept the rules between agents, which takes an audit, or that anything an agent said is true",
	}
	if unclaimed := b.Schema.Unclaimed(b.Subject); unclaimed != "" {
		limits = append(limits, fmt.Sprintf("what the claim of a %s bundle leaves out: %s", b.Schema, unclaimed))
	}
	if len(b.Checkpoint.Witnesses) == 0 {
		limits = append(limits, "that others are shown the same log: no witness in the policy has seen this tree, so the operator could have rewritten it")
	}
	if missing := len(b.Entries) - b.Count().Content; missing > 0 {
		limits = append(limits, fmt.Sprintf("the content of %d of its entries, of which it has at most a hash", missing))
	}
	return limits
}

// Findings says in lines of plain words what has been verified, and what has not.
func (b *Bundle) Findings() []string {
	c := b.Count()
	lines := []string{
		fmt.Sprintf("This bundle speaks up to %s. The log may hold later challenges, endings or revocations.",
			schema.FormatTime(b.SpeaksUntil())),
		fmt.Sprintf("The bundle holds: it is evidence from the log %s about %s.", b.Origin, b.Subject),
	}
	field := func(label, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("%-14s ", label)+fmt.Sprintf(format, args...))
	}
	field("entries", "%d, with %d matching; each is in the tree, and signed by the key that its agent had", c.Entries, c.Matches)
	field("challenges", "%d to the matching entries, up to that time", c.Challenges)
	field("key history", "%s, with %s", export.Count(c.KeyStatements, "statement", "statements"), export.Count(c.Thefts, "report of a stolen key", "reports of a stolen key"))
	field("anchors", "%s in the ledger's own register", export.Count(c.Records, "earlier record", "earlier records"))
	field("content", "of %s, checked against the hashes", export.Count(c.Content, "entry", "entries"))
	field("tree", "%s, %s", export.Count(b.TreeSize, "entry", "entries"), b.Checkpoint.Vouching())
	field("root", "%s", b.RootHash)
	field("made after", "%s", b.Time.NotBeforeText())
	field("logged before", "%s", b.Time.NotAfterText())
	lines = append(lines, concernLines(b.Concerns())...)
	lines = append(lines, "It does not show:")
	for _, limit := range b.Limits() {
		lines = append(lines, "  - "+limit)
	}
	return lines
}

// maxShown is how many concerns of one kind the findings spell out.
const maxShown = 10

func concernLines(concerns []Concern) []string {
	if len(concerns) == 0 {
		return nil
	}
	lines, counts := []string{"It shows that:"}, map[api.ExceptionKind]int{}
	for _, c := range concerns {
		counts[c.Kind]++
		if counts[c.Kind] <= maxShown {
			lines = append(lines, fmt.Sprintf("  - entry %d (%q) %s", c.Index, c.ActionID, c.Detail))
		}
	}
	for _, kind := range concernOrder {
		if more := counts[kind] - maxShown; more > 0 {
			lines = append(lines, fmt.Sprintf("  - there are %d more of the kind %s, which --json lists", more, kind))
		}
	}
	return lines
}

// text joins lines that may hold what agents wrote, so that they are safe to print.
func text(lines []string) []byte {
	var file []byte
	for _, line := range lines {
		file = append(append(file, textfile.Escape(line)...), '\n')
	}
	return file
}

func statementOf(a *schema.Signed) *schema.Statement { return cmp.Or(a.Statement, &schema.Statement{}) }

// challenged returns the id of what an action challenges, or "".
func challenged(a *schema.Signed) string {
	if s := statementOf(a); s.Type == schema.Dispute {
		return s.TargetID
	}
	return a.TargetID
}
