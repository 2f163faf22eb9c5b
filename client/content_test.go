package client_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// data reads an action's content anew.
func (w world) data(r *client.Record) (string, error) {
	w.t.Helper()
	data, err := must.Get(w.Get(w.t.Context(), r.Action.ID))(w.t).Data()
	return string(data), err
}

func TestContentIsSaltedAndStoredByDefault(t *testing.T) {
	w, text := newWorld(t), client.Text("words")
	hashes := map[string]bool{hash: true}
	for content, want := range map[*client.Content]string{&text: "words", new(text): "words", new(client.Bytes([]byte{0xff, 0})): "\xff\x00", new(client.Text("")): ""} {
		r := w.record(client.Assert(*content))
		if got := must.Get(w.data(r))(t); got != want || !r.Action.Salted || r.Content != api.Stored || hashes[r.Action.ContentHash] {
			t.Errorf("%q came back as %q, from %s", want, got, r.Action.Bytes())
		}
		hashes[r.Action.ContentHash] = true
	}
	if r := w.record(client.Assert(words)); r.Action.Salted || r.Action.ContentHash != hash || must.Get(w.data(r))(t) != "words" {
		t.Errorf("unsalted content gave %s", r.Action.Bytes())
	}
}

func TestDataSaysWhyThereIsNone(t *testing.T) {
	w := newWorld(t)
	kept, erased, elsewhere := w.record(client.Assert(words)), w.record(client.Assert(words)), w.record(client.Assert(client.Hash(hash)))
	erasure := must.Get(w.Authority().Record(t.Context(), client.Erase(erased)))(t)
	_, err := w.data(erased)
	if wantOnly(t, err, problem.ContentErased); !strings.Contains(err.Error(), erasure.Action.ID) {
		t.Errorf("%v does not name the erasure", err)
	}
	_, err = w.data(elsewhere)
	wantOnly(t, err, problem.ContentNotStored)

	token := must.Get(w.CreateToken(t.Context(), api.Grant{Name: "reader", Scopes: []api.Scope{api.ScopeRead}}))(t)
	reader, lean := w.redial(func(c *client.Config) { c.Token = token.Secret }), w
	lean.Client = w.WithoutContent()
	for _, blind := range []world{reader, lean} {
		_, err = blind.data(kept)
		wantOnly(t, err, problem.Forbidden)
	}
	must.Get(w.data(kept))(t) // the view has not changed the client that it came from
}

func TestLiesAboutContent(t *testing.T) {
	w := newWorld(t)
	id := w.record(client.Assert(client.Text("yes"))).Action.ID
	for name, change := range map[string]func(*api.Content){
		"text":           func(c *api.Content) { c.Text = new("no") },
		"salt":           func(c *api.Content) { c.Salt = hash },
		"no salt":        func(c *api.Content) { c.Salt = "" },
		"nothing stored": func(c *api.Content) { c.Text = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w.proxy.next(lie(func(f *api.Found) { change(f.Content) }))
			_, err := w.Get(t.Context(), id)
			wantOnly(t, err, client.ErrEvidence)
			w.proxy.next(lie(func(p *api.Page) { change(p.Items[1].Content) }))
			_, err = collect(w.List(t.Context(), api.Filter{}))
			wantOnly(t, err, client.ErrEvidence)
		})
	}
	w.proxy.next(lie(func(f *api.Found) { f.Content = &api.Content{Status: api.Stored, Omitted: true} }))
	_, err := w.Get(t.Context(), id)
	wantOnly(t, err, client.ErrEvidence)
}

func TestOmittedContentIsFetched(t *testing.T) {
	w := newWorld(t)
	contents := [][]byte{[]byte("small"), bytes.Repeat([]byte("x"), schema.MaxContentSize)}
	for _, data := range contents {
		w.record(client.Reason(client.Bytes(data)))
	}
	w.proxy.next(lie(func(p *api.Page) {
		if !p.Items[1].Content.Omitted {
			t.Error("the page had room for both")
		}
	}))
	// The filter's moment wins over the client's, for what is fetched too.
	records := must.Get(collect(w.AsOf(api.AtSize(1)).List(t.Context(), api.Filter{Type: schema.Reason, AsOf: api.AtSize(3)})))(t)
	for i, want := range contents {
		if got := must.Get(records[i].Data())(t); !bytes.Equal(got, want) {
			t.Errorf("record %d has %d bytes", i, len(got))
		}
	}
}

func TestEachErasureTakesItsOwn(t *testing.T) {
	w := newWorld(t)
	records := []*client.Record{
		w.record(client.Assert(words)), w.record(client.Assert(words), client.InRun("r")),
		must.Get(w.Agent(bob).Record(t.Context(), client.Assert(words)))(t), w.record(client.Assert(words)),
	}
	for i, erase := range []client.Draft{
		client.Erase(records[0]), client.EraseRun("r"), client.EraseAgent(bob.DID()), client.EraseBefore(records[3].ReceivedAt.Add(time.Second)),
	} {
		must.Get(w.Authority().Record(t.Context(), erase))(t)
		for j, r := range records {
			if _, err := w.data(r); (err != nil) != (j <= i) {
				t.Errorf("after erasure %d, record %d gives %v", i, j, err)
			}
		}
	}
	_, err := w.Agent(alice).Record(t.Context(), client.EraseRun("r"))
	wantOnly(t, err, problem.NotPermitted)
}
