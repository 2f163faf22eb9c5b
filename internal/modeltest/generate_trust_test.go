package modeltest

import (
	"cmp"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// moveIssue issues what has expired already, or else the server would revoke some of it by itself.
func moveIssue(g *generator, m *model, now time.Time) schema.Action {
	issue := oneOf(g, serialIssues...)
	serial := m.nextSerial(cmp.Or(maybe(g, 25, oneOf(g, serialIssues...)), issue), now.AddDate(maybe(g, 10, 1), 0, 0))
	return stating(g.usually(maybe(g, 80, m.authority)), schema.Statement{
		Type: issue, Serial: serial, Agent: g.agent(), Key: oneOf(g, g.steady...), Body: map[string]any{"expires_at": "2020-01-01T00:00:00Z"},
	})
}

func isIssue(e *entry) bool { return slices.Contains(serialIssues, e.statement().Type) }

func moveRevokeSerial(g *generator, m *model, _ time.Time) schema.Action {
	issued := g.entry(m, isIssue)
	s := schema.Statement{Type: oneOf(g, serialRevocations...), TargetID: issued.ID, Serial: "PR-2027-00001", Reason: "A mistake"}
	if isIssue(issued) && g.chance(80) {
		s.Type, s.Serial = serialRevocations[slices.Index(serialIssues, issued.Statement.Type)], issued.Statement.Serial
	}
	return stating(g.usually(m.authority), s)
}

func (g *generator) receipt(m *model, task string) schema.Action {
	return stating(g.usually(m.authority), schema.Statement{
		Type: schema.ReceiptIssue, TaskID: task, ConfirmedBy: oneOf(g, schema.ByOwner, schema.ByRule), Karma: new(uint64(3)),
	})
}

func moveReceipt(g *generator, m *model, _ time.Time) schema.Action {
	return g.receipt(m, g.entry(m, isOffer, isFulfilled).ID)
}

// moveVouch is a statement about an agent.
func moveVouch(g *generator, m *model, _ time.Time) schema.Action {
	about, category := g.agent(), oneOf(g, schema.PaymentFraud, schema.SandboxViolation)
	if g.chance(30) {
		return stating(g.agent(), schema.Statement{Type: schema.AgentReport, Agent: about, Category: oneOf(g, category, schema.Malicious)})
	}
	return stating(g.usually(maybe(g, 60, m.authority)), oneOf(g,
		schema.Statement{Type: schema.AgentClear, Agent: about},
		schema.Statement{Type: schema.AgentAlive, Agent: about, Key: oneOf(g, g.steady...)},
		schema.Statement{Type: schema.DetectorAppoint, Agent: about, Category: category},
		schema.Statement{Type: schema.DetectorDismiss, Agent: about, Category: category}))
}
