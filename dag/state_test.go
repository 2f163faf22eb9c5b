package dag_test

import (
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A standing is the state of the action "x" after some steps, an hour after noon.
type standing struct {
	name  string
	given steps
	want  dag.State
}

func checkStates(t *testing.T, table []standing) {
	for _, s := range table {
		t.Run(s.name, func(t *testing.T) {
			h := history(t, s.given...)
			n, _ := dag.Find(h, "x")
			if ending, ended := dag.Find(h, s.want.ClosedBy); ended {
				s.want.ClosedByAgent = ending.Agent
			}
			if got := charter.State(h, n, noon.Add(time.Hour)); got != s.want {
				t.Errorf("got  %+v\nwant %+v", got, s.want)
			}
		})
	}
}

func TestAssertionState(t *testing.T) {
	x := assert("x", ann)
	checkStates(t, []standing{
		{"new", steps{x}, dag.State{Status: "current"}},
		{"challenged", steps{x, challenge("c", bob, "x"), resolve("r", bob, "c", schema.Upheld)}, dag.State{Status: "current", Challenges: 1}},
		{"one of two challenges withdrawn", steps{x, challenge("c", bob, "x"), dispute("d", cat, "x"), resolve("r", bob, "c", schema.Withdrawn)}, dag.State{Status: "current", Challenges: 1}},
		{"revised twice", steps{x, revise("v2", ann, "x"), revise("v3", ann, "v2")}, dag.State{Status: "superseded", SupersededBy: "v2", Head: "v3"}},
		{"the head", steps{assert("a", ann), revise("x", ann, "a")}, dag.State{Status: "current"}},
		{"a revised revision", steps{assert("a", ann), revise("x", ann, "a"), revise("v3", ann, "x")}, dag.State{Status: "superseded", SupersededBy: "v3", Head: "v3"}},
		{"a statement", steps{offer("o", ann), claim("x", bob, "o")}, dag.State{Status: "current"}},
		{"a REASON has no status", steps{reason("x", ann)}, dag.State{}},
		{"received within the skew", steps{x.arriving(skew)}, dag.State{Status: "current"}},
		{"received beyond it", steps{x.stamped(-1).loggableBy(time.Hour).arriving(skew)}, dag.State{Status: "current", Delayed: true}},
	})
}

func TestChallengeState(t *testing.T) {
	a, x, revision, reply := assert("a", ann), challenge("x", bob, "a"), revise("a2", ann, "a"), assert("reply", ann).dependingOn("x")
	open := dag.State{Status: "open"}
	answeredBy := func(id string) dag.State { return dag.State{Status: "answered", AnsweredBy: id} }
	checkStates(t, []standing{
		{"new", steps{a, x}, open},
		{"a dispute", steps{a, dispute("x", bob, "a")}, open},
		{"target revised afterwards", steps{a, x, revision}, answeredBy("a2")},
		{"target revised before", steps{a, revision, x, revise("a3", ann, "a2")}, open},
		{"the accused's ASSERT depends on it", steps{a, x, reply}, answeredBy("reply")},
		{"the accused's REVISE depends on it", steps{a, x, assert("b", ann), revise("b2", ann, "b").dependingOn("x")}, answeredBy("b2")},
		{"the accused's REASON depends on it", steps{a, x, reason("r", ann).dependingOn("x")}, open},
		{"another's ASSERT depends on it", steps{a, x, assert("b", cat).dependingOn("x")}, open},
		{"the accused disputes it", steps{a, x, dispute("d", ann, "x")}, dag.State{Status: "open", Challenges: 1}},
		{"a dispute of a REASON, answered", steps{reason("r", ann), dispute("x", bob, "r"), reply}, answeredBy("reply")},
		{"a reply, then a revision", steps{a, x, reply, revision}, answeredBy("reply")},
		{"a revision, then a reply", steps{a, x, revision, reply}, answeredBy("a2")},
		{"upheld, though answered", steps{a, x, reply, resolve("r", bob, "x", schema.Upheld)}, dag.State{Status: "upheld", AnsweredBy: "reply", ClosedBy: "r"}},
		{"withdrawn", steps{a, x, resolve("r", bob, "x", schema.Withdrawn)}, dag.State{Status: "withdrawn", ClosedBy: "r"}},
	})
}

func TestTaskState(t *testing.T) {
	x, f := delegate("x", ann, bob), fulfill("end", bob, "x")
	// task is the state of one that bob owes to ann.
	task := func(s dag.State) dag.State { s.Performer, s.Orderer = bob, ann; return s }
	ended := func(status dag.Status) dag.State { return task(dag.State{Status: status, ClosedBy: "end"}) }
	family := func(more ...step) steps {
		return append(steps{delegate("top", ann, cat), delegate("mid", cat, ann).under("top"), x.under("mid")}, more...)
	}
	checkStates(t, []standing{
		{"a DELEGATE", steps{x}, task(dag.State{Status: "open"})},
		{"a COMMIT", steps{commit("x", bob).owedTo(ann)}, task(dag.State{Status: "open"})},
		{"a COMMIT to nobody", steps{commit("x", bob)}, dag.State{Status: "open", Performer: bob}},
		{"an offer", steps{offer("x", ann)}, dag.State{Status: "open", Orderer: ann}},
		{"a claimed offer", steps{offer("x", ann), claim("mine", bob, "x")}, task(dag.State{Status: "open"})},

		{"fulfilled", steps{x, f}, ended("fulfilled")},
		{"failed", steps{x, closeTask("end", bob, "x", schema.Failed)}, ended("failed")},
		{"declined", steps{x, closeTask("end", bob, "x", schema.Declined)}, ended("declined")},
		{"cancelled", steps{x, closeTask("end", ann, "x", schema.Cancelled)}, ended("cancelled")},
		{"rejected", steps{x, f, review("r", ann, "x", schema.Rejected)}, task(dag.State{Status: "fulfilled", ClosedBy: "end", Verdict: "rejected", ReviewedBy: "r"})},

		{"its parent failed", family(closeTask("end", ann, "mid", schema.Failed)), ended("cancelled")},
		{"its grandparent was fulfilled", family(fulfill("end", cat, "top")), ended("cancelled")},
		{"the first of them to end", family(fulfill("end", ann, "mid"), fulfill("later", cat, "top")), ended("cancelled")},
		{"it ended before them", family(f, fulfill("later", cat, "top")), ended("fulfilled")},

		{"open at its deadline", steps{x.due(time.Hour)}, task(dag.State{Status: "open"})},
		{"open past it", steps{x.due(time.Hour - 1)}, task(dag.State{Status: "open", Overdue: true})},
		{"fulfilled at its deadline", steps{x.due(time.Minute), f.sent(time.Minute)}, ended("fulfilled")},
		{"stamped in time, received late", steps{x.due(time.Minute - 1), f.arriving(time.Minute)}, task(dag.State{Status: "fulfilled", ClosedBy: "end", Late: true})},
		{"failed past its deadline", steps{x.due(0), closeTask("end", bob, "x", schema.Failed).sent(time.Minute)}, ended("failed")},
		{"a FULFILL in time", steps{commit("c", ann).due(0), fulfill("x", ann, "c")}, dag.State{}},
		{"a late FULFILL", steps{commit("c", ann).due(0), fulfill("x", ann, "c").arriving(time.Second)}, dag.State{Late: true}},
	})
}
