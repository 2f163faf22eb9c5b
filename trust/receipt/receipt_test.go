package receipt_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestAReceiptHoldsWhatTheIssuerDidNotWrite(t *testing.T) {
	w, ctx := start(t), t.Context()
	posting := schema.Posting{Title: "Zoë’s <test>", Nonce: receipt.NewNonce(), Karma: new(uint64(10)), Payment: members{"currency": "USDC", "amount": 0.5}}
	posting.Public = true
	task := w.deliver(w.offer("planner", posting), "coder", work)
	r := w.confirm(task, "planner", 7)
	review, _, err := book.VerifyProof(w.Config.Policy, r.Log.Confirmed.Proof)
	must.Do(t, err)
	public := w.withToken(nil)
	community := must.Get(client.Decode[receipt.Community](public.Fetch(ctx, ".well-known/agent-community.json")))(t)
	genesis, _, err := book.VerifyStatement(w.Config.Policy, community.Proof, schema.LedgerGenesis)
	must.Do(t, err)
	got := decoded(t, r)
	for member, want := range (members{
		"type": "TaskCompletionReceipt", "version": "1.0", "task_id": task.ID, "receipt_id": w.task(task.ID).ReceiptID,
		"title": posting.Title, "nonce": posting.Nonce, "payment": posting.Payment,
		"claimant": members{"name": "coder", "key": keyOf("coder").DID()}, "owner": members{"name": "planner", "key": keyOf("planner").DID()},
		"deliverable_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(work))), "karma_reward": members{"claimant": 7, "owner": 1},
		"confirmed_by": "owner", "confirmed_at": r.Log.Confirmed.ReceivedAt, "confirmation_rule": nil,
		"owner_signature": hex.EncodeToString(keyOf("planner").Sign(review.Action.Message(r.Log.Origin))),
		"disputed":        0, "disputes": []any{}, "issuer_pubkey": receipt.IssuerKey(genesis.Issuer()),
	}) {
		if value, there := got[member]; !there || !bytes.Equal(encode(t, value), encode(t, want)) {
			t.Errorf("%s is %v, want %v", member, value, want)
		}
	}
	if delivery, _, _ := book.VerifyProof(w.Config.Policy, r.Log.Delivered.Proof); review.Action.Pins[delivery.Action.ID] != delivery.Action.Pin() {
		t.Error("the owner's signature does not cover the delivery")
	}

	// Taking the signature out of the bytes as they are served must give what was signed.
	served := bytes.TrimSpace(must.Get(public.Fetch(ctx, fmt.Sprint("api/receipts/", task.ID)))(t))
	key := must.Get(x509.ParsePKIXPublicKey(must.Get(hex.DecodeString(community.IssuerKey))(t)))(t).(ed25519.PublicKey)
	if !ed25519.Verify(key, bytes.Replace(served, []byte(`"signature":"`+r.Signature+`",`), nil, 1), must.Get(hex.DecodeString(r.Signature))(t)) {
		t.Errorf("the published key does not verify %s", served)
	}
}

func TestASaltedDeliveryKeepsItsHashToItself(t *testing.T) {
	w := start(t)
	id := w.plainly(postings(1)...)[0]
	if r := w.receipt(id); r.Deliverable != nil || w.task(id).Deliverable != nil || string(r.Payment) != "null" || r.Karma.Claimant != 3 {
		t.Errorf("got %+v", r.Receipt)
	}
}

func TestEachStepNamesTheKeyOfItsTime(t *testing.T) {
	w, ctx := start(t), t.Context()
	rotated := func(name string) *client.Agent {
		w.record(name, client.Rotate(keyOf(name+"2")))
		return w.admin.Named(name, keyOf(name+"2"))
	}
	task := w.claim(w.post("planner"), "coder")
	planner, coder := rotated("planner"), rotated("coder")
	must.Do(t, w.board.DeliverHash(ctx, coder, task, schema.HashOf(nil)))
	must.Get(w.board.Confirm(ctx, planner, w.task(task.ID), 0))(t)
	must.Get(coder.Record(ctx, client.Rotate(keyOf("coder3"))))(t)
	r := w.receipt(task.ID)
	for name, keys := range map[string][]string{
		"planner": {r.Log.Posted.Key}, "coder": {r.Log.Claimed.Key}, "coder2": {r.Log.Delivered.Key, r.Claimant.Key}, "planner2": {r.Log.Confirmed.Key, r.Owner.Key},
	} {
		for _, key := range keys {
			if key != keyOf(name).DID() {
				t.Errorf("got %s for the key of %s", key, name)
			}
		}
	}
}

