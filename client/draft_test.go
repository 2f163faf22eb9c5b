package client_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type members = map[string]any

// says checks an action's members, apart from those that every action has and
// the content_hash of a statement.
func says(t *testing.T, action *schema.Signed, want members) {
	t.Helper()
	var got members
	must.Do(t, json.Unmarshal(action.Bytes(), &got))
	for _, name := range []string{"action_id", "agent_id", "timestamp", "signature"} {
		delete(got, name)
	}
	if action.Statement != nil {
		delete(got, "content_hash")
	}
	spell := func(m members) string { return string(must.Get(json.Marshal(m, json.Deterministic(true)))(t)) }
	if spell(got) != spell(want) {
		t.Errorf("\n got %s\nwant %s", spell(got), spell(want))
	}
}

func pinsOf(records ...*client.Record) members {
	pins := members{}
	for _, r := range records {
		pins[r.Action.ID] = schema.HashOf(r.Action.Bytes())
	}
	return pins
}

// Each action goes through the rules too, so it means what its draft says.
func TestEveryDraft(t *testing.T) {
	w := newWorld(t)
	a, b := w.Agent(alice), w.Agent(bob)
	record := func(agent *client.Agent, id string, what client.Draft, want members, options ...client.Option) *client.Record {
		t.Helper()
		r := must.Get(agent.Record(t.Context(), what, append(options, client.WithID(id))...))(t)
		if says(t, r.Action, want); r.Action.ID != id || r.Action.Agent != agent.ID() {
			t.Errorf("%s was recorded as %s by %s", id, r.Action.ID, r.Action.Agent)
		}
		return r
	}
	statement := func(s members, pinned *client.Record) members {
		return members{"action_type": "ASSERT", "statement": s, "pins": pinsOf(pinned)}
	}
	const due = "2199-01-01T00:00:00.000Z"
	deadline := client.Deadline(schema.Instant(due).In(time.FixedZone("", 3600)))

	claim := record(a, "claim", client.Assert(words), members{"action_type": "ASSERT", "content_hash": hash})
	doubt := record(b, "doubt", client.Challenge(claim, words),
		members{"action_type": "CHALLENGE", "target_action_id": "claim", "reason_hash": hash, "pins": pinsOf(claim)})
	record(a, "revision", client.Revise(client.ID("claim"), client.Hash(hash)),
		members{"action_type": "REVISE", "original_action_id": "claim", "new_content_hash": hash})
	record(b, "resolution", client.Resolve(doubt, schema.Upheld),
		statement(members{"type": "challenge.resolve", "challenge_id": "doubt", "outcome": "upheld", "reason_hash": hash}, doubt), client.Because(words))
	record(a, "thought", client.Reason(words),
		members{"action_type": "REASON", "reasoning_hash": hash, "dependencies": []string{"doubt", "revision", "claim"}, "pins": pinsOf(claim, doubt)},
		client.DependsOn(doubt, client.ID("revision"), client.ID("claim")), client.DependsOn(claim, doubt))

	record(a, "bare", client.Commit(words, nil), members{"action_type": "COMMIT", "commitment_hash": hash, "conditions": members{}})
	promise := record(a, "promise", client.Commit(words, []string{"if green"}),
		members{"action_type": "COMMIT", "commitment_hash": hash, "conditions": []string{"if green"}, "deadline": due, "beneficiary_id": b.ID()},
		deadline, client.Beneficiary(b.ID()))
	record(a, "done", client.Fulfill(promise, words), members{"action_type": "FULFILL", "commitment_id": "promise", "evidence_hash": hash, "pins": pinsOf(promise)})
	record(b, "review", client.Review(promise, schema.Rejected), statement(members{"type": "task.review", "task_id": "promise", "verdict": "rejected"}, promise))

	offer := record(a, "offer", client.Delegate(schema.Offer, words), members{"action_type": "DELEGATE", "delegate_id": "*", "task_hash": hash, "deadline": due}, deadline)
	record(b, "taken", client.Claim(offer), statement(members{"type": "task.claim", "task_id": "offer"}, offer))
	part := members{"action_type": "DELEGATE", "delegate_id": a.ID(), "task_hash": hash, "parent_delegation_id": "offer", "deadline": due, "pins": pinsOf(offer)}
	record(b, "part", client.Delegate(a.ID(), words), part, client.Under(offer))
	part["deadline"] = "2198-12-31T00:00:00.000Z"
	record(b, "sooner", client.Delegate(a.ID(), words), part, client.Deadline(schema.Instant(due).AddDate(0, 0, -1)), client.Under(offer))
	record(b, "given up", client.CloseTask(offer, schema.Failed), statement(members{"type": "task.close", "task_id": "offer", "outcome": "failed"}, offer))

	record(a, "end", client.CloseRun(schema.Succeeded),
		members{"action_type": "ASSERT", "run_id": "r", "statement": members{"type": "run.close", "outcome": "succeeded"}}, client.InRun("r"))
	record(w.Agent(w.server.Authority), "retired", client.Retire("ledger.test/next"),
		members{"action_type": "ASSERT", "statement": members{"type": "ledger.retire", "successor": "ledger.test/next"}})
}

