package query

import (
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// examine lists the exceptions to which an action in scope leads.
func (p *Report) examine(n dag.Node) {
	p.at = n
	s := p.state(n)
	p.challengesTo(n)
	switch {
	case n.IsChallenge():
		p.challenge(n)
	case n.Statement == schema.ChallengeResolve:
		p.challenge(p.Node(n.Subject))
	case n.IsTask():
		p.task(n, s)
		p.steps(n)
	case n.Statement == schema.TaskClaim:
		if task := p.Node(n.Subject); !p.inScope(task) {
			p.claimed(task, n)
		}
	case actsOnTask(n):
		if task := p.Node(n.Subject); !p.inScope(task) {
			p.task(task, p.state(task))
		}
	case n.Statement == schema.RunClose:
		p.closing(n)
	case n.Statement == schema.AgentReport:
		p.reportedAgent(n, s, n.Party, fmt.Sprintf("%s is reported for %s", n.Party, n.Outcome))
	case dag.IsRevocationForCause(n):
		p.revokedForCause(n)
	case dag.IsRecovery(p, n):
		earlier, _ := p.Last(dag.KeysOf(n.Party), n.Index)
		detail := fmt.Sprintf("the authority gave %s a new key", n.Party)
		p.add(p.row(api.KeyRecovery, n, s.Status, detail, p.Node(earlier).ID))
	}
	p.run(n, s)
	p.underRecoveredKey(n, s)
	p.workAfterCancel(n, s)
	if s.Delayed {
		detail := fmt.Sprintf("received %s after its timestamp", n.ReceivedAt.Sub(n.Timestamp).Round(time.Second))
		p.add(p.row(api.DelayedAction, n, s.Status, detail))
	}
	p.stolenKey(n, s)
	if !n.IsChallenge() { // the rows of a challenge are listed together
		p.changedByStolenKey(n, s)
	}
	p.tainted(n, s)
	p.parts(n)
}

func (p *Report) revokedForCause(n dag.Node) {
	holder := dag.HolderOf(p, p.Node(n.Subject))
	p.reportedAgent(n, p.state(n), holder, fmt.Sprintf("%s has had %s revoked for cause", holder, n.Serial))
}

// reportedAgent lists a report of an agent, or a revocation for cause, until the operator clears that agent.
func (p *Report) reportedAgent(report dag.Node, s dag.State, agent, detail string) {
	cleared, _ := p.Last(dag.WithSubject(schema.AgentClear, "agent_id", agent), p.Size())
	if cleared > report.Index || s.StolenKey != "" {
		return
	}
	row := p.row(api.ReportedAgent, report, s.Status, detail)
	row.Complaint = report.Index
	p.add(row)
}

func (p *Report) stolenKey(n dag.Node, s dag.State) {
	if s.StolenKey == "" {
		return
	}
	since := schema.FormatTime(p.find(s.StolenKey).Deadline)
	detail := "signed by a key that may have been stolen since " + since + ", or by one that it was rotated to"
	p.add(p.row(api.StolenKey, n, s.Status, detail, s.StolenKey))
}

// changedByStolenKey lists an action whose state a stolen key has changed from outside the scope. From inside, the
// stolen key's action has a row of its own.
func (p *Report) changedByStolenKey(n dag.Node, s dag.State) {
	forged := p.find(s.ChangedByStolenKey)
	if forged.ID == "" || p.inScope(forged) {
		return
	}
	detail := fmt.Sprintf("changed by %s's %s, which a stolen key signed", forged.Agent, forged.Kind())
	p.add(p.row(api.StolenKey, n, s.Status, detail, p.state(forged).StolenKey, forged.ID))
}

func (p *Report) tainted(n dag.Node, s dag.State) {
	if !p.wants(api.Tainted) {
		return
	}
	p.doubts.Trace(p, n, &s, dag.NoLimit)
	if !s.Taint.Found() {
		return
	}
	source := p.find(s.TaintedBy)
	detail := fmt.Sprintf("rests on %s's %s, which %s", source.Agent, source.Kind(), s.Taint.Predicate())
	row := p.row(api.Tainted, n, s.Status, detail, source.ID)
	row.Cause = &api.Cause{Why: s.Taint, ActionID: source.ID, Index: source.Index, Agent: source.Agent, RunID: source.Run}
	row.Doubted = p.subject(source)
	p.add(row)
}

// override returns the row for a challenge or a task that the operator has ended in another agent's place.
func (p *Report) override(n, ending dag.Node, s dag.State) Row {
	detail := fmt.Sprintf("%s by the operator, and not by ", s.Status)
	if n.IsChallenge() {
		detail += "its challenger"
	} else {
		detail += "the agent that ordered it"
	}
	if ending.Agent != p.charter.Authority {
		detail = fmt.Sprintf("%s in the name of %s, after the operator gave that name a new key", s.Status, ending.Agent)
	}
	row := p.row(api.OperatorOverride, n, s.Status, detail, ending.ID)
	row.Complaint = ending.Index
	return row
}