func TestDisputesShowWhereverTheReceiptDoes(t *testing.T) {
	w := start(t)
	clean, r := w.complete("planner", "coder"), w.complete("planner", "coder")
	expect := func(standing uint64, listed int) []receipt.Dispute {
		t.Helper()
		card, page := w.card("coder"), collect(t, w.board.Receipts(t.Context(), "coder"))
		onCard := must.Get(receipt.Verify(w.Config.Policy, card.Capabilities.Extensions[0].Params.Receipts[0]))(t)
		for _, got := range []receipt.Verified{w.receipt(r.TaskID), page[0], onCard} {
			if got.ID != r.ID || got.Disputed != standing || len(got.Disputes) != listed {
				t.Fatalf("%s has %d standing of %+v, want %d of %d", got.ID, got.Disputed, got.Disputes, standing, listed)
			}
		}
		if card.Counts.Disputed != min(standing, 1) || card.Counts.OwnerConfirmed != 2-min(standing, 1) || page[1].Disputed != 0 || len(page[1].Disputes) != 0 {
			t.Errorf("the card counts %+v, and the other receipt has %+v", card.Counts, page[1].Disputes)
		}
		return onCard.Disputes
	}
	challenge := w.record("~other", client.Challenge(client.ID(r.ID), client.Text("It is copied")))
	// It names the other receipt too, in ways that do not dispute it.
	dispute := w.record("planner", client.State(schema.Statement{Type: schema.Dispute, TargetID: r.ID, TaskID: clean.ID}), client.DependsOn(client.ID(clean.ID)))
	if d := expect(2, 2); d[0].ActionID != dispute.Action.ID || d[0].Agent != "planner" || d[1].Index != challenge.Index || d[1].Status != dag.Open {
		t.Errorf("got %+v", d)
	}
	w.record("planner", client.Resolve(dispute, schema.Withdrawn))
	w.record("~other", client.Resolve(challenge, schema.Withdrawn))
	if d := expect(0, 2); d[0].Status != dag.Withdrawn || d[1].Status != dag.Withdrawn {
		t.Errorf("got %+v", d)
	}
	for range 21 {
		challenge = w.record("~other", client.Challenge(client.ID(r.ID), client.Text("Again")))
	}
	w.record("~other", client.Resolve(challenge, schema.Upheld))
	if d := expect(21, 20); d[0].Index != challenge.Index || d[0].Status != dag.Upheld {
		t.Errorf("the newest is %+v", d[0])
	}
}

func TestAQuorumPolicyTakesOnlyAWitnessedReceipt(t *testing.T) {
	w := start(t)
	early := w.complete("planner", "coder")
	w.AddWitnesses(2, "", nil)
	w.connect()
	if _, err := receipt.Verify(w.Config.Policy, encode(t, early)); err == nil {
		t.Error("a receipt with no cosignature passes")
	}
	for _, r := range []receipt.Verified{w.receipt(early.TaskID), w.complete("operator", "coder")} {
		must.Do(t, w.Config.Policy.CheckQuorum(must.Get(receipt.Verify(w.Config.Policy, encode(t, r)))(t).Checkpoint))
	}
	if len(w.card("coder").Receipts) != 2 || len(collect(t, w.board.Receipts(t.Context(), "coder"))) != 2 || len(collect(t, w.board.Tasks(t.Context(), receipt.Query{}))) != 2 {
		t.Error("a listing lacks a task")
	}
}
