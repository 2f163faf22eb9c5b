package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// An Agent signs and records actions with one key. It is safe for concurrent
// use, and its actions depend on each other only where they say so.
type Agent struct {
	client   *Client
	id       string
	key      *identity.Key // nil for the authority, whose key the server holds
	defaults []Option
}

// Agent returns the agent that holds key. Each of its actions gets the given
// options, before those of its own.
func (c *Client) Agent(key *identity.Key, defaults ...Option) *Agent {
	return c.Named(key.DID(), key, defaults...)
}

// Named is [Client.Agent] for an agent whose name has been bound to key.
func (c *Client) Named(name string, key *identity.Key, defaults ...Option) *Agent {
	return &Agent{client: c, id: name, key: key, defaults: defaults}
}

// Authority returns the agent that speaks for the operator. It makes only
// statements, which the server signs for a client that has an admin token.
func (c *Client) Authority() *Agent { return &Agent{client: c, id: c.authority} }

// ID returns the agent's agent_id.
func (a *Agent) ID() string { return a.id }

// Origin returns the name of the agent's ledger.
func (a *Agent) Origin() string { return a.client.origin }

// NewID returns a fresh action id, a UUIDv7.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// Sign completes and signs an action without sending it, for a batch or for later.
func (a *Agent) Sign(what Draft, options ...Option) (*schema.Signed, error) {
	return a.sign(a.prepare(what, options))
}

// Record completes, signs and appends an action, and verifies the proof.
func (a *Agent) Record(ctx context.Context, what Draft, options ...Option) (*Record, error) {
	d := a.prepare(what, options)
	// A reference known only by id can teach two things, each once: that it is
	// dated later, and that it takes a dispute. A refused action left nothing
	// behind, so signing another is safe.
	for redated := false; ; {
		signed, err := a.sign(d)
		if err != nil {
			return nil, err
		}
		record, err := a.client.Append(ctx, signed)
		refusal, refused := errors.AsType[*problem.Error](err)
		switch {
		case refused && refusal.Code == problem.TimestampOrder && !redated:
			d.notBefore, redated = schema.Instant(refusal.NotBefore), true
		case refused && refusal.Code == problem.InvalidTransition && d.Type == schema.Challenge:
			d.dispute()
		default:
			return record, err
		}
	}
}

func (a *Agent) prepare(what Draft, options []Option) *draft {
	d := &draft{Action: schema.Action{ID: NewID(), Agent: a.id}, origin: a.client.origin}
	what(d)
	for _, option := range slices.Concat(a.defaults, options) {
		option(d)
	}
	return d
}

func (a *Agent) sign(d *draft) (*schema.Signed, error) {
	if d.err != nil {
		return nil, d.err
	}
	action, content := d.Action, d.content.attachment()
	if *action.Content() = d.content.hash; content != nil {
		*action.Content(), action.Salted = content.Hash(), content.Salt != nil
	}
	// Agents' clocks differ by more than a tool call takes, and the rules refuse
	// an action that is dated before its references.
	now := time.Now().Truncate(time.Millisecond)
	if now.Before(d.notBefore) {
		now = d.notBefore
	}
	action.Timestamp = schema.FormatTime(now)
	if d.logWithin != 0 {
		action.LogBy = schema.FormatTime(now.Add(d.logWithin))
	}
	signed, err := a.signOrLeave(action)
	if err != nil || content == nil {
		return signed, err
	}
	return signed.With(content)
}

func (a *Agent) signOrLeave(action schema.Action) (*schema.Signed, error) {
	if a.key == nil {
		return schema.Unsigned(action)
	}
	return schema.Sign(action, a.key, a.client.origin)
}
