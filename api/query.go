package api

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A Filter selects actions. Each field that is set must match.
type Filter struct {
	Agent string
	// Type matches a dispute as both an ASSERT and a CHALLENGE.
	Type schema.Type
	// DependsOn is an id among the action's dependencies.
	DependsOn string
	Run       string
	Trace     string
	// Hash is the action's one hash, or its statement's reason_hash.
	Hash   string
	Status dag.Status
	// From (inclusive) and To (exclusive) bound received_at.
	From, To time.Time
}

// A Query asks for one page of the actions that match a filter.
type Query struct {
	Filter
	// Limit is the most items on the page; 0 means [DefaultPageSize].
	Limit int
	// Cursor is the NextCursor of the page before, which had the same filter.
	Cursor string
	// Proofs asks for a checkpoint, and for each item's inclusion proof.
	Proofs bool
}

// ReadFilter reads a filter's parameters.
func ReadFilter(p *Params) Filter {
	return Filter{
		Agent:     p.Shaped("agent", "agent_id"),
		Type:      Choice(p, "type", schema.Types),
		DependsOn: p.Shaped("depends_on", "action_id"),
		Run:       p.Shaped("run", "run_id"),
		Trace:     p.Shaped("trace", "trace_id"),
		Hash:      p.Shaped("hash", "content_hash"),
		Status:    Choice(p, "status", dag.Statuses),
		From:      p.Time("from"),
		To:        p.Time("to"),
	}
}

// Admits reports whether an entry passes all of the filter but Status, which
// depends on the entries after it.
func (f Filter) Admits(entry schema.Entry) bool {
	a := &entry.Action.Action
	is := func(wanted string, among ...string) bool { return wanted == "" || slices.Contains(among, wanted) }
	dispute := a.Statement != nil && a.Statement.Type == schema.Dispute
	return is(f.Agent, a.Agent) && is(f.DependsOn, a.Dependencies...) && is(f.Run, a.RunID) && is(f.Trace, a.TraceID) &&
		is(f.Hash, *a.Content(), a.ContentHash) &&
		(is(string(f.Type), string(a.Type)) || f.Type == schema.Challenge && dispute) &&
		!entry.ReceivedAt.Before(f.From) && (f.To.IsZero() || entry.ReceivedAt.Before(f.To))
}

// Values is the inverse of [ReadFilter].
func (f Filter) Values() url.Values {
	values := url.Values{}
	for name, value := range map[string]string{
		"agent": f.Agent, "type": string(f.Type), "depends_on": f.DependsOn, "run": f.Run, "trace": f.Trace,
		"hash": f.Hash, "status": string(f.Status), "from": timeText(f.From), "to": timeText(f.To),
	} {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return schema.FormatTime(t)
}

// ReadQuery reads the parameters of GET /v1/actions.
func ReadQuery(p *Params) Query {
	filter := ReadFilter(p)
	limit, limited := p.Number("limit")
	if limited && (limit < 1 || limit > MaxPageSize) {
		p.Refuse("limit", "must be from 1 to %d; follow next_cursor for more", MaxPageSize)
	}
	return Query{Filter: filter, Limit: int(limit), Cursor: p.Text("cursor"), Proofs: p.Flag("proofs")}
}

// Values is the inverse of [ReadQuery].
func (q Query) Values() url.Values {
	values := q.Filter.Values()
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	if q.Cursor != "" {
		values.Set("cursor", q.Cursor)
	}
	if q.Proofs {
		values.Set("proofs", "true")
	}
	return values
}
