package client

import (
	"cmp"
	"context"
	"iter"

	"github.com/pocc-ledger/pocc/api"
)

// A Story is an action with all that has become of it.
type Story struct {
	*Record
	// Revisions is the whole chain of an assertion, oldest first, itself included.
	Revisions  []*Record
	Challenges []*Record
	// Responses is all that is about the action: challenges too, and a task's
	// claim, parts, ending and review.
	Responses []*Record
	// Delegations are those above a DELEGATE, from the first down.
	Delegations []*Record
}

// Story returns an action with its revisions, challenges and task history.
func (c *Client) Story(ctx context.Context, id string) (*Story, error) {
	r, err := askAbout[api.Story](ctx, c, "v1/actions/%s/state", id, api.Query{Proofs: true})
	if err != nil {
		return nil, err
	}
	s, a := &Story{}, r.answer
	if s.Record, err = r.verifyFound(ctx, id, a.Found); err != nil {
		return nil, err
	}
	revisions, challenges, responses := api.StoryFilters(id, c.view.AsOf)
	err = cmp.Or(
		r.drain(ctx, &s.Revisions, a.Revisions, revisions), r.drain(ctx, &s.Challenges, a.Challenges, challenges),
		r.drain(ctx, &s.Responses, a.Responses, responses), r.drain(ctx, &s.Delegations, a.Delegations, api.Filter{}))
	return s, err
}

// drain collects the listing that a page begins.
func (r reply[T]) drain(ctx context.Context, into *[]*Record, page api.Page, filter api.Filter) (err error) {
	l := &listing{filter: filter, gaps: true}
	*into, err = r.verify(ctx, page.Checkpoint, page.Items...)
	if err = cmp.Or(err, l.admit(*into)); err != nil || page.NextCursor == "" {
		return err
	}
	for record, err := range r.client.listFrom(ctx, api.Query{Filter: filter, Cursor: page.NextCursor, Limit: api.MaxPageSize}, l.next) {
		if err != nil {
			return err
		}
		*into = append(*into, record)
	}
	return nil
}

// An Inbox is what is waiting for an agent.
type Inbox struct {
	// Owes holds its open tasks.
	Owes []*Record
	// Challenges holds those to its actions that it has not answered.
	Challenges []*Record
	// Reviews holds the fulfilled tasks that it ordered and has not reviewed.
	Reviews []*Record
}

// Inbox returns all that is waiting for an agent.
func (c *Client) Inbox(ctx context.Context, agent string) (*Inbox, error) {
	r, err := askAbout[api.Inbox](ctx, c, "v1/agents/%s/inbox", agent, api.Query{Proofs: true})
	if err != nil {
		return nil, err
	}
	inbox, a := &Inbox{}, r.answer
	owes, challenges, reviews := api.InboxFilters(agent, c.view.AsOf)
	err = cmp.Or(r.drain(ctx, &inbox.Owes, a.Owes, owes), r.drain(ctx, &inbox.Challenges, a.Challenges, challenges), r.drain(ctx, &inbox.Reviews, a.Reviews, reviews))
	return inbox, err
}

// rows yields an answer that has no proofs, and is the ledger's word.
func rows[T any](ctx context.Context, c *Client, path string, q api.Query) iter.Seq2[T, error] {
	return Each(q, func(q api.Query) ([]T, string, error) {
		r, err := ask[api.Paged[T]](ctx, c, path, q)
		return r.answer.Items, r.answer.NextCursor, err
	})
}

// Runs yields the runs that began between the filter's From and To, in that order.
func (c *Client) Runs(ctx context.Context, period api.Filter) iter.Seq2[api.Run, error] {
	return rows[api.Run](ctx, c, "v1/runs", api.Query{Filter: period, Closers: c.view.Closers})
}

// Report yields the exceptions within the filter's Run, Agent, From and To: those of
// one kind, or with "" all. A gate passes unless one of them [api.Exception.FailsGate].
func (c *Client) Report(ctx context.Context, scope api.Filter, kind api.ExceptionKind) iter.Seq2[api.Exception, error] {
	q := api.Query{Filter: scope, Kind: kind, Closers: c.view.Closers, NoContent: c.view.NoContent}
	return rows[api.Exception](ctx, c, "v1/report", q)
}

// WithClosers returns a client whose runs, timelines and reports believe these agents, or keys, when they close a run
// as succeeded. Otherwise only a run's first author is believed.
func (c *Client) WithClosers(agents ...string) *Client {
	trusting := *c
	trusting.view.Closers = agents
	return &trusting
}

// Names yields the named agents.
func (c *Client) Names(ctx context.Context) iter.Seq2[api.Agent, error] {
	return rows[api.Agent](ctx, c, "v1/agents", api.Query{})
}

// Keys returns the keys of a name or a did:key.
func (c *Client) Keys(ctx context.Context, agent string) (api.Agent, error) {
	r, err := askAbout[api.Agent](ctx, c, "v1/agents/%s", agent, api.Query{})
	return r.answer, err
}

// A Timeline is a run and its actions, in log order.
type Timeline struct {
	api.Run
	Records []*Record
	// Uncovered holds the indexes of those that are in no closing's lineage.
	Uncovered map[uint64]bool
}

// Timeline returns a whole run.
func (c *Client) Timeline(ctx context.Context, run string) (*Timeline, error) {
	t, l := &Timeline{Uncovered: map[uint64]bool{}}, &listing{filter: api.Filter{Run: run}, gaps: true}
	first := api.Query{Proofs: true, Limit: api.MaxPageSize, Closers: c.view.Closers}
	for record, err := range Each(first, func(q api.Query) ([]*Record, string, error) {
		r, err := askAbout[api.Timeline](ctx, c, "v1/runs/%s", run, q)
		if err != nil {
			return nil, "", err
		}
		items := make([]api.Item, len(r.answer.Items))
		for i, item := range r.answer.Items {
			if items[i] = item.Item; !item.Covered {
				t.Uncovered[item.Index] = true
			}
		}
		t.Run = r.answer.Run
		records, err := r.verify(ctx, r.answer.Checkpoint, items...)
		return records, r.answer.NextCursor, cmp.Or(err, l.admit(records))
	}) {
		if err != nil {
			return nil, err
		}
		t.Records = append(t.Records, record)
	}
	return t, nil
}
