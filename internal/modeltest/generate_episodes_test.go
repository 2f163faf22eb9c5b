package modeltest

import (
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// A script writes an episode: several steps in a row, which single moves would seldom bring about.
type script struct {
	*generator
	trial *model
	now   time.Time
	batch []*action
}

// episode returns a batch in which each member is right after those before it.
func (g *generator) episode(m *model, now time.Time) []*action {
	s := &script{generator: g, trial: m.clone(), now: now}
	for s.batch == nil {
		oneOf(g, s.retry, s.retry, s.earnReceipt, s.withdrawUnderRecoveredName, s.finishUnderRecoveredName, s.finishRun)()
	}
	return s.batch
}

// step adds a move if the rules allow it. It returns the id of the last entry, which is then that move.
func (s *script) step(move schema.Action) string {
	a := s.complete(s.trial, s.now, move)
	if key := s.keys[s.trial.keyOf(a.Agent)]; key != nil && s.trial.submit(sign(a, key, origin), s.now).code == "" {
		s.batch = append(s.batch, a)
	}
	return s.trial.log[len(s.trial.log)-1].ID
}

// retry fails at a task once or twice, and then fulfils the same or another. Other steps may come between.
func (s *script) retry() {
	agent, conditions, run := s.agent(), s.conditions(), maybe(s.generator, 50, s.run())
	var last []string
	commit := func(conditions any) string {
		if s.chance(30) {
			last = []string{s.step(schema.Action{Type: schema.Reason, Agent: s.agent(), Dependencies: last, RunID: run})}
		}
		return s.step(schema.Action{Type: schema.Commit, Agent: agent, Conditions: conditions, Dependencies: last, RunID: run})
	}
	for range oneOf(s.generator, 1, 2) {
		failure := stating(agent, schema.Statement{Type: schema.TaskClose, TaskID: commit(conditions), Outcome: schema.Failed})
		failure.RunID = run
		last = []string{s.step(failure)}
	}
	task := commit(oneOf(s.generator, conditions, s.conditions()))
	s.step(schema.Action{Type: schema.Fulfill, Agent: agent, CommitmentID: task})
}

func (s *script) earnReceipt() {
	owner := oneOf(s.generator, s.steady...)
	claimant := s.agentOtherThan(owner)
	task := s.step(schema.Action{Type: schema.Delegate, Agent: owner, DelegateID: schema.Offer})
	s.step(stating(claimant, schema.Statement{Type: schema.TaskClaim, TaskID: task}))
	s.step(schema.Action{Type: schema.Fulfill, Agent: claimant, CommitmentID: task})
	if s.chance(70) {
		s.step(stating(owner, schema.Statement{Type: schema.TaskReview, TaskID: task, Verdict: schema.Accepted}))
	}
	s.step(s.receipt(s.trial, task))
}

func (s *script) withdrawUnderRecoveredName() {
	name := oneOf(s.generator, names...)
	challenge := s.step(stating(name, schema.Statement{Type: schema.Dispute, TargetID: s.entry(s.trial).ID}))
	s.step(stating(s.trial.authority, s.grant(schema.KeyBind, name, s.newKey())))
	s.step(stating(name, schema.Statement{Type: schema.ChallengeResolve, ChallengeID: challenge, Outcome: schema.Withdrawn}))
}

func (s *script) finishUnderRecoveredName() {
	name, run := oneOf(s.generator, names...), "taken "+s.id()
	task := s.step(schema.Action{Type: schema.Commit, Agent: name, Conditions: "none", RunID: run})
	s.step(stating(s.trial.authority, s.grant(schema.KeyBind, name, s.newKey())))
	s.step(schema.Action{Type: schema.Fulfill, Agent: name, CommitmentID: task})
	closing := stating(name, schema.Statement{Type: schema.RunClose, Outcome: schema.Succeeded})
	closing.RunID = run
	s.step(closing)
}

// finishRun closes a short run of its own, which a challenge or more work may follow.
func (s *script) finishRun() {
	agent, run := s.agent(), "short "+s.id()
	inRun := func(move schema.Action) string {
		move.RunID = run
		return s.step(move)
	}
	claim := inRun(schema.Action{Type: schema.Assert, Agent: agent})
	inRun(stating(agent, schema.Statement{Type: schema.RunClose, Outcome: schema.Succeeded}))
	inRun(oneOf(s.generator, schema.Action{Type: schema.Challenge, Agent: s.agent(), TargetID: claim}, schema.Action{Type: schema.Reason, Agent: agent}))
}
