// Package export writes records for other programs and for people: as JSON Lines, as
// CSV, and as diagrams. In each, what an agent wrote stays text.
package export

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/schema"
)

// Kind names an action's type, or its statement's.
func Kind(a *schema.Signed) string {
	if a.Statement != nil {
		return string(a.Statement.Type)
	}
	return string(a.Type)
}

// ShortAgent cuts a did:key down to what tells a few agents apart in a list.
func ShortAgent(agent string) string {
	if key, ok := strings.CutPrefix(agent, "did:key:"); ok && len(key) > 12 {
		return key[:12] + "…"
	}
	return agent
}

// Author says who signed an action, and apart from that what it says of itself.
func Author(a *schema.Signed, short bool) string {
	agent := a.Agent
	if short {
		agent = ShortAgent(agent)
	}
	if a.AgentLabel != "" {
		agent += fmt.Sprintf(" (calls itself %q)", a.AgentLabel)
	}
	if a.Source != nil {
		return fmt.Sprintf("%s %q, reported by %s", a.Source.Kind, a.Source.Name, agent)
	}
	return agent
}

// Standing sums a state up in a few words.
func Standing(s dag.State) string {
	status := string(s.Status)
	if s.Override {
		status += " by the operator"
	}
	var words []string
	for _, word := range []struct {
		text    string
		applies bool
	}{
		{status, status != ""},
		{string(s.Verdict), s.Verdict != ""},
		{"challenged", s.Challenges > 0},
		{"challenge dismissed", s.ChallengeDismissed},
		{"overdue", s.Overdue},
		{"late", s.Late},
		{"delayed", s.Delayed},
		{"signed by a stolen key", s.StolenKey != ""},
		{"changed by a stolen key", s.ChangedByStolenKey != ""},
		{"changed after a key recovery", s.ChangedAfterRecovery != ""},
		{"tainted", s.Taint.Found()},
		{"taint not checked", s.Taint == dag.NotChecked},
	} {
		if word.applies {
			words = append(words, word.text)
		}
	}
	return strings.Join(words, ", ")
}

// Warnings says in a sentence each why an action is not to be relied on, as far as its status does not say so.
func Warnings(s dag.State) (warnings []string) {
	for _, warning := range []struct {
		text    string
		applies bool
	}{
		{fmt.Sprintf("The operator ended it in another agent's place, with %q.", s.ClosedBy), s.Override},
		{"A challenge to it was withdrawn by the operator or with a stolen key, and not by the challenger.", s.ChallengeDismissed},
		{fmt.Sprintf("Its key was stolen, as the revocation %q says.", s.StolenKey), s.StolenKey != ""},
		{fmt.Sprintf("Its state comes from %q, which a stolen key signed.", s.ChangedByStolenKey), s.ChangedByStolenKey != ""},
		{
			fmt.Sprintf("It was ended or reviewed with a key that the operator bound meanwhile, in %q.", s.ChangedAfterRecovery),
			s.ChangedAfterRecovery != "",
		},
		{fmt.Sprintf("It rests on %q, which %s.", s.TaintedBy, s.Taint.Predicate()), s.Taint.Found()},
		{"Whether it is tainted was not checked, since its lineage is too long for this view.", s.Taint == dag.NotChecked},
	} {
		if warning.applies {
			warnings = append(warnings, warning.text)
		}
	}
	return warnings
}

// Text returns a record's content if that is text. Otherwise it returns a remark on
// why there is none to show, which is empty if there is nothing to say.
func Text(r *client.Record) (text string, ok bool) {
	switch data, err := r.Data(); {
	case err == nil && utf8.Valid(data):
		return string(data), true
	case err == nil:
		return fmt.Sprintf("(%d bytes that are not text)", len(data)), false
	case r.Content == api.Erased:
		return "(content erased)", false
	case r.Content == api.NeverStored && *r.Action.Content() != "":
		return "(content never stored)", false
	}
	return "", false
}

// Excerpt returns the start of a record's content, in quotes and on one line of at
// most width characters, or else the remark of [Text].
func Excerpt(r *client.Record, width int) string {
	text, ok := Text(r)
	if !ok {
		return text
	}
	return "“" + textfile.Excerpt(text, width) + "”"
}

// Count spells a number of things.
func Count[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
