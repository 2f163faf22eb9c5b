package schema_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func TestTheFixtureHasEveryStatement(t *testing.T) {
	for _, kind := range schema.StatementTypes {
		if kind != schema.ContentErase && !slices.ContainsFunc(statements, func(s members) bool { return s["type"] == string(kind) }) {
			t.Errorf("%s is missing", kind)
		}
	}
}

func TestValuesThatTrustStatementsRefuse(t *testing.T) {
	for _, c := range []struct {
		kind, member string
		values       []any
	}{
		{"handshake.result", "outcome", []any{"upheld", true}},
		{"handshake.result", "tier", []any{"T0", "t1", 1}},
		{"handshake.result", "key", []any{"coder", hash}},
		{"agent.report", "category", []any{"rude", "owner"}},
		{"agent.report", "agent_id", []any{"*", ""}},
		{"agent.alive", "key", []any{"coder"}},
		{"agent.profile", "body", []any{"text", nil, []any{}}},
		{"detector.appoint", "category", []any{"malicious"}},
		{"detector.dismiss", "category", []any{"malicious"}},
		{"receipt.issue", "confirmed_by", []any{"claimant", "accepted"}},
		{"receipt.issue", "karma", []any{-1, 101, 1.5, "3", nil}},
		{"stamp.issue", "serial", []any{"PS-2027-1"}},
		{"passport.revoke", "reason", []any{"", "two\nlines"}},
	} {
		statement := statements[slices.IndexFunc(statements, func(s members) bool { return s["type"] == c.kind })]
		for _, value := range c.values {
			err := parseError(action(schema.Assert, stating(statement, members{c.member: value})))
			wantRefusal(t, fmt.Sprint(c.kind, " with ", value), err, problem.InvalidAction, "/statement/"+c.member, c.member+" must be")
		}
	}
}

func TestIsSerial(t *testing.T) {
	for text, want := range map[string]bool{"PS-2027-00001": true, "PS-2027-100000": true, "PR-2027-00001": false, "PS-2027-1": false, "PS-2027-00001/..": false, "": false} {
		if schema.Stamps.IsSerial(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}
