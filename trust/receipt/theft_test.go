package receipt_test

import (
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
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

func TestATokenFromBeforeATheftReadsNoWork(t *testing.T) {
	w := start(t)
	w.register("owner")
	old, task := w.withToken([]string{"owner"}, api.ScopeAppend), w.deliver(w.post("owner"), "coder", work)
	if must.Get(old.Task(t.Context(), task.ID))(t).Delivery == nil {
		t.Fatal("the owner cannot read the work")
	}
	w.pass(time.Second)
	if w.stolen("owner"); must.Get(old.Task(t.Context(), task.ID))(t).Delivery != nil {
		t.Error("the token still reads the work")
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
