package client

import (
	"errors"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// Content is what an action is about. The log holds only its hash.
type Content struct {
	data []byte
	// Either hash is set, or the data is sent to be stored, with a salt or without.
	hash         string
	send, salted bool
}

// Bytes is content that the ledger stores, outside the log. It is salted, so its
// hash gives nothing away once it has been erased.
func Bytes(content []byte) Content { return Content{data: content, send: true, salted: true} }

// Text is [Bytes] for a string.
func Text(content string) Content { return Bytes([]byte(content)) }

// Unsalted is [Bytes] under a plain SHA-256, by which anyone who has the same bytes
// can find the action, and anyone can try guesses.
func Unsalted(content []byte) Content { return Content{data: content, send: true} }

// Hash is content that is kept elsewhere, and known by its SHA-256 in lower-case hex.
func Hash(hex string) Content { return Content{hash: hex} }

// attachment returns what is sent with an action, under a salt of its own.
func (c Content) attachment() *schema.Content {
	switch {
	case c.salted:
		return schema.Salted(c.data)
	case c.send:
		return &schema.Content{Data: c.data}
	}
	return nil
}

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
	origin    string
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
