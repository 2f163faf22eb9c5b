package api

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Params reads the parameters of a query string strictly: a misspelt filter that
// was ignored would give a wrong answer. Read every parameter that the request
// has, then call Err.
type Params struct {
	values url.Values
	known  []string
	// fixed says that known is all that the request takes.
	fixed bool
	err   error
}

// NewParams returns a reader of rawQuery.
func NewParams(rawQuery string) *Params {
	values, err := url.ParseQuery(rawQuery)
	if err == nil {
		return &Params{values: values}
	}
	for pair := range strings.SplitSeq(rawQuery, "&") {
		if _, err := url.ParseQuery(pair); err != nil {
			name, _, _ := strings.Cut(pair, "=")
			return &Params{err: problem.BadParameter(name, "cannot be read: %v; percent-encode its value", err)}
		}
	}
	return &Params{err: problem.New(problem.BadRequest, "the query string cannot be read: %v", err)}
}

// Refuse notes that a parameter cannot be used, and why.
func (p *Params) Refuse(name, format string, args ...any) {
	if p.err == nil {
		p.err = problem.BadParameter(name, format, args...)
	}
}

// Only says which parameters the request takes. Any other then reads as absent.
func (p *Params) Only(names []string) { p.known, p.fixed = names, true }

// Text returns a parameter, or "" if it is absent.
func (p *Params) Text(name string) string {
	if !slices.Contains(p.known, name) {
		if p.fixed {
			return ""
		}
		p.known = append(p.known, name)
	}
	switch values := p.values[name]; {
	case len(values) > 1:
		p.Refuse(name, "is given more than once; keep one")
	case len(values) == 1 && values[0] == "":
		p.Refuse(name, "is empty; give it a value, or leave it out")
	}
	return p.values.Get(name)
}

// Shaped returns a parameter that must be spelled like the given member of an
// action.
func (p *Params) Shaped(name, member string) string {
	text := p.Text(name)
	if text == "" {
		return ""
	}
	if err := schema.CheckMember(member, text); err != nil {
		p.Refuse(name, "%v", err)
	}
	return text
}

// Agents returns a parameter that lists agents, with commas between.
func (p *Params) Agents(name string) []string {
	text := p.Text(name)
	if text == "" {
		return nil
	}
	agents := strings.Split(text, ",")
	for _, agent := range agents {
		if err := schema.CheckMember("agent_id", agent); err != nil {
			p.Refuse(name, "lists agents with commas between, and each %v", err)
		}
	}
	return agents
}

// Time returns a parameter that is a time, or the zero Time if it is absent.
func (p *Params) Time(name string) time.Time {
	if strings.Contains(p.Text(name), " ") {
		p.Refuse(name, "has a space; write T before the hour, and %%2B for the + of an offset")
	}
	return schema.Instant(p.Shaped(name, "timestamp"))
}

// Period returns the times in from and to.
func (p *Params) Period() (from, to time.Time) {
	if from, to = p.Time("from"), p.Time("to"); !to.IsZero() && to.Before(from) {
		p.Refuse("to", "is earlier than from, so nothing could match; swap them")
	}
	return from, to
}

// Number returns a parameter that is a whole number, and whether it is there.
func (p *Params) Number(name string) (uint64, bool) {
	text := p.Text(name)
	number, err := strconv.ParseUint(text, 10, 63)
	if text != "" && err != nil {
		p.Refuse(name, "must be a whole number from 0 up")
	}
	return number, text != ""
}

// Required is [Params.Number] for a parameter that must be there.
func (p *Params) Required(name string) uint64 {
	number, ok := p.Number(name)
	if !ok {
		p.Refuse(name, "is required")
	}
	return number
}

// Limit returns the number of items that a page is to have, or 0 if that is not given.
func (p *Params) Limit() int {
	limit, limited := p.Number("limit")
	if limited && (limit < 1 || limit > MaxPageSize) {
		p.Refuse("limit", "must be from 1 to %d; follow next_cursor for more", MaxPageSize)
	}
	return int(limit)
}

// Flag returns a parameter that is true or false, and false if it is absent.
func (p *Params) Flag(name string) bool { return Choice(p, name, []string{"true", "false"}) == "true" }

// Choice returns a parameter that is one of choices, or "" if it is absent.
func Choice[T ~string](p *Params, name string, choices []T) T {
	choice := T(p.Text(name))
	if choice != "" && !slices.Contains(choices, choice) {
		p.Refuse(name, "must be one of %s", List(choices))
	}
	return choice
}

// List spells choices for a message.
func List[T ~string](choices []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", ")
}

// Err returns the first fault, which may be a parameter that nothing has read.
func (p *Params) Err() error {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		switch {
		case len(p.known) == 0:
			p.Refuse(name, "is unknown; this request takes none")
		case !slices.Contains(p.known, name):
			p.Refuse(name, "is unknown; this request takes %s", List(p.known))
		}
	}
	return p.err
}