func TestOptionsAndDefaults(t *testing.T) {
	w := newWorld(t)
	trace, span := strings.Repeat("a", 32), strings.Repeat("b", 16)
	agent := w.Agent(alice, client.InRun("default"), client.Label("planner"))
	signed := must.Get(agent.Sign(client.Reason(words),
		client.InRun("own"), client.Reporting("tool", "grep"), client.Trace(trace, span), client.Metadata(members{"n": 1}),
		client.LogWithin(time.Hour), client.Edit(func(a *schema.Action) { a.PoC = members{"steps": 2} }),
	))(t)
	says(t, signed, members{
		"action_type": "REASON", "reasoning_hash": hash, "run_id": "own", "agent_label": "planner", "source": members{"kind": "tool", "name": "grep"},
		"trace_id": trace, "span_id": span, "metadata": members{"n": 1}, "log_by": schema.FormatTime(signed.Time().Add(time.Hour)), "poc": members{"steps": 2},
	})
	next := must.Get(agent.Sign(client.Assert(words)))(t)
	says(t, next, members{"action_type": "ASSERT", "content_hash": hash, "run_id": "default", "agent_label": "planner"})
	if id := must.Get(uuid.Parse(next.ID))(t); id.Version() != 7 || next.ID == signed.ID {
		t.Errorf("ids %s and %s", signed.ID, next.ID)
	}
}

func TestBadDraftsAreNotSent(t *testing.T) {
	w := newWorld(t)
	var none *client.Record // what a failed Record returns
	plain := client.Label("plain")
	for i, tc := range []struct {
		cause  string
		what   client.Draft
		option client.Option
	}{
		{"nil record", client.Challenge(none, words), plain},
		{"nil record", client.Challenge(nil, words), plain},
		{"empty id", client.Revise(client.ID(""), words), plain},
		{"nil record", client.Assert(words), client.DependsOn(client.Held{})},
		{"nil record", client.Delegate(bob.DID(), words), client.Under(nil)},
		{"is for statements", client.Assert(words), client.Because(words)},
		{"invalid_action", client.Assert(client.Hash("abc")), plain},
		{"invalid_action", client.CloseRun(schema.Failed), plain},
		{"invalid_action", client.Commit(words, func() {}), plain},
	} {
		if _, err := w.Agent(alice).Record(t.Context(), tc.what, tc.option); err == nil || !strings.Contains(err.Error(), tc.cause) {
			t.Errorf("case %d: got %v, want %s", i, err, tc.cause)
		}
	}
	w.sent(0)
}

func TestNeverDatedBeforeAReference(t *testing.T) {
	w := newWorld(t)
	ahead := time.Now().Add(4 * time.Minute).Truncate(time.Second).Add(999_999 * time.Nanosecond)
	fast := must.Get(w.Append(t.Context(), must.Get(schema.Sign(schema.Action{
		ID: "fast", Type: schema.Reason, Agent: bob.DID(), ReasoningHash: hash, Timestamp: ahead.In(time.FixedZone("", -7*3600)).Format(time.RFC3339Nano),
	}, bob, w.Origin()))(t)))(t)
	w.sent(1)
	for _, tc := range []struct {
		what     client.Draft
		on       client.Ref
		requests int
	}{
		{client.Assert(words), fast, 1},
		{client.Assert(words), client.Held{Signed: fast.Action}, 1},
		{client.Assert(words), client.ID("fast"), 2},
		{client.Challenge(client.ID("fast"), words), client.ID("fast"), 3}, // learns the date, then the form
	} {
		if r := w.record(tc.what, client.DependsOn(tc.on)); !r.Action.Time().Equal(ahead) {
			t.Errorf("dated %s, want %v", r.Action.Timestamp, ahead)
		}
		w.sent(tc.requests)
	}
}

func TestChallengePicksItsForm(t *testing.T) {
	w := newWorld(t)
	claim, promise := w.record(client.Assert(words)), w.record(client.Commit(words, nil))
	doubt := w.record(client.Challenge(claim, words))
	for target, disputed := range map[*client.Record]bool{
		claim: false, promise: false, w.record(client.Revise(claim, words)): false, doubt: true, w.record(client.Reason(words)): true,
		w.record(client.Delegate(bob.DID(), words)): true, w.record(client.Fulfill(promise, words)): true,
	} {
		want, tries := members{"action_type": "CHALLENGE", "target_action_id": target.Action.ID, "reason_hash": hash}, 1
		if disputed {
			want, tries = members{"action_type": "ASSERT", "statement": members{"type": "dispute", "target_action_id": target.Action.ID, "reason_hash": hash}}, 2
		}
		w.proxy.posts = nil
		says(t, w.record(client.Challenge(client.ID(target.Action.ID), words)).Action, want)
		w.sent(tries)
		want["pins"] = pinsOf(target)
		says(t, w.record(client.Challenge(target, words)).Action, want)
		w.sent(1)
	}

	// Where neither form will do, the second refusal is final.
	must.Get(w.Agent(w.server.Authority).Record(t.Context(), client.Retire("")))(t)
	_, err := w.Agent(bob).Record(t.Context(), client.Challenge(claim, words))
	wantOnly(t, err, problem.InvalidTransition)
}

func TestPinCatchesAnotherActionWithTheSameID(t *testing.T) {
	w := newWorld(t)
	shown := w.sign(client.Assert(client.Text("what bob was shown")), client.WithID("claim"))
	w.record(client.Assert(words), client.WithID("claim"))
	_, err := w.Agent(bob).Record(t.Context(), client.Reason(words), client.DependsOn(client.Held{Signed: shown}))
	wantOnly(t, err, problem.ReferenceMismatch)
}
