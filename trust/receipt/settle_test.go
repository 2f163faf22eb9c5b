package receipt_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestATaskHasOneReceipt(t *testing.T) {
	w := start(t)
	ids := w.plainly(postings(5)...)
	var readers sync.WaitGroup
	for i := range 10 {
		readers.Go(func() {
			// A board of its own shares no lock with the server's, which leaves it to the rules.
			err := receipt.NewBoard(w.Server.Ledger, w.Authority, "").Settle()
			if r, failure := w.board.Receipt(t.Context(), ids[i%5]); err != nil || failure != nil || r.ConfirmedBy != schema.ByOwner {
				t.Errorf("got %v and %v, confirmed by %q", err, failure, r.ConfirmedBy)
			}
		})
	}
	readers.Wait()
	before := w.receipt(ids[0])
	w.restart()
	if after := w.receipt(ids[0]); after.Signature != before.Signature || w.issued() != len(ids) {
		t.Errorf("%d tasks have %d receipts, and a restart made %+v of %+v", len(ids), w.issued(), after.Receipt, before.Receipt)
	}
}

func TestTheRuleWaitsOutTheGracePeriodAcrossARestart(t *testing.T) {
	w := start(t)
	usual := w.post("operator")
	long := w.offer("operator", schema.Posting{Title: "Take your time", GraceSeconds: 3600, Karma: new(uint64(9))})
	w.pass(time.Hour) // it counts from the delivery
	w.deliver(usual, "coder", work)
	w.deliver(long, "coder", work)
	w.pass(4 * time.Minute)
	if got := w.task(usual.ID).Status; got != receipt.Delivered {
		t.Fatalf("within the grace period it is %s", got)
	}
	w.Stop()
	w.pass(time.Minute)
	w.restart()
	for tick, deadline := time.Tick(10*time.Millisecond), time.After(time.Minute); w.issued() == 0; {
		select {
		case <-tick:
		case <-deadline:
			t.Fatal("no receipt comes unless it is asked for")
		}
	}
	r := w.receipt(usual.ID)
	if r.ConfirmedBy != schema.ByRule || r.Rule == nil || r.OwnerSignature != nil || r.Log.Confirmed != nil || r.Karma != (receipt.Karma{Claimant: 3}) ||
		!r.ConfirmedAt.Equal(r.Log.Issued.ReceivedAt.Time) || w.task(long.ID).Status != receipt.Delivered {
		t.Errorf("got %+v, and the longer one is %s", r.Receipt, w.task(long.ID).Status)
	}
	if w.pass(time.Hour); w.receipt(long.ID).Karma.Claimant != 9 {
		t.Error("the rule does not give what was offered")
	}
}

