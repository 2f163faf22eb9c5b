package dag_test

import (
	"errors"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

// The checks that every action passes, in the protocol's order.
func TestCommonChecks(t *testing.T) {
	a, x := assert("a", ann), assert("x", bob)
	zoned := x.dependingOn("a")
	zoned.Timestamp = "2027-01-02T17:29:59+05:30"
	checkRules(t, []rule{
		{"the very same action", steps{a}, a, "duplicate of a"},
		{"a duplicate, however late", steps{a}, a.arriving(24 * time.Hour), "duplicate of a"},
		{"a duplicate after retirement", steps{a, retire("end", authority)}, a, "duplicate of a"},
		{"a name with no key", nil, assert("x", "nobody"), "unknown_agent"},
		{"signed for another ledger", nil, x.badlySigned(), "bad_signature"},
		{"a logged action with another signature", steps{a}, a.badlySigned(), "bad_signature"},
		{"another action with the id", steps{a}, reason("a", ann), "id_conflict"},

		{"as far ahead as allowed", nil, x.stamped(skew), "ok"},
		{"further ahead", nil, x.stamped(skew + 1), "timestamp_skew"},
		{"further ahead, with log_by", nil, x.stamped(skew + 1).loggableBy(time.Hour), "timestamp_skew"},
		{"as far behind as allowed", nil, x.arriving(skew), "ok"},
		{"further behind", nil, x.stamped(-1).arriving(skew), "timestamp_skew"},
		{"behind, at log_by", nil, x.loggableBy(time.Hour).arriving(time.Hour), "ok"},
		{"behind, after log_by", nil, x.loggableBy(time.Hour - 1).arriving(time.Hour), "timestamp_skew"},
		{"after log_by, but within the skew", nil, x.loggableBy(0).arriving(skew), "ok"},

		{"depends on itself", nil, x.dependingOn("x"), "dependency_cycle"},
		{"acts on itself", nil, dispute("x", bob, "x"), "dependency_cycle"},
		{"an unknown dependency", steps{a}, x.dependingOn("a", "absent"), "unknown_reference"},
		{"the right pin", steps{a}, x.dependingOn("a").pinning("a", a.candidate(t).Pin()), "ok"},
		{"a wrong pin of a dependency", steps{a}, x.dependingOn("a").pinning("a", anyHash), "reference_mismatch"},
		{"a wrong pin of a target", steps{a}, dispute("x", bob, "a").pinning("a", anyHash), "reference_mismatch"},
		{"a pin of what is not a reference", steps{a}, x.dependingOn("a").pinning(dag.GenesisID, anyHash), "invalid_action"},

		{"stamped with its reference", steps{a}, x.dependingOn("a"), "ok"},
		{"stamped before its reference", steps{a}, challenge("x", bob, "a").stamped(-1), "timestamp_order until " + at(0)},
		{"stamped before it, in a later zone", steps{a}, zoned, "timestamp_order until " + at(0)},
		{
			"not_before suits every reference", steps{a.stamped(1), assert("b", ann).stamped(3), assert("c", ann).stamped(2)},
			x.dependingOn("a", "b", "c"), "timestamp_order until " + at(3),
		},

		{"a pocc: id from the authority", nil, assert("pocc:x", authority), "ok"},
		{"a pocc: id from another", nil, assert("pocc:x", ann), "not_permitted"},
	})
}

// Each action has two faults, which are neighbours in the order of the checks.
func TestFirstFailureIsReported(t *testing.T) {
	given := steps{assert("a", ann), revise("a2", ann, "a"), reason("r", ann), commit("c", ann), fulfill("f", ann, "c")}
	x := assert("x", bob)
	checkRules(t, []rule{
		{"agent, then signature", given, assert("x", "nobody").badlySigned(), "unknown_agent"},
		{"signature, then id", given, assert("a", bob).badlySigned(), "bad_signature"},
		{"id, then skew", given, assert("a", bob).stamped(time.Hour), "id_conflict"},
		{"skew, then cycle", given, x.dependingOn("x").stamped(time.Hour), "timestamp_skew"},
		{"cycle, then reference", given, x.dependingOn("absent", "x"), "dependency_cycle"},
		{"reference, then pin", given, x.dependingOn("a", "absent").pinning("a", anyHash), "unknown_reference"},
		{"pin, then order", given, x.dependingOn("a").pinning("a", anyHash).stamped(-1), "reference_mismatch"},
		{"order, then transition", given, challenge("x", bob, "r").stamped(-1), "timestamp_order until " + at(0)},
		{"order, then retirement", steps{retire("end", authority)}, x.dependingOn("end").stamped(-1), "timestamp_order until " + at(0)},
		{"transition, then agent", given, revise("x", bob, "r"), "invalid_transition"},
		{"transition, then reserved id", given, challenge("pocc:x", bob, "r"), "invalid_transition"},
		{"agent, then superseded", given, revise("x", bob, "a"), "not_permitted"},
		{"agent, then closed", given, fulfill("x", bob, "c"), "not_permitted"},
		{"reserved id, then closed", given, fulfill("pocc:x", ann, "c"), "not_permitted"},
	})
}

func TestUnknownReferenceNamesItsField(t *testing.T) {
	for field, s := range map[string]step{
		"/dependencies/1":             assert("x", ann).dependingOn(dag.GenesisID, "absent"),
		"/target_action_id":           challenge("x", ann, "absent"),
		"/original_action_id":         revise("x", ann, "absent"),
		"/commitment_id":              fulfill("x", ann, "absent"),
		"/parent_delegation_id":       delegate("x", ann, bob).under("absent"),
		"/statement/task_id":          claim("x", ann, "absent"),
		"/statement/target_action_id": dispute("x", ann, "absent"),
		"/statement/challenge_id":     resolve("x", ann, "absent", "upheld"),
	} {
		err := add(history(t), s)
		if refusal, ok := errors.AsType[*problem.Error](err); !ok || refusal.Code != problem.UnknownReference || refusal.Field != field {
			t.Errorf("%s: got %#v", field, err)
		}
	}
}

func TestBadSignatureGivesTheMessage(t *testing.T) {
	s := assert("x", ann).badlySigned()
	want := "pocc-action/v1\ndag.example/test\n" +
		`{"action_id":"x","action_type":"ASSERT","agent_id":"` + ann + `","content_hash":"` + anyHash + `","timestamp":"2027-01-02T12:00:00.000Z"}`
	if refusal, ok := errors.AsType[*problem.Error](add(history(t), s)); !ok || refusal.Message != want {
		t.Errorf("got %#v, want the message %q", refusal, want)
	}
}

func TestEarlySignatureCheckCountsOnlyForTheAgentsKey(t *testing.T) {
	forged := must.Get(assert("x", ann).badlySigned().sign())(t)
	for name, c := range map[string]struct {
		dag.Candidate
		want string
	}{
		"checked with its key":     {dag.Candidate{Signed: forged, CheckedKey: keys[ann].Public(), Valid: true}, "ok"},
		"checked with another key": {dag.Candidate{Signed: forged, CheckedKey: keys[bob].Public(), Valid: true}, "bad_signature"},
		"checked with no key":      {dag.Candidate{Signed: forged, Valid: true}, "bad_signature"},
		"trusted":                  {dag.Candidate{Signed: forged, Trusted: true}, "ok"},
	} {
		if _, err := charter.Judge(history(t), &c.Candidate, noon); outcome(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
