package receipt_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// The card in testdata is one that the first release served. It was then read by A2ACardResolver
// of the Python package a2a-sdk 1.4.1, and written with MessageToDict and json.dump.
func TestAReceiptVerifiesAfterThePythonSDK(t *testing.T) {
	var card struct {
		Capabilities struct {
			Extensions []struct {
				Params struct {
					Receipts []jsontext.Value `json:"completed_receipts"`
				} `json:"params"`
			} `json:"extensions"`
		} `json:"capabilities"`
	}
	must.Do(t, json.Unmarshal(must.Get(os.ReadFile("testdata/card-from-python.json"))(t), &card))
	policy := must.Get(merkle.ReadPolicy("testdata/trust.policy"))(t)
	receipts := card.Capabilities.Extensions[0].Params.Receipts
	must.Get(receipt.Verify(policy, receipts[0]))(t)
	r := must.Get(receipt.Verify(policy, receipts[1]))(t)
	if handedOn := string(encode(t, r)); !strings.Contains(handedOn, `"tiny":1e-7,"whole":533}`) {
		t.Errorf("it is not handed on as it was signed: %s", handedOn)
	}

	for _, change := range [][2]string{
		{`"whole": 533.0`, `"whole": 533.5`},
		{`"whole": 533.0`, `"whole": "533"`},
		{`"whole": 533.0`, `"whole": 534.0, "whole": 533.0`},
		{`"Z": "533.0"`, `"Z": "533"`},
		{`9007199254740991.0`, `9007199254740992.0`},
		{`1e-07`, `1e-06`},
		{`"task_id": 3.0`, `"task_id": 3.5`},
		{`"task_id": 3.0`, `"task_id": 3e400`},
		{`"disputed": 1.0`, `"disputed": 0.0`},
		{`"disputed": 1.0`, `"disputed": 1.0, "paid": true`},
		{`"confirmation_rule": null`, `"confirmation_rule": ""`},
	} {
		altered := strings.Replace(string(receipts[1]), change[0], change[1], 1)
		wantFalse(t, change[1], second(receipt.Verify(policy, []byte(altered))), "")
	}
}

func TestAReceiptSpeaksUntilItsNewestEntry(t *testing.T) {
	w := start(t)
	saved := w.complete("planner", "coder")
	w.pass(time.Hour)
	dispute := w.record("~other", client.Challenge(client.ID(saved.ID), client.Text("It is copied")))
	before, after := saved.SpeaksUntil(), w.receipt(saved.TaskID).SpeaksUntil()
	if !before.Equal(saved.Log.Issued.ReceivedAt.Time) || !after.Equal(dispute.ReceivedAt) {
		t.Errorf("it speaks until %v, and after a dispute at %v until %v", before, dispute.ReceivedAt, after)
	}
}
