package receipt_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestTheClientRefusesAFalseAnswer(t *testing.T) {
	w, ctx := start(t), t.Context()
	mine, theirs := w.complete("planner", "coder").TaskID, w.complete("coder", "planner").TaskID
	fetch := func(path ...any) members {
		return must.Get(client.Decode[members](w.board.Fetch(ctx, fmt.Sprint(path...))))(t)
	}
	changed := func(m members, member string, value any) members { m[member] = value; return m }
	task := func(member string, value any) members { return changed(fetch("api/tasks/", mine), member, value) }
	card := func() members { return fetch("api/agent-card?agent_id=coder") }
	others, padded := []any{fetch("api/receipts/", theirs)}, card()
	at(at(padded, "capabilities")["extensions"].([]any)[0].(members), "params")["completed_receipts"] = others

	getTask := func(c *receipt.Client) error { return second(c.Task(ctx, mine)) }
	getCard := func(c *receipt.Client) error { return second(c.Card(ctx, "coder")) }
	for _, c := range []struct {
		answer any
		ask    func(*receipt.Client) error
		says   string
	}{
		{fetch("api/tasks/", theirs), getTask, "asked for"},
		{task("title", "Another"), getTask, "its title"},
		{task("karma", 100), getTask, "its karma"},
		{task("claimant", "other"), getTask, "its claimant"},
		{task("delivery", members{"text": "Other work"}), getTask, "other content"},
		{task("description", members{"text": "Another job"}), getTask, "other content"},
		{task("delivery_proof", fetch("api/tasks/", theirs)["delivery_proof"]), getTask, "not of an offer on the board and its delivery"},
		{others[0], func(c *receipt.Client) error { return second(c.Receipt(ctx, mine)) }, "asked for"},
		{fetch("api/agent-card?agent_id=planner"), getCard, "asked for"},
		{changed(card(), "completed_receipts", others), getCard, "asked for"},
		{padded, getCard, "completed_receipts"},
		{members{"items": others}, func(c *receipt.Client) (err error) {
			for _, err = range c.Receipts(ctx, "coder") {
				continue
			}
			return err
		}, "asked for"},
		{members{"items": []any{task("owner", "other")}}, func(c *receipt.Client) (err error) {
			for _, err = range c.Tasks(ctx, receipt.Query{}) {
				continue
			}
			return err
		}, "its owner"},
	} {
		body := encode(t, c.answer)
		liar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
		wantFalse(t, c.says, c.ask(must.Get(receipt.NewClient(client.Config{URL: liar.URL, Policy: w.Config.Policy}))(t)), c.says)
		liar.Close()
	}
}
