package api

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// AsOf names an earlier state of the ledger, by tree size or by time. The zero
// value is the present.
type AsOf string

// AtSize is the ledger when it had just received that many entries.
func AtSize(size uint64) AsOf { return AsOf(strconv.FormatUint(size, 10)) }

// AtTime is the ledger at that time on its own clock.
func AtTime(t time.Time) AsOf { return AsOf(TimeText(t)) }

// Size returns the tree size, if that is what a names.
func (a AsOf) Size() (uint64, bool) {
	size, err := strconv.ParseUint(string(a), 10, 63)
	return size, err == nil
}

// A Filter selects actions. Each field that is set must match.
type Filter struct {
	Agent string
	// Type matches a dispute as both an ASSERT and a CHALLENGE.
	Type      schema.Type
	Statement schema.StatementType
	// DependsOn is an id among the action's dependencies, and About one among its
	// other references: what it challenges, revises, fulfils, passes on or closes.
	DependsOn, About string
	// Chain is any member of a revision chain, and matches them all.
	Chain string
	Run   string
	Trace string
	// Hash is the action's one hash, or its statement's reason_hash.
	Hash   string
	Status dag.Status
	// Performer and Orderer match tasks, and Accused the challenges to an agent.
	Performer, Orderer, Accused string
	// Unreviewed matches fulfilled tasks that have no review.
	Unreviewed bool
	// From (inclusive) and To (exclusive) bound received_at.
	From, To time.Time
	AsOf     AsOf
}

// A Query is the parameters of a read. Each request takes some of them.
type Query struct {
	Filter
	// Limit is the most items on the page; 0 means [DefaultPageSize].
	Limit int
	// Cursor is the NextCursor of the page before, which had the same filter.
	Cursor string
	// Proofs asks for a checkpoint, and for each item's inclusion proof.
	Proofs bool
	// Witnessed waits for a checkpoint that has the ledger's quorum. The server then sets
	// Under to it, which takes the place of the newest.
	Witnessed bool
	Under     *merkle.Checkpoint
	// NoContent leaves out the content that the token could have.
	NoContent bool
	// Newest has a list of actions or of runs go from the last to the first.
	Newest bool
	// Depth is how far a lineage or an impact goes; 0 sets no limit.
	Depth uint64
	// Kind is the one kind of exception that a report is to list.
	Kind ExceptionKind
	// Closers are the agents, or their keys, that may close a run as succeeded besides its first author.
	Closers []string
}

// The parameters that each request takes.
var (
	ItemParams   = []string{"as_of", "proofs", "witnessed", "content"}
	PagesParams  = slices.Concat(ItemParams, []string{"limit"})
	RunParams    = slices.Concat(PagesParams, []string{"cursor", "closer"})
	WalkParams   = slices.Concat(PagesParams, []string{"cursor", "depth"})
	ListParams   = slices.Concat(filterParams, PagesParams, []string{"cursor", "newest"})
	FeedParams   = slices.Concat(filterParams, []string{"proofs", "witnessed", "content"})
	NamesParams  = []string{"as_of", "limit", "cursor"}
	RunsParams   = slices.Concat(NamesParams, []string{"from", "to", "newest", "closer"})
	ReportParams = slices.Concat(NamesParams, []string{"from", "to", "run", "agent", "kind", "closer", "content"})

	filterParams = []string{
		"agent", "type", "statement", "depends_on", "about", "chain", "run", "trace", "hash",
		"status", "performer", "orderer", "accused", "unreviewed", "from", "to",
	}
)

// A textParam is a parameter that is spelled like a member of an action.
type textParam struct {
	name, member string
	value        *string
}

func (f *Filter) textParams() []textParam {
	return []textParam{
		{"agent", "agent_id", &f.Agent}, {"depends_on", "action_id", &f.DependsOn}, {"about", "action_id", &f.About},
		{"chain", "action_id", &f.Chain}, {"run", "run_id", &f.Run}, {"trace", "trace_id", &f.Trace}, {"hash", "content_hash", &f.Hash},
		{"performer", "agent_id", &f.Performer}, {"orderer", "agent_id", &f.Orderer}, {"accused", "agent_id", &f.Accused},
	}
}

// ReadQuery reads the parameters with the given names. Any other is a fault.
func ReadQuery(p *Params, names []string) Query {
	p.Only(names)
	q := Query{
		Filter: Filter{
			Type: Choice(p, "type", schema.Types), Statement: Choice(p, "statement", schema.StatementTypes),
			Status: Choice(p, "status", dag.Statuses), Unreviewed: p.Flag("unreviewed"),
			AsOf: AsOf(p.Text("as_of")),
		},
		Cursor: p.Text("cursor"), Proofs: p.Flag("proofs"), Witnessed: p.Flag("witnessed"), Newest: p.Flag("newest"), Kind: Choice(p, "kind", ExceptionKinds),
		NoContent: p.Text("content") != "" && !p.Flag("content"),
	}
	for _, param := range q.textParams() {
		*param.value = p.Shaped(param.name, param.member)
	}
	if _, bySize := q.AsOf.Size(); !bySize && q.AsOf != "" {
		if schema.CheckMember("timestamp", string(q.AsOf)) != nil {
			p.Refuse("as_of", "must be a tree size, or a time such as 2027-01-02T07:04:18Z, with %%2B for the + of an offset")
		}
	}
	q.From, q.To = p.Period()
	q.Closers = p.Agents("closer")
	q.Limit = p.Limit()
	var deep bool
	if q.Depth, deep = p.Number("depth"); deep && q.Depth == 0 {
		p.Refuse("depth", "must be from 1 up; leave it out for no limit")
	}
	return q
}

// Values is the inverse of [ReadQuery].
func (q Query) Values() url.Values {
	params := map[string]string{
		"type": string(q.Type), "statement": string(q.Statement), "status": string(q.Status), "kind": string(q.Kind),
		"from": TimeText(q.From), "to": TimeText(q.To), "as_of": string(q.AsOf), "cursor": q.Cursor,
		"unreviewed": FlagText(q.Unreviewed), "proofs": FlagText(q.Proofs), "witnessed": FlagText(q.Witnessed),
		"newest": FlagText(q.Newest), "limit": NumberText(uint64(q.Limit)), "depth": NumberText(q.Depth),
		"closer": strings.Join(q.Closers, ","),
	}
	for _, param := range q.textParams() {
		params[param.name] = *param.value
	}
	if q.NoContent {
		params["content"] = "false"
	}
	return ValuesOf(params)
}

// Admits reports whether an entry passes those parts of the filter that need no
// other entry.
func (f Filter) Admits(entry schema.Entry) bool {
	a := &entry.Action.Action
	is := func(wanted string, among ...string) bool { return wanted == "" || slices.Contains(among, wanted) }
	statement := cmp.Or(a.Statement, &schema.Statement{}).Type
	about := func(r schema.Reference) bool { return r.ID == f.About && !r.IsDependency() }
	return is(f.Agent, a.Agent) && is(f.DependsOn, a.Dependencies...) && is(f.Run, a.RunID) && is(f.Trace, a.TraceID) &&
		is(f.Hash, *a.Content(), a.ContentHash) && is(string(f.Statement), string(statement)) &&
		(f.About == "" || slices.ContainsFunc(entry.Action.References(), about)) &&
		(is(string(f.Type), string(a.Type)) || f.Type == schema.Challenge && statement == schema.Dispute) &&
		!entry.ReceivedAt.Before(f.From) && (f.To.IsZero() || entry.ReceivedAt.Before(f.To))
}
