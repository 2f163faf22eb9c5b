// Package export writes records for other programs and for people: as JSON Lines, as
// CSV, and as diagrams. In each, what an agent wrote stays text.
package export

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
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
	var words []string
	for _, word := range []struct {
		text    string
		applies bool
	}{
		{string(s.Status), s.Status != ""}, {string(s.Verdict), s.Verdict != ""}, {"challenged", s.Challenges > 0},
		{"overdue", s.Overdue}, {"late", s.Late}, {"delayed", s.Delayed},
	} {
		if word.applies {
			words = append(words, word.text)
		}
	}
	return strings.Join(words, ", ")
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
	var start []rune
	for _, c := range strings.TrimSpace(text) {
		if !unicode.IsGraphic(c) || unicode.IsSpace(c) {
			c = ' '
		}
		if len(start) == width {
			start[width-1] = '…'
			break
		}
		if c != ' ' || len(start) > 0 && start[len(start)-1] != ' ' {
			start = append(start, c)
		}
	}
	return "“" + string(start) + "”"
}

// Count spells a number of things.
func Count[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
