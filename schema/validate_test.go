package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mr-tron/base58"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A sample is an action and its verdict: accepted if field is empty, or else an
// invalid_action there, whose detail says the given words.
type sample struct {
	raw         []byte
	field, says string
}

// A spot is a place for a value, and makes the action that has one there.
type spot struct {
	field string
	fill  func(value any) []byte
}

func member(t schema.Type, name string) spot {
	return spot{"/" + name, func(value any) []byte { return action(t, members{name: value}) }}
}

func common(name string) spot { return member(schema.Reason, name) }

func ofStatement(kind, name string) spot {
	i := slices.IndexFunc(statements, func(s members) bool { return s["type"] == kind })
	return spot{"/statement/" + name, func(value any) []byte { return action(schema.Assert, stating(statements[i], members{name: value})) }}
}

func ofErasure(name string) spot {
	return spot{"/statement/" + name, func(value any) []byte {
		return action(schema.Assert, stating(members{"type": "content.erase", name: value}))
	}}
}

var (
	dependency = spot{"/dependencies/1", func(id any) []byte { return common("dependencies").fill([]any{"first", id}) }}
	pin        = spot{"/pins/a~1b", func(value any) []byte {
		return action(schema.Reason, members{"dependencies": []string{"a/b"}, "pins": members{"a/b": value}})
	}}
	sourceKind = spot{"/source/kind", func(kind any) []byte { return common("source").fill(merged(members{"kind": kind, "name": "n"})) }}
	sourceName = spot{"/source/name", func(name any) []byte { return common("source").fill(merged(members{"kind": "tool", "name": name})) }}

	idSpots = []spot{
		common("action_id"), common("run_id"), common("agent_label"), dependency, sourceName,
		member(schema.Challenge, "target_action_id"), member(schema.Revise, "original_action_id"),
		member(schema.Fulfill, "commitment_id"), member(schema.Delegate, "parent_delegation_id"),
		ofStatement("dispute", "target_action_id"), ofStatement("task.claim", "task_id"), ofStatement("challenge.resolve", "challenge_id"),
		ofErasure("target_action_id"), ofErasure("run_id"),
	}
	hashSpots = []spot{
		member(schema.Assert, "content_hash"), member(schema.Challenge, "reason_hash"), member(schema.Revise, "new_content_hash"),
		member(schema.Commit, "commitment_hash"), member(schema.Delegate, "task_hash"), member(schema.Fulfill, "evidence_hash"),
		member(schema.Reason, "reasoning_hash"), ofStatement("dispute", "reason_hash"), pin,
	}
	agentSpots = []spot{common("agent_id"), member(schema.Commit, "beneficiary_id"), member(schema.Delegate, "delegate_id"), ofErasure("agent_id")}
	timeSpots  = []spot{common("timestamp"), member(schema.Commit, "deadline"), member(schema.Delegate, "deadline"), ofStatement("key.revoke", "stolen_since"), ofErasure("before")}
)

// values puts each good value, then each bad one, into each spot.
func values(says string, good, bad []any, spots ...spot) []sample {
	var samples []sample
	for _, s := range spots {
		for _, value := range good {
			samples = append(samples, sample{raw: s.fill(value)})
		}
		for _, value := range bad {
			samples = append(samples, sample{s.fill(value), s.field, says})
		}
	}
	return samples
}

