package dag_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// newYear is when 2028 begins.
var newYear = time.Date(2028, time.January, 1, 0, 0, 0, 0, time.UTC).Sub(noon)

func issue(id, agent, serial string) step {
	return state(id, agent, schema.Statement{Type: schema.RecordIssue, Serial: serial, Agent: ann, Key: ann, Body: map[string]any{"vendor": "acme"}})
}

func revokeRecord(id, agent, target, serial string) step {
	return state(id, agent, schema.Statement{Type: schema.RecordRevoke, TargetID: target, Serial: serial, Reason: "a slip"})
}

func TestSerials(t *testing.T) {
	one := steps{issue("one", authority, "PR-2027-00001")}
	nextYear := append(slices.Clone(one), issue("new", authority, "PR-2028-00001").sent(newYear))
	zoned := issue("x", authority, "PR-2027-00002").arriving(newYear)
	zoned.Timestamp = "2028-01-01T05:29:59+05:30"
	checkRules(t, []rule{
		{"the first", nil, one[0], "ok"},
		{"the next", one, issue("x", authority, "PR-2027-00002"), "ok"},
		{"from zero", nil, issue("x", authority, "PR-2027-00000"), "invalid_transition"},
		{"a gap", one, issue("x", authority, "PR-2027-00003"), "invalid_transition"},
		{"a number twice", one, issue("x", authority, "PR-2027-00001"), "invalid_transition"},
		{"a number that was revoked", append(slices.Clone(one), revokeRecord("r", authority, "one", "PR-2027-00001")), issue("x", authority, "PR-2027-00001"), "invalid_transition"},
		{"another spelling", one, issue("x", authority, "PR-2027-000002"), "invalid_transition"},
		{"too few digits", one, issue("x", authority, "PR-2027-2"), "invalid_action"},
		{"another prefix", nil, issue("x", authority, "XY-2027-00001"), "invalid_transition"},
		{"a year to come", one, issue("x", authority, "PR-2028-00001"), "invalid_transition"},
		{"a new year starts again", one, nextYear[1], "ok"},
		{"a new year does not count on", one, issue("x", authority, "PR-2028-00002").sent(newYear), "invalid_transition"},
		{"the year is that of UTC", one, zoned, "ok"},
		{"a straggler counts on in the old year", nextYear, issue("x", authority, "PR-2027-00002").stamped(newYear - 1).arriving(newYear), "ok"},
		{"by its agent", nil, issue("x", ann, "PR-2027-00001"), "not_permitted"},
		{"transition, then agent", nil, issue("x", ann, "PR-2027-00002"), "invalid_transition"},
	})
}

func TestSerialsGrowPastFiveDigits(t *testing.T) {
	h := history(t)
	record := must.Get(charter.Judge(h, issue("many", authority, "PR-2027-00001").candidate(t), noon))(t)
	record.Serial = "PR-2027-99998" // stands for all those before it
	h.Add(record)
	for _, want := range []string{"PR-2027-99999", "PR-2027-100000", "PR-2027-100001"} {
		if got := dag.NextSerial(h, schema.Records, noon); got != want {
			t.Fatalf("the next serial is %s, want %s", got, want)
		}
		must.Do(t, add(h, issue(want, authority, want)))
		if found, _ := dag.FindSerial(h, want); found.ID != want {
			t.Errorf("%s finds %q", want, found.ID)
		}
	}
}

func TestRevokingASerial(t *testing.T) {
	const first, second = "PR-2027-00001", "PR-2027-00002"
	issued := steps{assert("a", ann), issue("one", authority, first), issue("two", authority, second)}
	revoked := append(slices.Clone(issued), revokeRecord("r", authority, "one", first))
	checkRules(t, []rule{
		{"by the authority", issued, revokeRecord("x", authority, "one", first), "ok"},
		{"by its agent", issued, revokeRecord("x", ann, "one", first), "not_permitted"},
		{"again", revoked, revokeRecord("x", authority, "one", first), "already_closed by r"},
		{"another, afterwards", revoked, revokeRecord("x", authority, "two", second), "ok"},
		{"what is not there", issued, revokeRecord("x", authority, "absent", first), "unknown_reference"},
		{"under another's serial", issued, revokeRecord("x", authority, "one", second), "invalid_transition"},
		{"an assertion", issued, revokeRecord("x", authority, "a", first), "invalid_transition"},
		{"a revocation", revoked, revokeRecord("x", authority, "r", first), "invalid_transition"},
		{"order, then transition", issued, revokeRecord("x", authority, "a", first).stamped(-1), "timestamp_order until " + at(0)},
		{"transition, then agent", issued, revokeRecord("x", ann, "one", second), "invalid_transition"},
		{"agent, then closed", revoked, revokeRecord("x", ann, "one", first), "not_permitted"},
	})

	h := history(t, append(revoked, dispute("d", bob, "two"))...)
	for id, want := range map[string]string{"one": "r", "two": ""} {
		if got, _ := dag.RevocationOf(h, node(t, h, id).Index); got.ID != want {
			t.Errorf("%s is revoked by %q, want %q", id, got.ID, want)
		}
	}
	if found, _ := dag.FindSerial(h, first); found.ID != "one" {
		t.Errorf("once revoked, %s finds %q", first, found.ID)
	}
}

// A statement may have members that its type does not define.
func TestOnlyAnIssueIsFiledAsOne(t *testing.T) {
	body := map[string]any{"vendor": "acme"}
	h := history(t, issue("one", authority, "PR-2027-00001"),
		state("d", bob, schema.Statement{Type: schema.Dispute, TargetID: "one", Serial: "PR-2027-00002", Body: body}),
		state("r", authority, schema.Statement{Type: schema.RecordRevoke, TargetID: "one", Serial: "PR-2027-00001", Reason: "a slip", Body: body}))
	if got := h.Filed(dag.WithSubject(schema.RecordIssue, "vendor", "acme"), 0); !slices.Equal(got, []uint64{1}) {
		t.Errorf("the vendor has the entries %v", got)
	}
	if got := dag.NextSerial(h, schema.Records, noon); got != "PR-2027-00002" {
		t.Errorf("the next serial is %s", got)
	}
}

func TestLastUnderAgreesWithAScan(t *testing.T) {
	random, h := rand.New(rand.NewPCG(1, 2)), history(t)
	for i := range 60 {
		kind := []func(id, agent string) step{assert, reason}[random.IntN(2)]
		must.Do(t, add(h, kind(strconv.Itoa(i), []string{ann, bob}[random.IntN(2)]).inRun([]string{"x", "y", "z"}[random.IntN(3)])))
	}
	byAnn, asserts, inX := dag.ByAgent(ann), dag.OfType(schema.Assert), dag.InRun("x")
	for name, topics := range map[string][]dag.Topic{
		"one": {byAnn}, "two": {byAnn, asserts}, "three": {inX, asserts, byAnn}, "one twice": {inX, inX}, "entry 0": {dag.ByAgent(authority), asserts},
		"disjoint": {byAnn, dag.ByAgent(bob)}, "one empty": {byAnn, dag.InRun("absent")},
	} {
		want, found := uint64(0), false
		for below := range h.Size() + 2 {
			if got, ok := dag.LastUnder(h, below, topics...); got != want || ok != found {
				t.Errorf("%s, below %d: got %d %t, want %d %t", name, below, got, ok, want, found)
			}
			if !slices.ContainsFunc(topics, func(topic dag.Topic) bool { return !slices.Contains(h.Filed(topic, 0), below) }) {
				want, found = below, true
			}
		}
	}
}
