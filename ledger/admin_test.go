package ledger

import (
	"errors"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestWhatAnAdminTokenMayState(t *testing.T) {
	refused := []schema.StatementType{
		schema.LedgerRetire, schema.LedgerRules, schema.AgentAlive,
		schema.RecordIssue, schema.StampIssue, schema.PassportIssue, schema.ReceiptIssue,
	}
	for _, kind := range schema.StatementTypes {
		err := checkTokenMayState(&schema.Signed{Action: schema.Action{Statement: &schema.Statement{Type: kind}}})
		if errors.Is(err, problem.Forbidden) != slices.Contains(refused, kind) {
			t.Errorf("%s gives %v", kind, err)
		}
	}
}

func TestARefusedStatementLogsNothing(t *testing.T) {
	r := newRig(t)
	const clearing = `"statement": {"type": "agent.clear", "agent_id": "coder"}`
	for draft, code := range map[string]problem.Code{
		`{"statement": {"type": "ledger.retire"}}`:                                         problem.Forbidden,
		`{"action": {"statement": {"type": "ledger.retire"}}, "content": {"text": "Bye"}}`: problem.Forbidden,
		`{"action_id": "pocc:receipt:7", ` + clearing + `}`:                                problem.Forbidden,
		`{` + clearing + `, "content": {"text": "A reason that would stay for ever"}}`:     problem.InvalidAction,
	} {
		_, err := r.State([]byte(draft))
		wantCode(t, err, code)
	}
	if size := r.Checkpoint().Size; size != 1 {
		t.Errorf("the log has %d entries", size)
	}
}
