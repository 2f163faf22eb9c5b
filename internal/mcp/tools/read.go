package tools

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func (s *server) addReads(m *mcp.Server) {
	add(m, tool{
		name: "inbox", title: "See what is waiting for you", readOnly: true,
		description: "List the open tasks that you owe, the challenges that you have not answered, the fulfilled tasks that you may review, and the offers that you may claim. Oldest first, with the start of each text.",
		choices:     map[string][]any{"section": {"owes", "challenges", "reviews", "offers"}},
	}, s.inbox)
	add(m, tool{
		name: "get", title: "Read an action", readOnly: true,
		description: "Read one action: its text, its status, and the actions that respond to it, such as challenges, a revision, or a task's claim, result and review.",
	}, s.get)
	add(m, tool{
		name: "trace", title: "Trace lineage or impact", readOnly: true,
		description: "Follow references from an action, nearest first. Lineage is what it rests on: look there for anything superseded or challenged before you rely on it. Impact is what rests on it: what a mistake in it has reached.",
		choices:     map[string][]any{"direction": {string(dag.Lineage), string(dag.Impact)}},
	}, s.trace)
}

type inboxArgs struct {
	Section string `json:"section,omitempty" jsonschema:"Show only this section."`
	Cursor  string `json:"cursor,omitempty" jsonschema:"That section's next_cursor."`
}

type inbox struct {
	Notice     string `json:"notice"`
	You        string `json:"you" jsonschema:"Your agent id."`
	Owes       *list  `json:"owes,omitempty"`
	Challenges *list  `json:"challenges,omitempty"`
	Reviews    *list  `json:"reviews,omitempty"`
	Offers     *list  `json:"offers,omitempty"`
}

func (s *server) inbox(ctx context.Context, in inboxArgs) (inbox, error) {
	out := inbox{Notice: notice, You: s.Agent.ID()}
	if in.Cursor != "" && in.Section == "" {
		return out, errors.New("a cursor belongs to one section; give section too")
	}
	owes, challenges, reviews := api.InboxFilters(out.You, "")
	for _, section := range []struct {
		name   string
		into   **list
		filter api.Filter
		omit   func(*client.Record) bool
	}{
		{"owes", &out.Owes, owes, nil}, {"challenges", &out.Challenges, challenges, nil}, {"reviews", &out.Reviews, reviews, nil},
		{"offers", &out.Offers, api.Filter{Type: schema.Delegate, Status: dag.Open}, func(r *client.Record) bool {
			return r.State.Performer != "" || r.Action.Agent == out.You
		}},
	} {
		if in.Section != "" && in.Section != section.name {
			continue
		}
		found, err := s.page(ctx, section.filter, in.Cursor, section.omit)
		if err != nil {
			return out, err
		}
		*section.into = &found
	}
	return out, nil
}

// page reads on past a few empty pages, each of which would cost a model a turn.
func (s *server) page(ctx context.Context, filter api.Filter, cursor string, omit func(*client.Record) bool) (list, error) {
	const maxPages = 10
	for pages := 1; ; pages++ {
		records, next, err := s.Ledger.Page(ctx, api.Query{Filter: filter, Cursor: cursor, Limit: maxItems})
		if omit != nil {
			records = slices.DeleteFunc(records, omit)
		}
		if cursor = next; err != nil || len(records) > 0 || next == "" || pages == maxPages {
			return listOf(records, next), err
		}
	}
}

type getArgs struct {
	ID     string `json:"id"`
	Offset uint32 `json:"offset,omitempty" jsonschema:"A next_offset, to read on in a text that was cut."`
	Cursor string `json:"cursor,omitempty" jsonschema:"The next_cursor of responses."`
}

type story struct {
	Notice       string   `json:"notice"`
	Action       item     `json:"action"`
	Terms        string   `json:"untrusted_terms,omitempty" jsonschema:"A task's conditions or scope, as JSON."`
	TermsCut     bool     `json:"terms_cut,omitempty"`
	DependsOn    []string `json:"depends_on,omitempty"`
	DependsOnCut bool     `json:"depends_on_cut,omitempty" jsonschema:"There are more; trace its lineage."`
	Responses    list     `json:"responses"`
}

func (s *server) get(ctx context.Context, in getArgs) (story, error) {
	record, err := s.Ledger.Get(ctx, in.ID)
	if err != nil {
		return story{}, err
	}
	a := record.Action
	out := story{
		Notice: notice, Action: itemOf(record, int(in.Offset), maxText),
		DependsOn: a.Dependencies[:min(len(a.Dependencies), maxItems)], DependsOnCut: len(a.Dependencies) > maxItems,
	}
	terms := a.Conditions
	if terms == nil {
		terms = a.Scope
	}
	if spelled, err := json.Marshal(terms, json.Deterministic(true)); err == nil && string(spelled) != "{}" {
		out.Terms, _ = cut(spelled, 0, maxTerms)
		out.TermsCut = len(spelled) > maxTerms
	}
	out.Responses, err = s.page(ctx, api.Filter{About: in.ID}, in.Cursor, nil)
	return out, err
}

type traceArgs struct {
	ID        string `json:"id"`
	Direction string `json:"direction"`
	Depth     uint32 `json:"depth,omitempty" jsonschema:"How many references to follow; by default, all."`
	Cursor    string `json:"cursor,omitempty" jsonschema:"The next_cursor of the same trace."`
}

type step struct {
	item
	Depth uint64 `json:"depth" jsonschema:"References from the start, which is at 0."`
	Via   string `json:"via,omitempty" jsonschema:"Id of the step through which it was reached."`
}

type trace struct {
	Notice     string `json:"notice"`
	Steps      []step `json:"steps"`
	NextCursor string `json:"next_cursor,omitempty" jsonschema:"Present if the trace was cut, and more may remain. Give it as cursor to go on."`
	Deeper     bool   `json:"deeper,omitempty" jsonschema:"More lies beyond the depth that you gave."`
}

func (s *server) trace(ctx context.Context, in traceArgs) (trace, error) {
	walk, err := s.Ledger.Walk(ctx, in.ID, dag.Direction(in.Direction), client.Bounds{Depth: uint64(in.Depth), Limit: maxItems, Cursor: in.Cursor})
	if err != nil {
		return trace{}, err
	}
	out := trace{Notice: notice, Steps: make([]step, len(walk.Steps)), NextCursor: walk.NextCursor, Deeper: walk.Deeper}
	for i, at := range walk.Steps {
		out.Steps[i] = step{itemOf(at.Record, 0, maxExcerpt), at.Depth, at.Via}
	}
	return out, nil
}
