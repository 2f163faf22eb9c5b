package modeltest

import (
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// A move returns an action's type, its author and what it acts on.
type move func(g *generator, m *model, now time.Time) schema.Action

// moves lists the more fruitful ones twice.
var moves = []move{
	moveAssert, moveAnswer, moveChallenge, moveDispute, moveResolve, moveResolve, moveRevise, moveRevise,
	moveCommit, moveDelegate, moveDelegate, moveSubdelegate, moveSubdelegate, moveClaim, moveClaim,
	moveFulfill, moveFulfill, moveClose, moveClose, moveReview, moveReview, moveAside, moveGovern,
	moveBind, moveRotate, moveRevoke, moveRevoke, moveErase, moveCarryOn,
	moveCloseRun, moveIssue, moveRevokeSerial, moveReceipt, moveVouch, moveVouch,
}

func (g *generator) move(m *model, now time.Time) schema.Action { return oneOf(g, moves...)(g, m, now) }

func stating(agent string, s schema.Statement) schema.Action {
	return schema.Action{Type: schema.Assert, Agent: agent, Statement: &s}
}

func isTask(e *entry) bool       { return e.isTask() }
func isChallenge(e *entry) bool  { return e.isChallenge() }
func isRevisable(e *entry) bool  { return e.isAssertion() && e.Statement == nil }
func isDelegation(e *entry) bool { return e.Type == schema.Delegate }
func isOffer(e *entry) bool      { return e.DelegateID == schema.Offer }
func isFulfilled(e *entry) bool  { return e.status == "fulfilled" }
func isOpen(e *entry) bool       { return e.status == "open" }
func isCancelled(e *entry) bool  { return e.status == "cancelled" }

func moveAssert(g *generator, _ *model, _ time.Time) schema.Action {
	return schema.Action{Type: schema.Assert, Agent: g.agent()}
}

func moveAnswer(g *generator, m *model, _ time.Time) schema.Action {
	challenge, accused := g.entry(m, isChallenge), ""
	if challenge.isChallenge() {
		accused = m.find(challenge.subject()).Agent
	}
	return schema.Action{Type: oneOf(g, schema.Assert, schema.Assert, schema.Reason), Agent: g.usually(accused), Dependencies: []string{challenge.ID}}
}

func moveChallenge(g *generator, m *model, _ time.Time) schema.Action {
	agent := g.agent()
	return schema.Action{Type: schema.Challenge, Agent: agent, ChallengerID: maybe(g, 20, agent), TargetID: g.entry(m, oneOf(g, isRevisable, isRevisable, isTask)).ID}
}

func moveDispute(g *generator, m *model, _ time.Time) schema.Action {
	return stating(g.agent(), schema.Statement{Type: schema.Dispute, TargetID: g.entry(m).ID})
}

func moveResolve(g *generator, m *model, _ time.Time) schema.Action {
	challenge := g.entry(m, isChallenge)
	return stating(g.usually(oneOf(g, challenge.Agent, m.authority)),
		schema.Statement{Type: schema.ChallengeResolve, ChallengeID: challenge.ID, Outcome: oneOf(g, schema.Upheld, schema.Withdrawn)})
}

func moveRevise(g *generator, m *model, _ time.Time) schema.Action {
	original := g.entry(m, isRevisable)
	return schema.Action{Type: schema.Revise, Agent: g.usually(original.Agent), OriginalID: original.ID}
}

func (g *generator) deadline(now time.Time) string {
	return maybe(g, 50, g.spell(g.around(now.Add(oneOf(g, 0, time.Second, 3*time.Second, time.Hour)))))
}

func (g *generator) conditions() any {
	return oneOf[any](g, "none", map[string]any{"tool": oneOf(g, "refund", "mail")})
}

func moveCommit(g *generator, _ *model, now time.Time) schema.Action {
	agent := g.agent()
	return schema.Action{Type: schema.Commit, Agent: agent, Conditions: g.conditions(), Deadline: g.deadline(now), BeneficiaryID: maybe(g, 60, g.agentOtherThan(agent))}
}

func (g *generator) delegation(agent string, now time.Time) schema.Action {
	return schema.Action{Type: schema.Delegate, Agent: agent, Deadline: g.deadline(now), DelegateID: oneOf(g, schema.Offer, g.agentOtherThan(agent), g.agentOtherThan(agent))}
}

func moveDelegate(g *generator, _ *model, now time.Time) schema.Action {
	return g.delegation(g.agent(), now)
}

func moveSubdelegate(g *generator, m *model, now time.Time) schema.Action {
	parent := g.entry(m, isDelegation, isOpen)
	a := g.delegation(g.usually(parent.performer), now)
	if a.ParentID = parent.ID; parent.Deadline != "" && g.chance(80) {
		a.Deadline = g.spell(g.around(instant(parent.Deadline)))
	}
	return a
}

func moveClaim(g *generator, m *model, _ time.Time) schema.Action {
	return stating(g.agent(), schema.Statement{Type: schema.TaskClaim, TaskID: g.entry(m, isOffer).ID})
}

func moveFulfill(g *generator, m *model, _ time.Time) schema.Action {
	task := g.entry(m, isTask, isOpen)
	return schema.Action{Type: schema.Fulfill, Agent: g.usually(task.performer), CommitmentID: task.ID}
}

func moveClose(g *generator, m *model, _ time.Time) schema.Action {
	task, outcome := g.entry(m, isTask, isOpen), oneOf(g, schema.Failed, schema.Declined, schema.Cancelled)
	agent := task.performer
	if outcome == schema.Cancelled {
		agent = oneOf(g, task.orderer(), m.authority)
	}
	return stating(g.usually(agent), schema.Statement{Type: schema.TaskClose, TaskID: task.ID, Outcome: outcome})
}

func moveReview(g *generator, m *model, _ time.Time) schema.Action {
	task := g.entry(m, isTask, isFulfilled)
	return stating(g.usually(task.orderer()), schema.Statement{Type: schema.TaskReview, TaskID: task.ID, Verdict: oneOf(g, schema.Accepted, schema.Rejected)})
}

// moveCarryOn is work by one who has not heard that its task is off.
func moveCarryOn(g *generator, m *model, _ time.Time) schema.Action {
	task := g.entry(m, isTask, isCancelled)
	return schema.Action{Type: schema.Reason, Agent: g.usually(task.performer), Dependencies: []string{task.ID}}
}

func moveErase(g *generator, m *model, now time.Time) schema.Action {
	s := schema.Statement{Type: schema.ContentErase}
	for range oneOf(g, 0, 1, 1, 1, 1, 1, 1, 1, 2) {
		oneOf(g,
			func() { s.TargetID = g.entry(m).ID },
			func() { s.RunID = g.run() },
			func() { s.Agent = g.agent() },
			func() {
				s.Before = g.spell(g.around(oneOf(g, oneOf(g, m.log...).receivedAt, g.entry(m).receivedAt, now)))
			},
		)()
	}
	return stating(g.usually(maybe(g, 80, m.authority)), s)
}

// moveAside is an action that changes no other.
func moveAside(g *generator, _ *model, _ time.Time) schema.Action {
	return oneOf(g,
		schema.Action{Type: schema.Reason, Agent: g.agent()},
		stating(g.agent(), schema.Statement{Type: schema.AgentProfile, Body: map[string]any{"name": "An agent"}}),
		stating(g.agent(), schema.Statement{Type: schema.HandshakeResult, Outcome: oneOf(g, schema.Succeeded, schema.Failed), Tier: "T1"}))
}

func moveCloseRun(g *generator, m *model, _ time.Time) schema.Action {
	run, opener := g.run(), ""
	if members := m.members(run); members != nil && g.chance(70) {
		opener = members[0].Agent
	}
	a := stating(g.usually(opener), schema.Statement{Type: schema.RunClose, Outcome: oneOf(g, schema.Succeeded, schema.Succeeded, schema.Failed)})
	a.RunID = run
	return a
}

// moveGovern never retires the ledger, since nothing could follow.
func moveGovern(g *generator, m *model, _ time.Time) schema.Action {
	return oneOf(g,
		stating(g.usually(m.authority), *m.log[0].statement()),
		stating(oneOf(g, m.authority, g.agent()), schema.Statement{Type: schema.LedgerRules, Rules: oneOf[uint64](g, 1, 2)}),
		stating(g.agentOtherThan(m.authority), schema.Statement{Type: schema.LedgerRetire}))
}

func (g *generator) retirement(m *model, now time.Time) *action {
	s := schema.Statement{Type: schema.LedgerRetire, Successor: maybe(g, 50, "model.example/next")}
	return sign(g.complete(m, now, stating(m.authority, s)), g.keys[m.authority], origin)
}
