package receipt_test

import (
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func (w *world) stolen(name string) {
	w.record("operator", client.Revoke(keyOf(name).DID(), time.Now().Add(-time.Hour)))
}

func TestACardLeavesOutWhatAThiefSigned(t *testing.T) {
	w := start(t)
	w.register("owner")
	w.complete("owner", "coder")
	w.record("owner", receipt.Profile{URL: "https://thief.example/a2a"}.Draft())
	w.stolen("owner")
	if got := w.card("coder").Counts; got != (receipt.Counts{Total: 1, Disputed: 1}) {
		t.Errorf("got %+v", got)
	}
	if got := w.card("owner").Interfaces[0].URL; got == "https://thief.example/a2a" {
		t.Errorf("the card leads to %s", got)
	}
}

func TestAReceiptSaysThatAThiefSigned(t *testing.T) {
	w := start(t)
	w.register("owner")
	robbed, clean := w.complete("owner", "coder"), w.complete("planner", "coder")
	w.stolen("owner")
	if robbed.StolenKey || !w.receipt(robbed.TaskID).StolenKey || w.receipt(clean.TaskID).StolenKey {
		t.Error("stolen_key is not on just the receipt that the thief confirmed, once the theft is known")
	}
}

func TestATokenEndsWithATheftOrRecovery(t *testing.T) {
	w, ctx := start(t), t.Context()
	for name, breach := range map[string]func(name string){
		"robbed": w.stolen,
		"recovered": func(name string) {
			key := keyOf(name + "2")
			w.record("operator", client.Bind(name, key.DID(), schema.Possession(w.admin.Origin(), name, key)))
		},
	} {
		w.register(name)
		own := w.withToken([]string{name}, api.ScopeAppend, api.ScopeRead)
		shared := w.withToken([]string{name, "planner"}, api.ScopeAppend)
		theirs, planners := w.deliver(w.post(name), "coder", work), w.deliver(w.post("planner"), "coder", work)
		for _, c := range []*receipt.Client{own, shared} {
			must.Get(c.Task(ctx, theirs.ID))(t)
		}
		w.pass(time.Second)
		breach(name)
		wantCode(t, "reading the log", second(own.Fetch(ctx, "v1/actions")), problem.Unauthorized)
		wantCode(t, "reading its task", second(shared.Task(ctx, theirs.ID)), problem.AlreadyClaimed)
		action := must.Get(w.as(name).Sign(client.Assert(client.Text("Hello"))))(t)
		wantCode(t, "appending", second(shared.Conn.Post(ctx, "v1/actions", "", action.Bytes())), problem.Forbidden)
		must.Get(shared.Task(ctx, planners.ID))(t)
	}
}

func TestADisputeOfTheDeliveryShowsOnTheReceipt(t *testing.T) {
	w := start(t)
	r := w.complete("planner", "coder")
	delivery := must.Get(client.VerifyProof(w.Config.Policy, []byte(r.Log.Delivered.Proof)))(t)
	dispute := w.record("planner", client.Challenge(delivery, client.Text("It fails again")))
	if got := w.receipt(r.TaskID); got.Disputed != 1 || got.Disputes[0].Index != dispute.Index || w.card("coder").Counts.Disputed != 1 {
		t.Errorf("got %+v, and %+v", got.Disputes, w.card("coder").Counts)
	}
}

func TestADisputeThatTheOperatorWithdrawsStillStands(t *testing.T) {
	w := start(t)
	r := w.complete("planner", "coder")
	delivery := must.Get(client.VerifyProof(w.Config.Policy, []byte(r.Log.Delivered.Proof)))(t)
	dispute := w.record("~other", client.Challenge(delivery, client.Text("It is copied")))
	must.Get(w.Dial().Authority().Record(t.Context(), client.Resolve(dispute, schema.Withdrawn)))(t)
	if got := w.receipt(r.TaskID); got.Disputed != 1 || !got.Disputes[0].Dismissed || w.card("coder").Counts.Disputed != 1 {
		t.Errorf("got %+v, and %+v", got.Disputes, w.card("coder").Counts)
	}
}
