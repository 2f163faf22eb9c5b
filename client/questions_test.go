package client_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// A narrow transport asks for pages of two, so that a short history has several.
type narrow struct{ http.RoundTripper }

func (n narrow) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if q := r.URL.Query(); r.Method == http.MethodGet && q.Get("limit") != "1" && slices.ContainsFunc(
		[]string{"/actions", "/state", "/inbox", "/runs", "/runs/r", "/report", "/agents", "/impact", "/lineage"},
		func(end string) bool { return strings.HasSuffix(r.URL.Path, end) },
	) {
		q.Set("limit", "2")
		r.URL.RawQuery = q.Encode()
	}
	return n.RoundTripper.RoundTrip(r)
}

func inPagesOfTwo(c *client.Config) { c.Transport = narrow{c.Transport} }

func wantAll[T any](t *testing.T, got []T, name func(T) string, want string) {
	t.Helper()
	var names []string
	for _, item := range got {
		names = append(names, name(item))
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func idOf(r *client.Record) string { return r.Action.ID }

func TestQuestionsAcrossPages(t *testing.T) {
	w, ctx := newWorld(t).redial(inPagesOfTwo), t.Context()
	act := func(key *identity.Key, id string, what client.Draft, options ...client.Option) *client.Record {
		return must.Get(w.Agent(key, client.InRun("r"), client.WithID(id)).Record(ctx, what, options...))(t)
	}
	head := act(alice, "v0", client.Assert(words))
	for i := range 3 {
		n := fmt.Sprint(i + 1)
		head = act(alice, "v"+n, client.Revise(head, words))
		act(bob, "owed"+n, client.Delegate(alice.DID(), words))
		act(bob, "doubt"+n, client.Challenge(client.ID("v1"), words))
		act(bob, "done"+n, client.Fulfill(act(alice, "job"+n, client.Delegate(bob.DID(), words)), words), client.InRun("run"+n))
		must.Get(w.Authority().Record(ctx, w.bind("name"+n, identity.GenerateKey())))(t)
	}
	act(alice, "end", client.CloseRun(schema.Failed), client.DependsOn(head))

	story := must.Get(w.Story(ctx, "v1"))(t)
	wantAll(t, story.Revisions, idOf, "v0 v1 v2 v3")
	wantAll(t, story.Challenges, idOf, "doubt1 doubt2 doubt3")
	wantAll(t, story.Responses, idOf, "doubt1 v2 doubt2 doubt3")
	earlier := w.AsOf(api.AtSize(head.Index))
	wantAll(t, must.Get(earlier.Story(ctx, "v1"))(t).Revisions, idOf, "v0 v1 v2")

	inbox := must.Get(w.Inbox(ctx, alice.DID()))(t)
	wantAll(t, inbox.Owes, idOf, "owed1 owed2 owed3")
	wantAll(t, inbox.Reviews, idOf, "job1 job2 job3")
	wantAll(t, inbox.Challenges, idOf, "doubt2 doubt3") // v2 answered the first

	timeline := must.Get(w.Timeline(ctx, "r"))(t)
	covered := slices.DeleteFunc(timeline.Records, func(r *client.Record) bool { return timeline.Uncovered[r.Index] })
	if wantAll(t, covered, idOf, "v0 v1 v2 v3 end"); len(timeline.Uncovered) != 9 || timeline.Actions != 14 {
		t.Errorf("%d of %d actions are uncovered", len(timeline.Uncovered), timeline.Actions)
	}

	runID := func(r api.Run) string { return r.ID }
	wantAll(t, must.Get(collect(w.Runs(ctx, api.Filter{})))(t), runID, "r run1 run2 run3")
	wantAll(t, must.Get(collect(earlier.WithoutContent().Runs(ctx, api.Filter{})))(t), runID, "r run1 run2")
	wantAll(t, must.Get(collect(w.Report(ctx, api.Filter{Run: "r"}, api.Challenged)))(t), func(e api.Exception) string { return e.ActionID }, "doubt1 doubt2 doubt3")
	wantAll(t, must.Get(collect(w.Names(ctx)))(t), func(a api.Agent) string { return a.ID }, "name1 name2 name3")

	w.proxy.next(honest, loseRequest)
	_, err := w.Story(ctx, "v1")
	wantOnly(t, err, errCut)
	w.proxy.next(honest, loseRequest)
	_, err = w.Timeline(ctx, "r")
	wantOnly(t, err, errCut)
}

func TestWalk(t *testing.T) {
	w := newWorld(t).redial(inPagesOfTwo)
	on := func(id string, refs ...client.Ref) client.Ref {
		return w.record(client.Assert(words), client.WithID(id), client.DependsOn(refs...))
	}
	a := on("a")
	on("e", on("d", on("b", a), on("c", a)))
	on("stranger")
	walk := func(id string, direction dag.Direction, bounds client.Bounds, want string, more, deeper bool) string {
		t.Helper()
		got := must.Get(w.Walk(t.Context(), id, direction, bounds))(t)
		wantAll(t, got.Steps, func(s client.Step) string { return fmt.Sprint(s.Via, ">", s.Action.ID, s.Depth) }, want)
		if (got.NextCursor != "") != more || got.Deeper != deeper {
			t.Errorf("%+v: cursor %q, deeper %t", bounds, got.NextCursor, got.Deeper)
		}
		return got.NextCursor
	}
	walk("a", dag.Impact, client.Bounds{}, ">a0 a>b1 a>c1 b>d2 d>e3", false, false)
	walk("a", dag.Impact, client.Bounds{Depth: 1}, ">a0 a>b1 a>c1", false, true)
	cursor := walk("a", dag.Impact, client.Bounds{Depth: 2, Limit: 3}, ">a0 a>b1 a>c1", true, false)
	walk("a", dag.Impact, client.Bounds{Depth: 2, Cursor: cursor}, "b>d2", false, true)
	cursor = walk("e", dag.Lineage, client.Bounds{Limit: 1}, ">e0", true, false)
	walk("e", dag.Lineage, client.Bounds{Cursor: cursor}, "e>d1 d>b2 d>c2 b>a3", false, false)

	stranger := must.Get(w.server.Ledger.Get("stranger", api.Query{Proofs: true}))(t).Item
	for name, change := range map[string]func(*api.Walk){
		"another start":       func(w *api.Walk) { w.Items = []api.Step{{Item: stranger}} },
		"an unrelated action": func(w *api.Walk) { w.Items[1].Item = stranger },
		"an action twice":     func(w *api.Walk) { w.Items[1] = w.Items[0] },
	} {
		for _, direction := range []dag.Direction{dag.Impact, dag.Lineage} {
			t.Run(name, func(t *testing.T) {
				w.proxy.next(lie(change))
				_, err := w.Walk(t.Context(), "d", direction, client.Bounds{})
				wantOnly(t, err, client.ErrEvidence)
			})
		}
	}
}

func TestUnfilteredListMustBeWhole(t *testing.T) {
	w := newWorld(t)
	w.record(client.Assert(words))
	w.record(client.Assert(words))
	for name, change := range map[string]func(*api.Page){
		"no start":                    func(p *api.Page) { p.Items = p.Items[1:] },
		"no middle":                   func(p *api.Page) { p.Items = slices.Delete(p.Items, 1, 2) },
		"no end":                      func(p *api.Page) { p.Items = p.Items[:2] },
		"nothing":                     func(p *api.Page) { p.Items = nil },
		"no end, and a size to match": func(p *api.Page) { p.Items, p.AsOf.Size = p.Items[:2], 2 },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(lie(change))
			_, err := collect(w.List(t.Context(), api.Filter{}))
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	if records := must.Get(collect(w.AsOf(api.AtSize(2)).List(t.Context(), api.Filter{})))(t); len(records) != 2 {
		t.Errorf("as of size 2 there are %d entries", len(records))
	}
}