// valueSamples are the values that the JSON Schemas alone can judge.
func valueSamples() []sample {
	repeat := strings.Repeat
	return slices.Concat(
		values("must be text of 1 to 256 bytes with no control character, and not . or ..",
			[]any{"a", "a/b c%2F", "...", "😀\u00a0", repeat("a", 256), repeat("é", 128)},
			[]any{"", ".", "..", "a\n", "\x00", "a\x1b[2J", "\x7f", "\u0080", "\u009f", repeat("a", 257), 7, nil}, idSpots...),
		values("must be a SHA-256 hash in 64 lower-case hex digits", []any{hash},
			[]any{"", hash[1:], hash + "0", hash + "\n", strings.ToUpper(hash), "g" + hash[1:], "sha256:" + hash, 0, nil}, hashSpots...),
		values("did:key", []any{bob.DID(), "a", "0.b_c-d", repeat("a", 128)},
			[]any{"", "Alice", "-a", "a b", repeat("a", 129), "did:web:example.com", bob.DID()[:55], bob.DID() + "1", bob.DID()[:55] + "0", nil}, agentSpots...),
		values("did:key", nil, []any{"*"}, agentSpots[:2]...),
		values("or * for an offer", []any{"*"}, []any{"**"}, agentSpots[2]),
		values("must be a time such as 2027-01-02T07:04:18.123Z",
			[]any{
				"1970-01-01T00:00:00Z", "2200-12-31T23:59:59.999999999Z", "2028-02-29T12:00:00.1+23:59", "2027-01-02T12:00:00-00:00",
			},
			[]any{
				"1969-12-31T23:59:59Z", "2201-01-01T00:00:00Z", "2016-12-31T23:59:60Z", "2027-02-29T12:00:00Z", "2100-02-29T12:00:00Z",
				"2027-13-01T12:00:00Z", "2027-01-00T12:00:00Z", "2027-01-02T24:00:00Z", "2027-01-02T12:60:00Z", "2027-01-02T12:00:00+24:00",
				"2027-01-02T12:00:00+00:60", "2027-01-02T12:00:00+0200", "2027-01-02T12:00:00", "2027-01-02T12:00Z", "2027-01-02",
				"2027-01-02 12:00:00Z", "2027-01-02t12:00:00z", "2027-01-02T12:00:00.Z", "2027-01-02T12:00:00,5Z",
				"2027-01-02T12:00:00.1234567890Z", noon + "\n", 1798891200,
			}, timeSpots...),
		values("must be a time such as", nil, []any{"tomorrow"}, common("log_by")),
		values("must be one of ASSERT, CHALLENGE, REVISE, COMMIT, DELEGATE, FULFILL, REASON", nil, []any{"reason", "THINK", "", 1}, common("action_type")),
		values("must be an Ed25519 signature in 128 hex digits", []any{strings.ToUpper(hash) + hash},
			[]any{"", hash, hash + hash + "00", hash + hash[1:] + "g", nil}, common("signature")),
		values("32 lower-case hex digits", nil, []any{hash[:31], hash[:33], repeat("A", 32)}, common("trace_id")),
		values("16 lower-case hex digits", nil, []any{hash[:15], hash[:17], repeat("A", 16)}, common("span_id")),
		values("must be true, or left out", []any{true}, []any{false, "true", 1, nil}, common("salted")),
		values("must be a JSON object, not ", []any{members{}}, []any{nil, "", []any{}},
			common("metadata"), common("extensions"), common("pins"), member(schema.Delegate, "scope"), member(schema.Reason, "poc")),
		values("must be a JSON object, not ", nil, []any{nil, "human"}, common("source"), member(schema.Assert, "statement")),
		values("must be a JSON array, not ", []any{[]any{}}, []any{nil, "first"}, common("dependencies")),
		values("list each once", nil, []any{"first"}, dependency),
		values("not null", []any{false, 0, "", []any{}, members{}}, []any{nil}, member(schema.Commit, "conditions")),
		values("must be one of human, tool, system", []any{"human", "tool", "system"}, []any{"Human", "agent"}, sourceKind),
		values("is required; add it", nil, []any{absent}, sourceKind, sourceName),

		values("must be one of ledger.genesis, ", nil, []any{"task.cancel", "Dispute", "", 1}, ofStatement("dispute", "type")),
		values("one of upheld, withdrawn", []any{"upheld", "withdrawn"}, []any{"failed"}, ofStatement("challenge.resolve", "outcome")),
		values("one of failed, declined, cancelled", []any{"failed", "declined", "cancelled"}, []any{"succeeded"}, ofStatement("task.close", "outcome")),
		values("one of accepted, rejected", []any{"accepted", "rejected"}, []any{"upheld"}, ofStatement("task.review", "verdict")),
		values("one of succeeded, failed", []any{"succeeded", "failed"}, []any{"cancelled"}, ofStatement("run.close", "outcome")),
		values("a whole number from 1 up", []any{1}, []any{0, 1.5, "1"}, ofStatement("ledger.rules", "rules"), ofStatement("ledger.genesis", "rules")),
		values("a whole number of seconds", []any{0, 31536000}, []any{-1, 0.5, 31536001}, ofStatement("ledger.genesis", "max_skew_seconds")),
		values("1 to 255 printable ASCII characters", []any{"!~", repeat("a", 255)}, []any{"", "a b", "a+b", "é", repeat("a", 256)},
			ofStatement("ledger.genesis", "origin"), ofStatement("ledger.retire", "successor")),
	)
}

