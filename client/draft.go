package client

import (
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// Content is what an action is about. The log holds only its hash.
type Content struct{ hash string }

// Bytes is content given whole.
func Bytes(content []byte) Content { return Content{schema.HashOf(content)} }

// Text is [Bytes] for a string.
func Text(content string) Content { return Bytes([]byte(content)) }

// Hash is content that is known by its SHA-256, in lower-case hex.
func Hash(hex string) Content { return Content{hex} }

// A Ref names another action: a [*Record], a [Held] action or a bare [ID]. The
// first two are pinned, so that the new action says exactly what its agent saw.
type Ref interface {
	ref() (id string, held *schema.Signed)
}

// An ID refers to an action of which nothing else is known.
type ID string

// Held refers to a signed action that may not be in the log yet, such as another
// member of the same batch.
type Held struct{ *schema.Signed }

func (id ID) ref() (string, *schema.Signed) { return string(id), nil }

func (h Held) ref() (string, *schema.Signed) {
	if h.Signed == nil {
		return "", nil
	}
	return h.ID, h.Signed
}

func (r *Record) ref() (string, *schema.Signed) {
	if r == nil {
		return "", nil
	}
	return r.Action.ID, r.Action
}

// A draft is an action that is being put together.
type draft struct {
	schema.Action
	content   Content
	notBefore time.Time
	logWithin time.Duration
	err       error
}

// refer returns the id of a reference, and pins it if it is held.
func (d *draft) refer(r Ref) string {
	if r == nil {
		r = ID("")
	}
	id, held := r.ref()
	if id == "" {
		// Left alone, the member would drop out, and the action say something else.
		d.err = errors.New("the action refers to a nil record or an empty id")
	}
	if held == nil {
		return id
	}
	if d.Pins == nil {
		d.Pins = map[string]string{}
	}
	d.Pins[id] = held.Pin()
	if t := held.Time(); t.After(d.notBefore) {
		d.notBefore = t
	}
	return id
}

// dispute turns a CHALLENGE into the statement that can target any action.
func (d *draft) dispute() {
	d.Type, d.Statement, d.TargetID = schema.Assert, &schema.Statement{Type: schema.Dispute, TargetID: d.TargetID}, ""
}

// A Draft is what an agent does, for [Agent.Record] or [Agent.Sign].
type Draft func(*draft)

// Assert makes a claim.
func Assert(claim Content) Draft {
	return func(d *draft) { d.Type, d.content = schema.Assert, claim }
}

// Challenge disputes an action of any type. It becomes a CHALLENGE where PoCC
// allows one, and a dispute statement elsewhere.
func Challenge(target Ref, reason Content) Draft {
	return func(d *draft) {
		if d.Type, d.content, d.TargetID = schema.Challenge, reason, d.refer(target); d.err != nil {
			return
		}
		if _, held := target.ref(); held != nil && !dag.Challengeable(held.Type) {
			d.dispute()
		}
	}
}

// Revise supersedes the agent's own claim.
func Revise(original Ref, claim Content) Draft {
	return func(d *draft) { d.Type, d.content, d.OriginalID = schema.Revise, claim, d.refer(original) }
}

// Commit binds the agent to do something. Conditions is any value that encodes
// as JSON, and is permanent; nil stands for none, {}.
func Commit(commitment Content, conditions any) Draft {
	if conditions == nil {
		conditions = struct{}{}
	}
	return func(d *draft) { d.Type, d.content, d.Conditions = schema.Commit, commitment, conditions }
}

// Delegate hands a task to another agent, or with [schema.Offer] to whoever claims
// it.
func Delegate(to string, task Content) Draft {
	return func(d *draft) { d.Type, d.content, d.DelegateID = schema.Delegate, task, to }
}

// Fulfill declares a COMMIT or DELEGATE done.
func Fulfill(task Ref, evidence Content) Draft {
	return func(d *draft) { d.Type, d.content, d.CommitmentID = schema.Fulfill, evidence, d.refer(task) }
}

// Reason records a step of reasoning.
func Reason(reasoning Content) Draft {
	return func(d *draft) { d.Type, d.content = schema.Reason, reasoning }
}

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

// CloseRun ends the run named by [InRun] as succeeded or failed. It should
// [DependsOn] the run's last actions.
func CloseRun(outcome schema.Outcome) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.RunClose, Outcome: outcome}) }
}

// Retire ends the ledger for good. Only its authority may; successor is the
// origin of the ledger that takes over, or "".
func Retire(successor string) Draft {
	return func(d *draft) { d.state(schema.Statement{Type: schema.LedgerRetire, Successor: successor}) }
}
