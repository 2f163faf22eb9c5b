package receipt_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestStepsOutOfTurnAreRefused(t *testing.T) {
	w, ctx := start(t), t.Context()
	planner, coder, other := w.as("planner"), w.as("coder"), w.as("~other")
	open, done, rejected, cancelled := w.post("planner"), w.deliver(w.post("planner"), "coder", work), w.deliver(w.post("planner"), "coder", work), w.post("planner")
	must.Do(t, w.board.Reject(ctx, planner, rejected))
	w.record("planner", client.CloseTask(client.ID(cancelled.ActionID), schema.Cancelled))
	for name, c := range map[string]struct {
		error
		want problem.Code
	}{
		"claiming one's own":       {w.board.Claim(ctx, planner, open), problem.NotPermitted},
		"claiming a cancelled one": {w.board.Claim(ctx, coder, cancelled), problem.AlreadyClosed},
		"delivering unclaimed":     {w.board.Deliver(ctx, coder, open, nil), problem.NotPermitted},
		"delivering another's":     {w.board.Deliver(ctx, other, done, nil), problem.NotPermitted},
		"delivering twice":         {w.board.Deliver(ctx, coder, done, nil), problem.AlreadyClosed},
		"confirming undelivered":   {second(w.board.Confirm(ctx, planner, open, 3)), problem.InvalidTransition},
		"confirming one's work":    {second(w.board.Confirm(ctx, coder, done, 3)), problem.NotPermitted},
		"confirming as operator":   {second(w.board.Confirm(ctx, w.as("operator"), done, 3)), problem.NotPermitted},
		"confirming a rejection":   {second(w.board.Confirm(ctx, planner, rejected, 3)), problem.AlreadyClosed},
		"a rejection's receipt":    {second(w.board.Receipt(ctx, rejected.ID)), problem.NotFound},
		"no title":                 {second(w.board.Post(ctx, planner, schema.Posting{}, client.Text(""))), problem.BadRequest},
	} {
		wantCode(t, name, c.error, c.want)
	}
	if _, err := w.board.Confirm(ctx, planner, done, 4); err == nil || w.task(done.ID).Status != receipt.Delivered || w.issued() != 0 {
		t.Errorf("more karma than was offered: got %v, and %d receipts", err, w.issued())
	}
}

func TestOfManyClaimsOneWins(t *testing.T) {
	w := start(t)
	task, errs := w.post("planner"), make([]error, 50)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { errs[i] = w.board.Claim(t.Context(), w.as(fmt.Sprint("~", i)), task) })
	}
	all.Wait()
	var winners []string
	for i, err := range errs {
		if !errors.Is(err, problem.AlreadyClaimed) {
			must.Do(t, err)
			winners = append(winners, w.as(fmt.Sprint("~", i)).ID())
		}
	}
	if got := w.task(task.ID); !slices.Equal(winners, []string{got.Claimant}) || got.Status != receipt.Claimed {
		t.Errorf("%q have won, and the task is %s by %s", winners, got.Status, got.Claimant)
	}
}

