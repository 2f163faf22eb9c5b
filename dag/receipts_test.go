package dag_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func receipt(id, agent, task string, by schema.Outcome) step {
	return state(id, agent, schema.Statement{Type: schema.ReceiptIssue, TaskID: task, ConfirmedBy: by, Karma: new(uint64(7))})
}

func (s step) titled(title string) step {
	s.Extensions = map[string]any{schema.BoardExtension: schema.Posting{Title: title, Nonce: strings.Repeat("ab", 16)}}
	return s
}

// delivered is an offer that bob has claimed and fulfilled, and then more.
func delivered(owner string, more ...step) steps {
	return append(steps{offer("t", owner), claim("c", bob, "t"), fulfill("f", bob, "t")}, more...)
}

func TestReceipt(t *testing.T) {
	accepted := func(owner string) step { return review("r", owner, "t", schema.Accepted) }
	rejected := func(owner string) step { return review("r", owner, "t", schema.Rejected) }
	byOwner, byRule := receipt("x", authority, "t", schema.ByOwner), receipt("x", authority, "t", schema.ByRule)
	issued, ruled := receipt("first", authority, "t", schema.ByOwner), receipt("first", authority, "t", schema.ByRule)
	checkRules(t, []rule{
		{"accepted work", delivered(ann, accepted(ann)), byOwner, "ok"},
		{"accepted by the authority as owner", delivered(authority, accepted(authority)), byOwner, "ok"},
		{"work that nobody reviewed", delivered(ann), byOwner, "invalid_transition"},
		{"rejected work", delivered(ann, rejected(ann)), byOwner, "invalid_transition"},
		{"by rule", delivered(authority), byRule, "ok"},
		{"by rule, of an agent's task", delivered(ann), byRule, "invalid_transition"},
		{"by rule, after acceptance", delivered(authority, accepted(authority)), byRule, "invalid_transition"},
		{"by rule, after rejection", delivered(authority, rejected(authority)), byRule, "invalid_transition"},
		{"an open offer", delivered(authority)[:1], byRule, "invalid_transition"},
		{"a claimed offer", delivered(authority)[:2], byRule, "invalid_transition"},
		{"a failed offer", append(delivered(authority)[:2], closeTask("end", bob, "t", schema.Failed)), byRule, "invalid_transition"},
		{"a DELEGATE that was no offer", steps{delegate("t", ann, bob), fulfill("f", bob, "t"), accepted(ann)}, byOwner, "invalid_transition"},
		{"no task", steps{assert("t", authority)}, byRule, "invalid_transition"},
		{"an unknown task", nil, byRule, "unknown_reference"},
		{"confirmed by a third", delivered(authority), receipt("x", authority, "t", "claimant"), "invalid_action"},
		{"by the owner", delivered(ann, accepted(ann)), receipt("x", ann, "t", schema.ByOwner), "not_permitted"},
		{"by the claimant", delivered(authority), receipt("x", bob, "t", schema.ByRule), "not_permitted"},
		{"twice", delivered(ann, accepted(ann), issued), byOwner, "already_closed by first"},
		{"a review after the rule's", delivered(authority, ruled), accepted(authority), "already_closed by first"},
		{"transition, then agent", delivered(ann), receipt("x", bob, "t", schema.ByOwner), "invalid_transition"},
		{"agent, then race", delivered(ann, accepted(ann), issued), receipt("x", bob, "t", schema.ByOwner), "not_permitted"},
		{"challenged", delivered(authority, ruled), challenge("x", cat, "first"), "ok"},
		{"disputed", delivered(authority, ruled), dispute("x", cat, "first"), "ok"},
		{"revised", delivered(authority, ruled), revise("x", authority, "first"), "invalid_transition"},
	})
}

func TestAReceiptsNodeNamesThePartiesAndTheKarma(t *testing.T) {
	h := history(t, delivered(ann, review("r", ann, "t", schema.Accepted), receipt("x", authority, "t", schema.ByOwner))...)
	s := dag.StepsOf(h, node(t, h, "t").Index)
	if ids := s.Claim.ID + s.Ending.ID + s.Review.ID + s.Receipt.ID; ids != "cfrx" {
		t.Errorf("the steps are %q", ids)
	}
	if n := dag.Unpack(s.Receipt.Index, s.Receipt.Pack()); n.Party != bob || n.Key != ann || n.Karma != 7 || n.Outcome != schema.ByOwner {
		t.Errorf("got %+v", n)
	}
}

func idsUnder(h dag.History, topic dag.Topic) (ids []string) {
	for index := range dag.Under(h, topic, 0) {
		ids = append(ids, h.Node(index).ID)
	}
	return ids
}

func TestWhatIsFiledForTheBoard(t *testing.T) {
	h := history(t,
		offer("t", ann).titled("Fix it"), claim("c", bob, "t"), fulfill("f", bob, "t").titled("A stray posting"),
		review("r", ann, "t", schema.Accepted), receipt("x", authority, "t", schema.ByOwner),
		offer("off", ann), claim("c2", bob, "off"), fulfill("f2", bob, "off"),
		review("r2", ann, "off", schema.Accepted), receipt("x2", authority, "off", schema.ByOwner),
		offer("misshapen", ann).titled("Two\nlines"), delegate("direct", ann, cat).titled("Fix it"),
		closeTask("failed", cat, "direct", schema.Failed), delegate("d", ann, cat), closeTask("declined", cat, "d", schema.Declined),
		dispute("d1", bob, "t"), resolve("upheld", authority, "d1", schema.Upheld), dispute("d2", bob, "t"), resolve("withdrawn", bob, "d2", schema.Withdrawn),
	)
	for _, c := range []struct {
		topic dag.Topic
		want  []string
	}{
		{dag.OnBoard, []string{"t"}},
		{dag.BoardEvents, []string{"f", "r"}},
		{dag.Judging(bob), []string{"r", "r2"}},
		{dag.Judging(cat), []string{"failed"}},
		{dag.Judging(ann), []string{"upheld"}},
		{dag.WithSubject(schema.ReceiptIssue, "agent_id", bob), []string{"x"}},
	} {
		if got := idsUnder(h, c.topic); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	for index := range h.Size() {
		if id := h.Node(index).ID; dag.IsOnBoard(h, index) != (id == "t") {
			t.Errorf("IsOnBoard is wrong for %q", id)
		}
	}
}
