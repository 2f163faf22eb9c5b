package anchor

import (
	"net/url"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
)

const agentKind = "agent"

var statuses = []string{book.Active, book.Revoked, book.Suspended, book.Retired}

// attestations selects the newest record of an agent's own history.
func attestations(origin, agent string) Query {
	return Query{Origin: origin, Agent: agent, Kind: agentKind, Limit: 1}
}

// A Query selects records. Each field that is set must match.
type Query struct {
	Agent, Key, Origin       string
	Product, Version, Vendor string
	// Kind is a bundle_kind.
	Kind string
	// Status is "active", "revoked", "suspended" or "retired".
	Status string
	// From (inclusive) and To (exclusive) bound anchor_timestamp.
	From, To time.Time
	// Limit is the most records on a page, and Cursor the NextCursor of the one before.
	Limit  int
	Cursor string
}

// ReadQuery reads the parameters of GET /api/v1/records.
func ReadQuery(p *api.Params) Query {
	q := Query{
		Agent: p.Shaped("agent", "agent_id"), Key: p.Shaped("key", "agent_id"), Origin: p.Text("origin"),
		Product: p.Text("product"), Version: p.Text("version"), Vendor: p.Text("vendor"),
		Kind:   api.Choice(p, "kind", []string{"action", "run", agentKind}),
		Status: api.Choice(p, "status", statuses), Limit: p.Limit(), Cursor: p.Text("cursor"),
	}
	q.From, q.To = p.Period()
	return q
}

// Values is the inverse of [ReadQuery].
func (q Query) Values() url.Values {
	return api.ValuesOf(map[string]string{
		"agent": q.Agent, "key": q.Key, "origin": q.Origin, "product": q.Product, "version": q.Version, "vendor": q.Vendor,
		"kind": q.Kind, "status": q.Status, "from": api.TimeText(q.From), "to": api.TimeText(q.To), "limit": api.NumberText(uint64(q.Limit)), "cursor": q.Cursor,
	})
}

func (q Query) inBook() book.Query {
	b := book.Query{
		Subjects: map[string]string{
			"agent_id": q.Agent, "key": q.Key, "origin": q.Origin, "bundle_kind": q.Kind,
			"product_name": q.Product, "product_version": q.Version, "vendor": q.Vendor,
		},
		Window: book.Window{From: q.From, To: q.To, Limit: q.Limit, Cursor: q.Cursor},
	}
	if q.Status != "" {
		b.Revoked = new(q.Status == book.Revoked)
	}
	return b
}
