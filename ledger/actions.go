package ledger

import (
	"cmp"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger/query"
)

// listQuestion is shared by every page that can go on as a listing.
const listQuestion = "list"

func itself(item *api.Item) *api.Item { return item }

// Get returns an action and its state.
func (l *Ledger) Get(id string, q api.Query) (api.Found, error) {
	r, err := l.begin(listQuestion, q)
	if err != nil {
		return api.Found{}, err
	}
	found, _, err := r.get(id, false)
	return found, err
}

// get returns an action. For a story it adds the delegations above it, and searches further for taint.
func (r *reading) get(id string, forStory bool) (api.Found, api.Page, error) {
	var items []api.Item
	err := r.ask(func(h *query.Reader) error {
		n, err := find(h, id)
		if err != nil {
			return err
		}
		if !forStory {
			items = append(items, h.TracedItem(n, query.ShortTrace))
			return nil
		}
		items = append(items, h.TracedItem(n, query.LongTrace))
		for n.Depth > 1 {
			n = h.Node(n.Subject)
			items = append(items, h.Item(n))
		}
		return nil
	})
	slices.Reverse(items)
	above := pageOf(r, items, r.size)
	if err == nil {
		err = complete(r, &above, itself)
	}
	if err != nil {
		return api.Found{}, api.Page{}, err
	}
	above.Items = items[:len(items)-1]
	return api.Found{Item: items[len(items)-1], Checkpoint: above.Checkpoint}, above, nil
}

// List returns one page of the actions that match a query, in log order.
func (l *Ledger) List(q api.Query) (api.Page, error) {
	r, err := l.begin(listQuestion, q)
	if err != nil {
		return api.Page{}, err
	}
	page, _, err := r.list(q.Filter)
	return page, err
}

// list returns a page of a listing, and the entry at which that goes on.
func (r reading) list(f api.Filter) (page api.Page, next uint64, err error) {
	r.Filter = f
	err = r.ask(func(h *query.Reader) error {
		page.Items, next = h.List(f, r.from, r.Limit)
		return nil
	})
	if page = pageOf(&r, page.Items, next); err == nil {
		err = complete(&r, &page, itself)
	}
	return page, next, err
}

// listEach fills each page with the start of its listing.
func (r *reading) listEach(pages map[*api.Page]api.Filter) (err error) {
	for page, f := range pages {
		var listErr error
		*page, _, listErr = r.list(f)
		err = cmp.Or(err, listErr)
	}
	return err
}

// Story returns an action with all that has become of it.
func (l *Ledger) Story(id string, q api.Query) (s api.Story, err error) {
	r, err := l.begin(listQuestion, q)
	if err == nil {
		s.Found, s.Delegations, err = r.get(id, true)
	}
	if err == nil {
		revisions, challenges, responses := api.StoryFilters(id, q.AsOf)
		err = r.listEach(map[*api.Page]api.Filter{&s.Revisions: revisions, &s.Challenges: challenges, &s.Responses: responses})
	}
	return s, err
}

// Inbox returns what is waiting for an agent.
func (l *Ledger) Inbox(agent string, q api.Query) (inbox api.Inbox, err error) {
	r, err := l.begin(listQuestion, q)
	if err == nil {
		owes, challenges, reviews := api.InboxFilters(agent, q.AsOf)
		err = r.listEach(map[*api.Page]api.Filter{&inbox.Owes: owes, &inbox.Challenges: challenges, &inbox.Reviews: reviews})
	}
	return inbox, err
}

// Follow returns a page of the actions from an index on that match a query, and the
// index at which to go on. The channel is closed once there is anything there.
func (l *Ledger) Follow(q api.Query, from uint64) (page api.Page, next uint64, more <-chan struct{}, err error) {
	r, err := l.begin(listQuestion, q)
	if r.from = from; err == nil {
		page, next, err = r.list(q.Filter)
	}
	if next < r.size {
		return page, next, closed, err
	}
	return page, next, r.newest.replaced, err
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()