// rowSamples leave out each required member, and add each that is another type's.
func rowSamples() []sample {
	var samples []sample
	for t, row := range rows {
		samples = append(samples, sample{raw: action(t)}, sample{raw: fullAction(t)})
		for name := range merged(row.required, members{"action_id": 0, "action_type": 0, "agent_id": 0, "timestamp": 0, "signature": 0}) {
			samples = append(samples, values(name+" is required; add it", nil, []any{absent}, member(t, name))...)
		}
		own := merged(row.required, row.optional)
		for _, other := range rows {
			for name, value := range merged(other.required, other.optional) {
				if own[name] == nil && optional[name] == nil {
					samples = append(samples, values(fmt.Sprintf("another type of action than %s; remove it", t), nil, []any{value, nil}, member(t, name))...)
				}
			}
		}
	}
	for _, statement := range statements {
		samples = append(samples, sample{raw: action(schema.Assert, stating(statement, members{"reason_hash": hash, "note": 1}))})
		for name := range statement {
			samples = append(samples, values("is required; add it", nil, []any{absent}, ofStatement(statement["type"].(string), name))...)
		}
	}
	return samples
}

// meaningSamples are those that JSON Schema cannot judge.
func meaningSamples() []sample {
	weak := "did:key:z" + base58.Encode(append([]byte{0xed, 0x01}, make([]byte, 32)...))
	inSource := spot{"/source/Name", func(value any) []byte {
		return common("source").fill(members{"kind": "tool", "name": "n", "Name": value})
	}}
	number := spot{"/metadata/n/0", func(text any) []byte { return withText(fmt.Sprintf(`"metadata":{"n":[%s]}`, text)) }}
	return slices.Concat(
		values("is 257 bytes in UTF-8; shorten it to 256", nil, []any{strings.Repeat("é", 128) + "a"}, idSpots...),
		values("the key is weak: libraries disagree on which signatures it made; use a key made by", nil, []any{weak}, agentSpots...),
		values("must be another agent than the author", nil, []any{alice.DID()}, agentSpots[1:3]...),
		values("must equal agent_id, or be left out", []any{alice.DID()}, []any{bob.DID()}, member(schema.Challenge, "challenger_id")),
		values("between timestamp and 30 days after it", []any{noon, "2027-02-01T12:00:00Z", "2027-02-01T14:00:00+02:00"},
			[]any{"2027-02-01T12:00:00.000000001Z", "2027-02-01T12:00:00-00:01", "2027-01-02T11:59:59Z"}, common("log_by")),
		values("beyond ±(2^53−1), where languages disagree; write it as a string",
			[]any{"9007199254740991", "-9007199254740991", "9.007199254740991e15", "1e-999", `"1e999"`},
			[]any{"9007199254740992", "-9007199254740992", "9007199254740993", "1798891200000000000", "1e21", "1e999", "-1e999"}, number),
		values("only in letter case; write it in lower case", nil, []any{"x"},
			common("Signature"), common("ACTION_ID"), common("Metadata"), common("Content_Hash"), common("Poc"), inSource,
			ofStatement("dispute", "Type"), ofStatement("dispute", "OUTCOME"), ofStatement("dispute", "taſK_id")),
		values("is not ASCII; rename it, or move it into metadata", nil, []any{1}, common("é"), common("ſignature")),
		[]sample{
			{raw: action(schema.Reason, members{"metadata": members{"é": 1, "Signature": 2}, "": 3, "type": 4})},
			{raw: action(schema.Fulfill, members{"pins": members{"commitment": hash}})},
			{raw: action(schema.Assert, stating(statements[3]), members{"pins": members{"target": hash}})},
			{action(schema.Fulfill, members{"pins": members{"z": hash, "y": hash, "commitment": hash}}), "/pins/y", "add it to dependencies, or drop the pin"},
			{action(schema.Assert, stating(statements[3]), members{"content_hash": hash}), "/content_hash", schema.HashOf(encode(statements[3]))},
			{action(schema.Assert, stating(statements[8]), members{"run_id": absent}), "/run_id", "run.close needs the run_id"},
		},
	)
}