func TestWhatTheRuleConfirms(t *testing.T) {
	w, ctx := start(t), t.Context()
	w.register("gone")
	official := func(claimant, text string) receipt.Task { return w.deliver(w.post("operator"), claimant, text) }
	fulfilled := func(content client.Content) (receipt.Task, *client.Record) {
		task := w.claim(w.post("operator"), "coder")
		return task, w.record("coder", client.Fulfill(client.ID(task.ActionID), content))
	}
	salted, _ := fulfilled(client.Text(work))
	unstored, hashed := fulfilled(client.Hash(schema.HashOf([]byte(work))))
	challenged, target := fulfilled(client.Text(work))
	challenge := w.record("~other", client.Challenge(target, client.Text("It is copied")))
	erased, stored := fulfilled(client.Text(work))
	w.record("operator", client.Erase(stored))
	rejected, judged, revoked := official("coder", work), official("coder", work), official("gone", work)
	must.Do(t, w.board.Reject(ctx, w.as("operator"), rejected))
	w.confirm(judged, "operator", 1)
	w.record("operator", client.Revoke(keyOf("gone").DID(), time.Time{}))
	table := map[string]struct {
		receipt.Task
		want receipt.Status
	}{
		"21 characters":    {official("coder", strings.Repeat("x", 21)), receipt.Confirmed},
		"salted work":      {salted, receipt.Confirmed},
		"20 of two bytes":  {official("coder", strings.Repeat("é", 20)), receipt.Delivered},
		"padding":          {official("coder", "done"+strings.Repeat(" \n", 20)), receipt.Delivered},
		"nothing":          {official("coder", ""), receipt.Delivered},
		"an agent's task":  {w.deliver(w.offer("planner", schema.Posting{Title: "t", GraceSeconds: 1}), "coder", work), receipt.Delivered},
		"a mere did:key":   {official("~other", work), receipt.Delivered},
		"a revoked key":    {revoked, receipt.Delivered},
		"only a hash":      {unstored, receipt.Delivered},
		"erased work":      {erased, receipt.Delivered},
		"challenged work":  {challenged, receipt.Delivered},
		"rejected work":    {rejected, receipt.Rejected},
		"undelivered work": {w.claim(w.post("operator"), "coder"), receipt.Claimed},
	}
	w.pass(time.Hour)
	for name, c := range table {
		if got := w.task(c.ID); got.Status != c.want || (got.ReceiptID != "") != (c.want == receipt.Confirmed) {
			t.Errorf("%s: it is %s with the receipt %q, want %s", name, got.Status, got.ReceiptID, c.want)
		}
	}
	if r := w.receipt(judged.ID); r.ConfirmedBy != schema.ByOwner || r.Karma.Claimant != 1 {
		t.Errorf("the operator's own review gave %+v", r.Receipt)
	}

	w.record("~other", client.Resolve(challenge, schema.Withdrawn))
	must.Get(w.admin.Append(ctx, must.Get(hashed.Action.With(&schema.Content{Data: []byte(work)}))(t)))(t)
	w.pass(2 * time.Minute)
	if w.receipt(challenged.ID).ConfirmedBy != schema.ByRule || w.receipt(unstored.ID).ConfirmedBy != schema.ByRule {
		t.Error("the rule does not look again once the obstacle is gone")
	}
}

func TestTheRuleLeavesLateWorkToTheOperator(t *testing.T) {
	w := start(t)
	post := func() receipt.Task {
		due := schema.FormatTime(time.Now().Add(time.Hour))
		request := receipt.OfficialTask{Posting: schema.Posting{Title: "Soon"}, Deadline: due}
		return must.Get(w.board.PostOfficial(t.Context(), request))(t)
	}
	punctual, late := w.deliver(post(), "coder", work), post()
	w.pass(2 * time.Hour)
	late = w.deliver(late, "coder", work)
	w.pass(time.Hour)
	if got := w.task(late.ID).Status; got != receipt.Delivered || w.receipt(punctual.ID).Late() {
		t.Fatalf("the late work is %s, or the punctual work is called late", got)
	}
	r := must.Get(w.board.Confirm(t.Context(), w.as("operator"), late, 1, client.LogWithin(24*time.Hour)))(t)
	if !r.Late() {
		t.Error("the receipt does not show that the work was late")
	}
}

func TestNoReviewFollowsTheRule(t *testing.T) {
	w := start(t)
	stale := w.deliver(w.post("operator"), "coder", work)
	w.pass(time.Hour)
	task, late := w.task(stale.ID), client.LogWithin(24*time.Hour)
	wantCode(t, "rejecting", w.board.Reject(t.Context(), w.as("operator"), task, late), problem.AlreadyClosed)
	wantCode(t, "confirming", second(w.board.Confirm(t.Context(), w.as("operator"), task, 1, late)), problem.AlreadyClosed)
	if r := w.receipt(task.ID); r.ConfirmedBy != schema.ByRule || w.task(task.ID).Status != receipt.Confirmed || w.issued() != 1 {
		t.Errorf("got %+v", r.Receipt)
	}
}
