package schema_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	origin = "ledger.example.com/test"
	noon   = "2027-01-02T12:00:00Z"
)

var (
	alice = identity.KeyFromSeed([32]byte{1})
	bob   = identity.KeyFromSeed([32]byte{2})
	hash  = schema.HashOf([]byte("content"))
)

// members are those of a JSON object.
type members = map[string]any

// absent is the value of a member that is to be left out.
var absent = new(int)

// rows is the protocol's table of each type's own members, with a value for each.
var rows = map[schema.Type]struct{ required, optional members }{
	schema.Assert:    {members{"content_hash": hash}, stating(members{"type": "ledger.retire"})},
	schema.Challenge: {members{"target_action_id": "target", "reason_hash": hash}, members{"challenger_id": alice.DID()}},
	schema.Revise:    {members{"original_action_id": "original", "new_content_hash": hash}, nil},
	schema.Commit:    {members{"commitment_hash": hash, "conditions": []any{"if", 1}}, members{"deadline": "2027-02-01T00:00:00Z", "beneficiary_id": bob.DID()}},
	schema.Delegate: {
		members{"delegate_id": bob.DID(), "task_hash": hash},
		members{"scope": members{"budget": 5}, "deadline": "2027-03-01T00:00:00Z", "parent_delegation_id": "parent"},
	},
	schema.Fulfill: {members{"commitment_id": "commitment", "evidence_hash": hash}, nil},
	schema.Reason:  {members{"reasoning_hash": hash}, members{"poc": members{"steps": 3}}},
}

// optional holds the members that an action of any type may have.
var optional = members{
	"dependencies": []string{"first", "second"}, "pins": members{"second": hash}, "run_id": "run", "log_by": "2027-01-03T00:00:00Z",
	"salted": true, "source": members{"kind": "human", "name": "Zoë"}, "agent_label": "planner",
	"trace_id": hash[:32], "span_id": hash[:16], "metadata": members{"a": []any{nil, true}}, "extensions": members{"b": 1.5},
}

// statements is the protocol's table of statements, with their required members.
var statements = []members{
	{"type": "ledger.genesis", "origin": origin, "log_key": "vkey", "rules": 1, "max_skew_seconds": 300},
	{"type": "ledger.rules", "rules": 2},
	{"type": "ledger.retire"},
	{"type": "dispute", "target_action_id": "target"},
	{"type": "challenge.resolve", "challenge_id": "challenge", "outcome": "upheld"},
	{"type": "task.claim", "task_id": "task"},
	{"type": "task.close", "task_id": "task", "outcome": "declined"},
	{"type": "task.review", "task_id": "task", "verdict": "rejected"},
	{"type": "run.close", "outcome": "succeeded"},
	{"type": "key.bind", "name": "planner", "key": bob.DID(), "possession": hash + hash},
	{"type": "key.rotate", "key": bob.DID(), "possession": hash + hash},
	{"type": "key.revoke", "key": bob.DID()},
	{"type": "record.issue", "serial": "PR-2027-00001", "agent_id": "coder", "key": bob.DID(), "body": members{"origin": "elsewhere"}},
	{"type": "record.revoke", "serial": "PR-2027-00001", "target_action_id": "record", "reason": "The key was shared"},
	{"type": "handshake.result", "outcome": "failed", "tier": "T2"},
	{"type": "agent.report", "agent_id": "coder", "category": "malicious"},
	{"type": "agent.clear", "agent_id": "coder"},
	{"type": "agent.alive", "agent_id": "coder", "key": bob.DID()},
	{"type": "agent.profile", "body": members{"name": "Coder"}},
	{"type": "detector.appoint", "agent_id": "monitor", "category": "payment_fraud"},
	{"type": "receipt.issue", "task_id": "task", "confirmed_by": "rule", "karma": 3},
	{"type": "detector.dismiss", "agent_id": "monitor", "category": "sandbox_violation"},
	{"type": "stamp.issue", "serial": "PS-2027-00001", "agent_id": "coder", "key": bob.DID(), "body": members{"criteria": "Reviewed"}},
	{"type": "stamp.revoke", "serial": "PS-2027-00001", "target_action_id": "stamp", "reason": "Another build"},
	{"type": "passport.issue", "serial": "AP-2027-00001", "agent_id": "coder", "key": bob.DID(), "body": members{"expires_at": noon}},
	{"type": "passport.revoke", "serial": "AP-2027-00001", "target_action_id": "passport", "reason": "Reported"},
}

// erasures holds the members of which a content.erase has one.
var erasures = members{"target_action_id": "target", "run_id": "run", "agent_id": "planner", "before": noon}

func merged(layers ...members) members {
	all := members{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == absent })
	return all
}

// encode gives the RFC 8785 form of the plain values that these tests use.
func encode(value any) []byte {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

// action returns the least action of a type, after the changes. Its signature has
// the right shape, which is all that Parse asks.
func action(t schema.Type, changes ...members) []byte {
	common := members{"action_id": "id", "action_type": t, "agent_id": alice.DID(), "timestamp": noon, "signature": hash + hash}
	return encode(merged(append([]members{common, rows[t].required}, changes...)...))
}

// fullAction returns an action with every member that its type allows.
func fullAction(t schema.Type, changes ...members) []byte {
	return action(t, append([]members{rows[t].optional, optional}, changes...)...)
}

// stating returns the members of an ASSERT that makes the statement.
func stating(layers ...members) members {
	statement := merged(layers...)
	return members{"statement": statement, "content_hash": schema.HashOf(encode(statement)), "run_id": "run"}
}

// withText returns an ASSERT that has text, valid or not, among its members.
func withText(text string) []byte {
	return fmt.Appendf(nil, "{%s,%s", text, action(schema.Assert)[1:])
}

func ids(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("id", i)
	}
	return all
}

// wantRefusal checks err's code and field, and that its detail says something.
func wantRefusal(t *testing.T, name string, err error, code problem.Code, field, says string) {
	t.Helper()
	p, ok := errors.AsType[*problem.Error](err)
	if !ok {
		t.Errorf("%.100s: got %v, want %s", name, err, code)
	} else if p.Code != code || p.Field != field || !strings.Contains(p.Detail, says) {
		t.Errorf("%.100s: got %.200v at %q, want %s with %q at %q", name, p, p.Field, code, says, field)
	}
}

func parseError(raw []byte) error {
	_, err := schema.Parse(raw)
	return err
}
