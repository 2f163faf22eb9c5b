package ledger

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/query"
	"github.com/pocc-ledger/pocc/problem"
)

// askPage begins a reading, and lets fill make its page from the index.
func askPage[T any](l *Ledger, question string, q api.Query, fill func(*reading, *query.Reader) (items []T, next uint64, err error)) (*reading, api.Paged[T], error) {
	var page api.Paged[T]
	r, err := l.begin(question, q)
	if err == nil {
		err = r.ask(func(h *query.Reader) error {
			items, next, err := fill(&r, h)
			page = pageOf(&r, items, next)
			return err
		})
	}
	return &r, page, err
}

// Walk returns a page of an action's lineage or impact.
func (l *Ledger) Walk(id string, direction dag.Direction, q api.Query) (api.Walk, error) {
	var walk *dag.Walk
	r, page, err := askPage(l, string(direction)+"/"+id, q, func(r *reading, h *query.Reader) ([]api.Step, uint64, error) {
		start, err := find(h, id)
		if err != nil {
			return nil, 0, err
		}
		// A page begins at a count of steps. One step more shows whether there is a next.
		walk = resumed(r, func() *dag.Walk { return dag.NewWalk(direction, start.Index, r.Depth) })
		end := int(r.from) + r.Limit
		found := walk.Steps(h, end+1)
		var steps []api.Step
		for _, s := range found[min(int(r.from), len(found)):min(end, len(found))] {
			step := api.Step{Item: h.Item(h.Node(s.Index)), Depth: s.Depth}
			if s.Depth > 0 {
				step.Via = h.Node(s.Via).ID
			}
			steps = append(steps, step)
		}
		if len(found) > end {
			return steps, uint64(end), nil
		}
		return steps, r.size, nil
	})
	if err != nil {
		return api.Walk{}, err
	}
	deeper := walk.Deeper && page.NextCursor == ""
	r.pause(page.NextCursor, walk)
	err = complete(r, &page, func(s *api.Step) *api.Item { return &s.Item })
	return api.Walk{Paged: page, Deeper: deeper}, err
}

// Runs returns a page of runs, in the order in which they began.
func (l *Ledger) Runs(q api.Query) (api.Paged[api.Run], error) {
	_, page, err := askPage(l, "runs", q, func(r *reading, h *query.Reader) ([]api.Run, uint64, error) {
		runs, next := h.Runs(r.Query, r.from)
		return runs, next, nil
	})
	return page, err
}

// Timeline returns a run, and a page of its actions.
func (l *Ledger) Timeline(id string, q api.Query) (api.Timeline, error) {
	var timeline *query.Timeline
	r, page, err := askPage(l, "run/"+id, q, func(r *reading, h *query.Reader) ([]api.RunItem, uint64, error) {
		timeline = resumed(r, func() *query.Timeline { return h.Timeline(id, r.Closers) })
		if timeline.Run.Actions == 0 {
			return nil, 0, errNoRun(id)
		}
		items, next := timeline.Page(h, r.from, r.Limit)
		return items, next, nil
	})
	if err != nil {
		return api.Timeline{}, err
	}
	r.pause(page.NextCursor, timeline)
	err = complete(r, &page, func(item *api.RunItem) *api.Item { return &item.Item })
	return api.Timeline{Run: timeline.Run, Uncovered: timeline.Uncovered, Paged: page}, err
}

func errNoRun(id string) error {
	return problem.New(problem.NotFound, "no action has the run_id %.300q", id)
}

// Names returns a page of the named agents, in the order of their first keys.
func (l *Ledger) Names(q api.Query) (api.Paged[api.Agent], error) {
	_, page, err := askPage(l, "agents", q, func(r *reading, h *query.Reader) ([]api.Agent, uint64, error) {
		agents, next := h.Names(r.from, r.Limit)
		return agents, next, nil
	})
	return page, err
}

// Agent returns the keys of a name or a did:key.
func (l *Ledger) Agent(id string, q api.Query) (agent api.Agent, err error) {
	r, err := l.begin("agent", q)
	if err == nil {
		err = r.ask(func(h *query.Reader) error { agent = h.Agent(id); return nil })
	}
	if err == nil && agent.Keys == nil {
		err = problem.New(problem.NotFound, "no key is bound to the name %q; the operator binds one with `poccd agent add`", id)
	}
	return agent, err
}