func TestParseGivesTheProtocolsVerdict(t *testing.T) {
	for _, s := range slices.Concat(valueSamples(), rowSamples(), meaningSamples()) {
		if err := parseError(s.raw); s.field != "" {
			wantRefusal(t, string(s.raw), err, problem.InvalidAction, s.field, s.says)
		} else if err != nil {
			t.Errorf("%s: %v", s.raw, err)
		}
	}
}

func TestOnlyAnObjectIsAnAction(t *testing.T) {
	for _, text := range []string{"null", "true", "1", "1e999", `"x"`, "[]", "[" + string(action(schema.Assert)) + "]"} {
		wantRefusal(t, text, parseError([]byte(text)), problem.InvalidAction, "", "an action is a JSON object; several go in a batch")
	}
}

func TestManyFaultsAlwaysGetTheSameAnswer(t *testing.T) {
	raw := action(schema.Commit, members{"timestamp": 1, "conditions": absent, "poc": 1, "salted": false, "action_id": ""})
	for range 50 {
		wantRefusal(t, "five faults", parseError(raw), problem.InvalidAction, "/action_id", "must be text")
	}
}

// A detail is shown on the terminal of whoever audits another's log.
func TestADetailCarriesNoControlCharacter(t *testing.T) {
	const name = "\x1b[2J"
	for _, changes := range []members{
		{name: 1e18}, {name + "é": 1}, {"pins": members{name: hash}}, {"pins": members{name: "no hash"}},
	} {
		if err := parseError(action(schema.Assert, changes)); err == nil || strings.Contains(err.Error(), name) {
			t.Errorf("%q: got %q", fmt.Sprint(changes), err)
		}
	}
}

func TestCheckMember(t *testing.T) {
	for _, tt := range []struct{ name, good, bad, says string }{
		{"action_id", "a/b", "..", "must be text of 1 to 256 bytes"},
		{"run_id", strings.Repeat("é", 128), strings.Repeat("é", 129), "must be text of 1 to 256 bytes"},
		{"agent_label", "é", "caf\xe9", "must be text of 1 to 256 bytes"},
		{"agent_id", alice.DID(), "Alice", "must be an Ed25519 did:key"},
		{"timestamp", noon, "2027-02-30T12:00:00Z", "must be a time"},
		{"content_hash", hash, hash[1:], "must be a SHA-256 hash"},
		{"trace_id", hash[:32], hash, "must be a W3C trace id"},
	} {
		if good, bad := schema.CheckMember(tt.name, tt.good), schema.CheckMember(tt.name, tt.bad); good != nil || bad == nil || !strings.HasPrefix(bad.Error(), tt.says) {
			t.Errorf("%s: got %v and %v", tt.name, good, bad)
		}
	}
}