func TestFiltersAndPages(t *testing.T) {
	w, ctx := start(t), t.Context()
	open, claimed := w.post("operator").ID, w.claim(w.post("planner"), "~other").ID
	delivered, confirmed := w.deliver(w.post("~other"), "coder", work).ID, w.complete("planner", "coder").TaskID
	w.pass(time.Minute)
	between := w.Server.Ledger.Info().Time.Time
	rejected, cancelled, failed := w.deliver(w.post("planner"), "coder", work), w.claim(w.post("planner"), "~other"), w.claim(w.post("planner"), "coder")
	must.Do(t, w.board.Reject(ctx, w.as("planner"), rejected))
	w.record("planner", client.CloseTask(client.ID(cancelled.ActionID), schema.Cancelled))
	w.record("coder", client.CloseTask(client.ID(failed.ActionID), schema.Failed))
	for _, c := range []struct {
		receipt.Query
		want []uint64
	}{
		{receipt.Query{}, []uint64{failed.ID, cancelled.ID, rejected.ID, confirmed, delivered, claimed, open}},
		{receipt.Query{Status: receipt.Open}, []uint64{open}},
		{receipt.Query{Status: receipt.Claimed}, []uint64{claimed}},
		{receipt.Query{Status: receipt.Delivered}, []uint64{delivered}},
		{receipt.Query{Status: receipt.Confirmed}, []uint64{confirmed}},
		{receipt.Query{Status: receipt.Rejected}, []uint64{rejected.ID}},
		{receipt.Query{Status: receipt.Closed}, []uint64{failed.ID, cancelled.ID}},
		{receipt.Query{Owner: w.Authority.DID()}, []uint64{open}},
		{receipt.Query{Owner: "coder"}, nil},
		{receipt.Query{Claimant: "coder"}, []uint64{failed.ID, rejected.ID, confirmed, delivered}},
		{receipt.Query{Owner: "planner", Claimant: w.as("~other").ID(), Status: receipt.Closed}, []uint64{cancelled.ID}},
		{receipt.Query{Window: book.Window{From: between}}, []uint64{failed.ID, cancelled.ID, rejected.ID}},
		{receipt.Query{Window: book.Window{To: between}}, []uint64{confirmed, delivered, claimed, open}},
	} {
		for _, c.Limit = range []int{0, 2} {
			var got []uint64
			for _, task := range collect(t, w.board.Tasks(ctx, c.Query)) {
				if got = append(got, task.ID); task.Description != nil || task.Delivery != nil || task.Official != (task.ID == open) {
					t.Errorf("a listing has %+v", task)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%+v: got %d, want %d", c.Query, got, c.want)
			}
		}
	}
	if page := must.Get(client.Decode[book.Page[members]](w.board.Fetch(ctx, "api/tasks?limit=2")))(t); len(page.Items) != 2 || page.NextCursor == "" {
		t.Errorf("a page of 2 has %d, and the cursor %q", len(page.Items), page.NextCursor)
	}
	for _, path := range []string{
		"tasks?status=lost", "tasks?cursor=x", "tasks?limit=-1", "tasks?owner=%20", "tasks?colour=red",
		"receipts", "receipts?agent_id=coder&cursor=x", "agent-card", "agent-card?agent_id=*",
	} {
		wantCode(t, path, second(w.board.Fetch(ctx, "api/"+path)), problem.BadRequest)
	}
}

func TestTasksTakeAnAppendTokenAndOutliveTheirContent(t *testing.T) {
	w, ctx := start(t), t.Context()
	task := w.deliver(w.post("planner"), "coder", work)
	for _, path := range []string{"api/tasks", fmt.Sprint("api/tasks/", task.ID)} {
		wantCode(t, path, second(w.withToken(nil).Fetch(ctx, path)), problem.Unauthorized)
		wantCode(t, path, second(w.withToken(nil, api.ScopeRead).Fetch(ctx, path)), problem.Forbidden)
	}
	wantCode(t, "posting as the operator", second(w.withToken(nil, api.ScopeAppend).PostOfficial(ctx, receipt.OfficialTask{Posting: task.Posting})), problem.Forbidden)

	w.record("operator", client.EraseAgent("planner"))
	w.record("operator", client.EraseAgent("coder"))
	if erased := w.task(task.ID); erased.Description != nil || erased.Delivery != nil || *w.confirm(erased, "planner", 3).Deliverable != schema.HashOf([]byte(work)) {
		t.Errorf("after an erasure the task is %+v", erased)
	}
}

func TestTheOperatorsPostIsSafeToRepeat(t *testing.T) {
	w, ctx := start(t), t.Context()
	request := receipt.OfficialTask{Posting: schema.Posting{Title: "Fix it", Nonce: receipt.NewNonce()}, Description: "Soon", Deadline: "2100-01-01T00:00:00Z"}
	first := must.Get(w.board.PostOfficial(ctx, request))(t)
	if again := must.Get(w.board.PostOfficial(ctx, request))(t); again.ID != first.ID || again.Deadline != request.Deadline || !again.Official {
		t.Errorf("after task %d came %+v", first.ID, again)
	}
	for _, member := range []*string{&request.Title, &request.Description, &request.Deadline} {
		same := *member
		*member = "2101-01-01T00:00:00Z"
		wantCode(t, "another task under that nonce", second(w.board.PostOfficial(ctx, request)), problem.IDConflict)
		*member = same
	}
	for body, code := range map[string]problem.Code{
		`{}`: problem.BadRequest, `{"title":"t","karma":101}`: problem.BadRequest, `{"title":"t","titel":""}`: problem.BadRequest,
		`{"title":"t","deadline":"soon"}`: problem.InvalidAction,
	} {
		wantCode(t, body, second(w.board.Conn.Post(ctx, "api/tasks", "application/json", []byte(body))), code)
	}
}

func TestThePublicLearnsNothingOfWhatIsOffTheBoard(t *testing.T) {
	w, ctx := start(t), t.Context()
	public := w.withToken(nil)
	ask := func(path string, about any) string {
		body, err := public.Fetch(ctx, fmt.Sprint(path, about))
		return strings.ReplaceAll(fmt.Sprint(string(body), err), fmt.Sprint(about), "")
	}
	before := ask("api/agent-card?agent_id=", "coder") + ask("api/receipts?agent_id=", "coder")
	off := w.plainly(nil, members{"title": "No nonce"}, members{"title": "t", "nonce": receipt.NewNonce(), "karma": 101})
	w.record("~busy", client.Assert(client.Text("A secret")))
	if tasks := collect(t, w.board.Tasks(ctx, receipt.Query{})); tasks != nil || w.issued() != 0 {
		t.Errorf("the board has %+v, and %d receipts", tasks, w.issued())
	}
	// The rules let the operator log a receipt for any offer.
	offer := must.Get(book.Prove(w.Server.Ledger, w.Server.Ledger.Checkpoint(), off[0]))(t)[0].Action
	must.Get(w.admin.Agent(w.Authority).Record(ctx, client.State(schema.Statement{Type: schema.ReceiptIssue, TaskID: offer.ID, ConfirmedBy: schema.ByOwner, Karma: new(uint64(3))})))(t)
	unconfirmed := w.deliver(w.post("planner"), "coder", work)

	for _, id := range append(off, unconfirmed.ID, off[0]+1) {
		if got, want := ask("api/receipts/", id), ask("api/receipts/", 9999); got != want || !strings.Contains(got, "not_found") {
			t.Errorf("entry %d gives %q, and none %q", id, got, want)
		}
	}
	for _, id := range []any{off[0], off[1], off[2], 0, 9999, "x", -1} {
		wantCode(t, fmt.Sprint("task ", id), second(w.board.Fetch(ctx, fmt.Sprint("api/tasks/", id))), problem.NotFound)
	}
	for _, path := range []string{"api/agent-card?agent_id=", "api/receipts?agent_id="} {
		if got, want := ask(path, w.as("~busy").ID()), ask(path, w.as("~idle").ID()); got != want {
			t.Errorf("%s gives %q of an agent that has acted, and %q of another", path, got, want)
		}
	}
	if after := ask("api/agent-card?agent_id=", "coder") + ask("api/receipts?agent_id=", "coder"); after != before {
		t.Errorf("the public saw %s, and now %s", before, after)
	}
}
