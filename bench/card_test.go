package bench_test

import (
	"encoding/json"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

func TestTheA2ASDKReadsACardWithItsReceiptsIntact(t *testing.T) {
	l, ctx := ledgertest.Start(t, httpapi.Options{}), t.Context()
	board, ledger := must.Get(receipt.NewClient(l.Config))(t), l.Dial()
	owner, coder := ledger.Agent(identity.KeyFromSeed([32]byte{1})), ledger.Agent(identity.KeyFromSeed([32]byte{2}))
	// The SDK decodes params into maps and floats, and writes all of these another way.
	posting := schema.Posting{Title: "Zoë’s <test> & more", Payment: map[string]any{"amount": 1e-7, "cap": 1 << 52}}
	task := must.Get(board.Post(ctx, owner, posting, client.Text("It fails")))(t)
	must.Do(t, board.Claim(ctx, coder, task))
	must.Do(t, board.Deliver(ctx, coder, task, []byte("A patch")))
	issued := must.Get(board.Confirm(ctx, owner, must.Get(board.Task(ctx, task.ID))(t), 2))(t)
	must.Get(owner.Record(ctx, client.Challenge(client.ID(issued.ID), client.Text("It fails again"))))(t)

	for _, profile := range []receipt.Profile{{}, {Name: "Coder", URL: "https://coder.example/a2a", Skills: []string{"go"}}} {
		must.Get(coder.Record(ctx, profile.Draft()))(t)
		card := must.Get(agentcard.DefaultCardParser(must.Get(board.Fetch(ctx, "api/agent-card?agent_id="+coder.ID()))(t)))(t)
		if len(card.SupportedInterfaces) != 1 || len(card.Skills) != 1 || len(card.Capabilities.Extensions) != 1 {
			t.Fatalf("got %+v", card)
		}
		endpoint, skill, extension := card.SupportedInterfaces[0], card.Skills[0], card.Capabilities.Extensions[0]
		for member, size := range map[string]int{
			"name": len(card.Name), "description": len(card.Description), "version": len(card.Version),
			"defaultInputModes": len(card.DefaultInputModes), "defaultOutputModes": len(card.DefaultOutputModes),
			"url": len(endpoint.URL), "protocolBinding": len(endpoint.ProtocolBinding), "protocolVersion": len(endpoint.ProtocolVersion),
			"skills/id": len(skill.ID), "skills/name": len(skill.Name), "skills/description": len(skill.Description), "skills/tags": len(skill.Tags),
		} {
			if size == 0 {
				t.Errorf("the card lacks %s", member)
			}
		}
		receipts, _ := extension.Params["completed_receipts"].([]any)
		if extension.URI != receipt.CardExtension || len(receipts) != 1 {
			t.Fatalf("the extension is %+v", extension)
		}
		r := must.Get(receipt.Verify(l.Config.Policy, must.Get(json.Marshal(receipts[0]))(t)))(t)
		if r.ID != issued.ID || r.Title != posting.Title || r.Disputed != 1 {
			t.Errorf("got %+v", r.Receipt)
		}
	}
}
