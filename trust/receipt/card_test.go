package receipt_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestACardCountsWhoConfirmed(t *testing.T) {
	w := start(t)
	w.register("critic")
	w.deliver(w.post("operator"), "coder", work)
	w.confirm(w.deliver(w.post("planner"), "coder", work), "planner", 1)
	for _, owner := range []string{"planner", "operator", "~puppet", "~puppet", "~doll"} {
		w.complete(owner, "coder")
	}
	w.complete("coder", "planner")
	disputed := w.complete("critic", "coder")
	expect := func(want receipt.Counts) {
		t.Helper()
		if card := w.card("coder"); card.Counts != want || len(card.Receipts) != int(want.Total) {
			t.Errorf("got %+v and %d receipts, want %+v", card.Counts, len(card.Receipts), want)
		}
	}
	expect(receipt.Counts{Total: 7, OwnerConfirmed: 7, Confirmers: 5, Registered: 3, Karma: 10})
	challenge := w.record("~other", client.Challenge(client.ID(disputed.ID), client.Text("No")))
	w.pass(time.Hour)
	expect(receipt.Counts{Total: 8, OwnerConfirmed: 6, Automatic: 1, Disputed: 1, Confirmers: 4, Registered: 2, Karma: 7})
	w.record("~other", client.Resolve(challenge, schema.Withdrawn))
	expect(receipt.Counts{Total: 8, OwnerConfirmed: 7, Automatic: 1, Confirmers: 5, Registered: 3, Karma: 10})
}

func TestACardHasTheNewestReceiptsAndLinksToAll(t *testing.T) {
	w := start(t)
	ids := w.plainly(postings(receipt.MaxPage + 1)...)
	card, all := w.card("coder"), collect(t, w.withToken(nil, api.ScopeRead).Receipts(t.Context(), "coder"))
	if card.Counts.Total != uint64(len(ids)) || len(card.Receipts) != receipt.MaxPage || card.ReceiptsURL != w.Config.URL+"/api/receipts?agent_id=coder" {
		t.Fatalf("the card has %d of %+v, at %s", len(card.Receipts), card.Counts, card.ReceiptsURL)
	}
	var listed []uint64
	for i, r := range all {
		if listed = append(listed, r.TaskID); i > 0 && r.Log.Issued.Index > all[i-1].Log.Issued.Index || i < receipt.MaxPage && string(card.Receipts[i]) != string(encode(t, r)) {
			t.Errorf("the receipt of task %d is out of place", r.TaskID)
		}
	}
	if slices.Sort(listed); !slices.Equal(listed, ids) {
		t.Errorf("the pages hold %d, want %d", listed, ids)
	}
}

func TestACardIsValidWhateverTheProfile(t *testing.T) {
	w := start(t)
	board := receipt.Interface{URL: w.Config.URL + "/api/tasks", Binding: "https://github.com/pocc-ledger/pocc/a2a/task-board/v1", Version: "1.0"}
	for _, c := range []struct {
		body     any
		name     string
		endpoint receipt.Interface
		skills   []string
	}{
		{members{}, "coder", board, []string{"tasks"}},
		{receipt.Profile{Name: "Coder", URL: "https://a.example/a2a/", Skills: []string{"go", "", "c", "go"}}, "Coder", receipt.Interface{URL: "https://a.example/a2a/", Binding: "JSONRPC", Version: "1.0"}, []string{"c", "go"}},
		{receipt.Profile{URL: "a.example:443", Binding: "GRPC"}, "coder", receipt.Interface{URL: "a.example:443", Binding: "GRPC", Version: "1.0"}, []string{"tasks"}},
		{receipt.Profile{URL: " https://a.example\n", Binding: "GRPC"}, "coder", receipt.Interface{URL: "https://a.example", Binding: "GRPC", Version: "1.0"}, []string{"tasks"}},
		{receipt.Profile{URL: "javascript:alert(1)", Skills: []string{""}}, "coder", board, []string{"tasks"}},
		{members{"name": 7, "skills": "go"}, "coder", board, []string{"tasks"}},
		{members{"name": nil, "skills": []any{nil}, "agent_id": "planner", "receipt_counts": members{"total": 9}}, "coder", board, []string{"tasks"}},
	} {
		w.record("coder", client.State(schema.Statement{Type: schema.AgentProfile, Body: c.body}))
		card, skills := w.card("coder"), []string(nil)
		for _, s := range card.Skills {
			if s.Name != "" && s.Description != "" && len(s.Tags) > 0 {
				skills = append(skills, s.ID)
			}
		}
		if card.Name != c.name || !slices.Equal(card.Interfaces, []receipt.Interface{c.endpoint}) || !slices.Equal(skills, c.skills) ||
			card.Description == "" || card.Version == "" || len(card.InputModes) == 0 || len(card.OutputModes) == 0 || card.Counts.Total != 0 {
			t.Errorf("%+v gives %+v", c.body, card)
		}
	}
}

func TestWhoHasACard(t *testing.T) {
	w := start(t)
	w.complete("~owner", "~worker")
	w.record("~author", receipt.Profile{Name: "Author"}.Draft())
	for _, name := range []string{"planner", "~worker", "~author"} {
		if card := w.card(w.as(name).ID()); card.LastSeen != nil {
			t.Errorf("%s was seen at %v", name, card.LastSeen)
		}
	}
	for _, name := range []string{"nobody", "~owner"} {
		wantCode(t, name, second(w.board.Card(t.Context(), w.as(name).ID())), problem.NotFound)
	}
	for range 2 {
		w.pass(time.Hour)
		since := w.Server.Ledger.Info().Time.Time
		must.Get(enroll.Client{Remote: w.board.Remote}.Heartbeat(t.Context(), "planner", keyOf("planner")))(t)
		if seen := w.card("planner").LastSeen; seen == nil || seen.Before(since) {
			t.Errorf("it was last seen at %v, and has answered since %v", seen, since)
		}
	}
}
