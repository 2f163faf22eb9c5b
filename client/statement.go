package client

import (
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

func (d *draft) state(s schema.Statement) { d.Type, d.Statement = schema.Assert, &s }

// Claim makes the agent the delegate of an open offer.
func Claim(offer Ref) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.TaskClaim, TaskID: d.refer(offer)}) }
}

// CloseTask ends a task that will not be fulfilled: as failed or declined by its
// performer, or as cancelled by its orderer.
func CloseTask(task Ref, outcome schema.Outcome) Draft {
	return func(d *draft) {
		d.state(schema.Statement{Type: schema.TaskClose, TaskID: d.refer(task), Outcome: outcome})
	}
}

// Review accepts or rejects a fulfilled task that the agent ordered.
func Review(task Ref, verdict schema.Outcome) Draft {
	return func(d *draft) {
		d.state(schema.Statement{Type: schema.TaskReview, TaskID: d.refer(task), Verdict: verdict})
	}
}

// Resolve ends a challenge as upheld or withdrawn.
func Resolve(challenge Ref, outcome schema.Outcome) Draft {
	return func(d *draft) {
		d.state(schema.Statement{Type: schema.ChallengeResolve, ChallengeID: d.refer(challenge), Outcome: outcome})
	}
}

// CloseRun ends the run named by [InRun] as succeeded or failed. It should [DependsOn] the run's last actions, which
// [Agent.Cover] finds. Readers believe a success only from the run's first author, so an agent that is to close a
// run records its first action too.
func CloseRun(outcome schema.Outcome) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.RunClose, Outcome: outcome}) }
}

// Retire ends the ledger for good. It takes an [Agent] with the authority's own key, since
// [Client.Authority] has only a token. Successor is the origin of the ledger that takes over, or "".
func Retire(successor string) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.LedgerRetire, Successor: successor}) }
}

// Bind gives a name its first key, or a new one in place of one that was lost. Only
// the [Client.Authority] may. The key's holder makes possession, with
// [schema.Possession].
func Bind(name, did, possession string) Draft {
	return func(d *draft) {
		d.state(schema.Statement{Type: schema.KeyBind, Name: name, Key: did, Possession: possession})
	}
}

// Rotate moves a named agent to a new key. It signs this with the old one, and all
// that follows with the new.
func Rotate(to *identity.Key) Draft {
	return func(d *draft) {
		d.state(schema.Statement{Type: schema.KeyRotate, Key: to.DID(), Possession: schema.Possession(d.origin, d.Agent, to)})
	}
}

// Revoke stops a key from signing, for its holder or the [Client.Authority]. Unless
// stolenSince is zero, reports flag what the key has signed since then.
func Revoke(did string, stolenSince time.Time) Draft {
	return func(d *draft) {
		if d.state(schema.Statement{Type: schema.KeyRevoke, Key: did}); !stolenSince.IsZero() {
			d.Statement.StolenSince = schema.FormatTime(stolenSince)
		}
	}
}

// Erase erases an action's content for good. Only the [Client.Authority] may.
func Erase(action Ref) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.ContentErase, TargetID: d.refer(action)}) }
}

// EraseRun is [Erase] for the actions of a run so far.
func EraseRun(id string) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.ContentErase, RunID: id}) }
}

// EraseAgent is [Erase] for an agent's actions so far.
func EraseAgent(agent string) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.ContentErase, Agent: agent}) }
}

// EraseBefore is [Erase] for the actions received before a time.
func EraseBefore(t time.Time) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.ContentErase, Before: schema.FormatTime(t)}) }
}

// Report accuses an agent: of being [schema.Malicious], of [schema.PaymentFraud] or of a
// [schema.SandboxViolation]. Say why with [Because].
func Report(agent string, category schema.Outcome) Draft {
	return State(schema.Statement{Type: schema.AgentReport, Agent: agent, Category: category})
}

// State makes any statement that refers to no other action.
func State(s schema.Statement) Draft { return func(d *draft) { d.state(s) } }
