package dag_test

import (
	"testing"

	"github.com/pocc-ledger/pocc/schema"
)

func TestLedgerStatements(t *testing.T) {
	retired := steps{retire("end", authority)}
	checkRules(t, []rule{
		{"a second genesis", nil, state("x", authority, *charter.Genesis(noon).Statement), "invalid_transition"},
		{"higher rules", nil, rules("x", authority, 2), "ok"},
		{"higher rules, by another", nil, rules("x", ann, 2), "not_permitted"},
		{"the same rules", nil, rules("x", authority, 1), "invalid_transition"},
		{"rules below the latest", steps{rules("v3", authority, 3), assert("a", ann)}, rules("x", authority, 2), "invalid_transition"},
		{"retirement", nil, retire("x", authority), "ok"},
		{"retirement, by another", nil, retire("x", ann), "not_permitted"},
		{"an action after retirement", retired, assert("x", ann), "invalid_transition"},
		{"even the authority's", retired, retire("x", authority), "invalid_transition"},
		{"an unknown type", nil, state("x", authority, schema.Statement{Type: "ledger.rename"}), "invalid_action"},
	})
}

func TestResolve(t *testing.T) {
	a, c := assert("a", ann), challenge("c", bob, "a")
	by := func(agent string) step { return resolve("x", agent, "c", schema.Withdrawn) }
	checkRules(t, []rule{
		{"by the challenger", steps{a, c}, by(bob), "ok"},
		{"by the authority", steps{a, c}, by(authority), "ok"},
		{"by a bystander", steps{a, c}, by(cat), "not_permitted"},
		{"by the accused", steps{a, c}, by(ann), "not_permitted"},
		{"by the accused authority", steps{assert("a", authority), c}, by(authority), "not_permitted"},
		{"by the authority, accused in a dispute", steps{reason("r", authority), dispute("c", bob, "r")}, by(authority), "not_permitted"},
		{"by the accused, of its own challenge", steps{a, challenge("c", ann, "a")}, by(ann), "ok"},
		{"with a stray task_id", steps{a, c}, state("x", bob, schema.Statement{Type: schema.ChallengeResolve, TaskID: "a", ChallengeID: "c", Outcome: schema.Upheld}), "ok"},
		{"once answered", steps{a, c, revise("a2", ann, "a")}, by(bob), "ok"},
		{"twice", steps{a, c, resolve("first", authority, "c", schema.Upheld)}, by(bob), "already_closed by first"},
	})
}

func TestClaim(t *testing.T) {
	o, mine, x := offer("o", ann), claim("mine", bob, "o"), claim("x", cat, "o")
	checkRules(t, []rule{
		{"the first", steps{o}, x, "ok"},
		{"by the author", steps{o}, claim("x", ann, "o"), "not_permitted"},
		{"the second", steps{o, mine}, x, "already_claimed by mine"},
		{"the second, by the claimant", steps{o, mine}, claim("x", bob, "o"), "already_claimed by mine"},
		{"the second, after the task has closed", steps{o, mine, fulfill("f", bob, "o")}, x, "already_claimed by mine"},
		{"of a cancelled offer", steps{o, closeTask("end", ann, "o", schema.Cancelled)}, x, "already_closed by end"},
		{"of an offer whose parent has ended", steps{delegate("d", bob, ann), o.under("d"), fulfill("f", ann, "d")}, x, "already_closed by f"},
	})
}

func TestClose(t *testing.T) {
	c, d, o := steps{commit("t", ann).owedTo(bob)}, steps{delegate("t", ann, bob)}, steps{offer("t", ann)}
	as := func(outcome schema.Outcome, agent string) step { return closeTask("x", agent, "t", outcome) }
	checkRules(t, []rule{
		{"a COMMIT failed by its author", c, as(schema.Failed, ann), "ok"},
		{"a COMMIT failed by its beneficiary", c, as(schema.Failed, bob), "not_permitted"},
		{"a COMMIT declined", c, as(schema.Declined, ann), "invalid_transition"},
		{"a COMMIT cancelled by its beneficiary", c, as(schema.Cancelled, bob), "ok"},
		{"a COMMIT cancelled by its author", c, as(schema.Cancelled, ann), "not_permitted"},
		{"a COMMIT to nobody cancelled by its author", steps{commit("t", ann)}, as(schema.Cancelled, ann), "not_permitted"},
		{"a COMMIT cancelled by the authority", c, as(schema.Cancelled, authority), "ok"},
		{"a DELEGATE failed by its delegate", d, as(schema.Failed, bob), "ok"},
		{"a DELEGATE failed by the authority", d, as(schema.Failed, authority), "not_permitted"},
		{"a DELEGATE declined by its delegate", d, as(schema.Declined, bob), "ok"},
		{"a DELEGATE declined by its author", d, as(schema.Declined, ann), "not_permitted"},
		{"a DELEGATE cancelled by its author", d, as(schema.Cancelled, ann), "ok"},
		{"a DELEGATE cancelled by its delegate", d, as(schema.Cancelled, bob), "not_permitted"},
		{"a DELEGATE cancelled by the authority", d, as(schema.Cancelled, authority), "ok"},
		{"an unclaimed offer declined", o, as(schema.Declined, bob), "not_permitted"},
		{"an unclaimed offer cancelled", o, as(schema.Cancelled, ann), "ok"},
		{"a fulfilled task cancelled", append(d, fulfill("f", bob, "t")), as(schema.Cancelled, ann), "already_closed by f"},
		{"a declined task failed", append(d, closeTask("no", bob, "t", schema.Declined)), as(schema.Failed, bob), "already_closed by no"},
	})
}

func TestReview(t *testing.T) {
	d, f := delegate("t", ann, bob), fulfill("f", bob, "t")
	by := func(agent string) step { return review("x", agent, "t", schema.Rejected) }
	checkRules(t, []rule{
		{"a DELEGATE, by its author", steps{d, f}, by(ann), "ok"},
		{"by its performer", steps{d, f}, by(bob), "not_permitted"},
		{"by the authority", steps{d, f}, by(authority), "not_permitted"},
		{"a COMMIT, by its beneficiary", steps{commit("t", bob).owedTo(ann), f}, by(ann), "ok"},
		{"a COMMIT with no beneficiary", steps{commit("t", bob), f}, by(bob), "not_permitted"},
		{"an open task", steps{d}, by(ann), "invalid_transition"},
		{"a failed task", steps{d, closeTask("end", bob, "t", schema.Failed)}, by(ann), "invalid_transition"},
		{"the child of a fulfilled task", steps{delegate("p", cat, ann), d.under("p"), fulfill("f", ann, "p")}, by(ann), "invalid_transition"},
		{"twice", steps{d, f, review("first", ann, "t", schema.Accepted)}, by(ann), "already_closed by first"},
	})
}

func TestRunClose(t *testing.T) {
	by := func(id, agent string) step {
		return state(id, agent, schema.Statement{Type: schema.RunClose, Outcome: schema.Succeeded})
	}
	closed := steps{by("end", ann).inRun("run")}
	checkRules(t, []rule{
		{"by anyone", steps{assert("a", ann).inRun("run")}, by("x", bob).inRun("run").dependingOn("a"), "ok"},
		{"with no run_id", nil, by("x", ann), "invalid_action"},
		{"again, since nobody owns a run", closed, by("x", bob).inRun("run"), "ok"},
		{"the run stays open to others", closed, assert("x", bob).inRun("run"), "ok"},
	})
}
