package dag_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// oneOfEachKind are all by ann or for her to perform, so that only their kind
// stands in her way.
var oneOfEachKind = steps{
	assert("old", ann), revise("REVISE", ann, "old"), assert("ASSERT", ann),
	challenge("CHALLENGE", ann, "old"), dispute("dispute", ann, "old"),
	commit("COMMIT", ann), delegate("DELEGATE", bob, ann),
	delegate("done", ann, bob), fulfill("FULFILL", bob, "done"), reason("REASON", ann),
}

func TestWhatMayActOnWhat(t *testing.T) {
	kinds := []string{"ASSERT", "REVISE", "CHALLENGE", "dispute", "COMMIT", "DELEGATE", "FULFILL", "REASON"}
	var table []rule
	for _, row := range []struct {
		name string
		on   func(id string) step
		rows []string
	}{
		{"CHALLENGE", func(id string) step { return challenge("x", ann, id) }, []string{"ASSERT", "REVISE", "dispute", "COMMIT"}},
		{"REVISE", func(id string) step { return revise("x", ann, id) }, []string{"ASSERT", "REVISE"}},
		{"FULFILL", func(id string) step { return fulfill("x", ann, id) }, []string{"COMMIT", "DELEGATE"}},
		{"DELEGATE", func(id string) step { return delegate("x", ann, cat).under(id) }, []string{"DELEGATE"}},
		{"dependency", func(id string) step { return commit("x", ann).dependingOn(id) }, kinds},
		{"dispute", func(id string) step { return dispute("x", ann, id) }, kinds},
		{"resolve", func(id string) step { return resolve("x", ann, id, schema.Upheld) }, []string{"CHALLENGE", "dispute"}},
		{"close", func(id string) step { return closeTask("x", ann, id, schema.Failed) }, []string{"COMMIT", "DELEGATE"}},
		{"claim", func(id string) step { return claim("x", ann, id) }, nil},
		{"review", func(id string) step { return review("x", ann, id, schema.Accepted) }, nil},
	} {
		for _, kind := range kinds {
			want := "invalid_transition"
			if slices.Contains(row.rows, kind) {
				want = "ok"
			}
			table = append(table, rule{row.name + " on " + kind, oneOfEachKind, row.on(kind), want})
		}
	}
	checkRules(t, table)
}

func TestChallengeAndRevise(t *testing.T) {
	chain := steps{assert("a", ann), revise("a2", ann, "a"), revise("a3", ann, "a2")}
	checkRules(t, []rule{
		{"anyone challenges an assertion", chain, challenge("x", bob, "a3"), "ok"},
		{"even a superseded one", chain, challenge("x", bob, "a"), "ok"},
		{"anyone challenges a COMMIT, even fulfilled", steps{commit("c", ann), fulfill("f", ann, "c")}, challenge("x", bob, "c"), "ok"},
		{"the author revises the head", chain, revise("x", ann, "a3"), "ok"},
		{"another may not", chain, revise("x", bob, "a3"), "not_permitted"},
		{"nor the authority", chain, revise("x", authority, "a3"), "not_permitted"},
		{"the start of a chain", chain, revise("x", ann, "a"), "already_superseded by a3"},
		{"the middle of a chain", chain, revise("x", ann, "a2"), "already_superseded by a3"},
		{"a statement", nil, revise("x", authority, "pocc:genesis"), "invalid_transition"},
	})
}

func TestFulfill(t *testing.T) {
	c, d := commit("c", ann).owedTo(bob), delegate("d", ann, bob)
	checkRules(t, []rule{
		{"a COMMIT, by its author", steps{c}, fulfill("x", ann, "c"), "ok"},
		{"a COMMIT, by its beneficiary", steps{c}, fulfill("x", bob, "c"), "not_permitted"},
		{"a COMMIT, twice", steps{c, fulfill("f", ann, "c")}, fulfill("x", ann, "c"), "already_closed by f"},
		{"a DELEGATE, by its delegate", steps{d}, fulfill("x", bob, "d"), "ok"},
		{"a DELEGATE, by its author", steps{d}, fulfill("x", ann, "d"), "not_permitted"},
		{"a DELEGATE, by the authority", steps{d}, fulfill("x", authority, "d"), "not_permitted"},
		{"a cancelled DELEGATE", steps{d, closeTask("end", ann, "d", schema.Cancelled)}, fulfill("x", bob, "d"), "already_closed by end"},
		{"late", steps{d.due(time.Minute)}, fulfill("x", bob, "d").sent(time.Hour), "ok"},
		{"an unclaimed offer", steps{offer("o", ann)}, fulfill("x", bob, "o"), "not_permitted"},
		{"an offer, by its claimant", steps{offer("o", ann), claim("mine", bob, "o")}, fulfill("x", bob, "o"), "ok"},
		{"an offer, by another", steps{offer("o", ann), claim("mine", bob, "o")}, fulfill("x", cat, "o"), "not_permitted"},
	})
}

// passedOn returns the delegations d1 to dn, which ann and bob pass back and forth.
func passedOn(n int) steps {
	chain := steps{delegate("d1", ann, bob)}
	for len(chain) < n {
		parent := chain[len(chain)-1]
		chain = append(chain, delegate(fmt.Sprint("d", len(chain)+1), parent.DelegateID, parent.Agent).under(parent.ID))
	}
	return chain
}

func TestSubdelegation(t *testing.T) {
	d, x := delegate("d", ann, bob), delegate("x", bob, cat).under("d")
	orphans := append(passedOn(3), fulfill("f", bob, "d1"))
	checkRules(t, []rule{
		{"by the delegate", steps{d}, x, "ok"},
		{"by the author", steps{d}, delegate("x", ann, cat).under("d"), "not_permitted"},
		{"of an unclaimed offer", steps{offer("d", ann)}, x, "not_permitted"},
		{"of a claimed offer", steps{offer("d", ann), claim("mine", bob, "d")}, x, "ok"},
		{"of an ended task", steps{d, fulfill("f", bob, "d")}, x, "already_closed by f"},
		{"a deadline under none", steps{d}, x.due(time.Hour), "ok"},
		{"the parent's deadline", steps{d.due(time.Hour)}, x.due(time.Hour), "ok"},
		{"a later deadline", steps{d.due(time.Hour)}, x.due(time.Hour + 1), "invalid_transition"},
		{"no deadline under one", steps{d.due(time.Hour)}, x, "invalid_transition"},
		{"the 32nd", passedOn(31), x.under("d31"), "ok"},
		{"the 33rd", passedOn(32), delegate("x", ann, cat).under("d32"), "invalid_transition"},
		{"fulfilling a cancelled child", orphans, fulfill("x", ann, "d2"), "already_closed by f"},
		{"closing a cancelled grandchild", orphans, closeTask("x", ann, "d3", schema.Cancelled), "already_closed by f"},
		{"passing on a cancelled grandchild", orphans, x.under("d3"), "already_closed by f"},
		{"a child's end leaves its parent open", append(passedOn(2), fulfill("f", ann, "d2")), fulfill("x", bob, "d1"), "ok"},
	})
}
