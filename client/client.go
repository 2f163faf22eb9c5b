// Package client records actions on a ledger and reads them back, and verifies
// every answer.
//
//	policy, err := merkle.ReadPolicy("trust.policy")
//	ledger, err := client.Dial(ctx, client.Config{URL: url, Token: token, Policy: policy})
//	agent := ledger.Agent(key, client.InRun("nightly-7"))
//	claim, err := agent.Record(ctx, client.Assert(client.Text("the build is green")))
//
// Each action that it returns is proved to be in a tree that the log key signed,
// and each such tree to be consistent with the last that the client saw. State,
// and whether a listing is complete, are the ledger's word until it is audited.
//
// A refusal is a [*problem.Error], and matches its code under [errors.Is]. An
// answer that fails a check is an [*EvidenceError]. An append that got no final
// answer is an [*UnconfirmedError]. An answer that could not be checked is no evidence against
// the ledger; see [ErrUnreadable], [ErrStale] and [ErrNewerFormat].
package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
)

// Config says where a ledger is, and what is trusted of it.
type Config struct {
	// URL is the ledger's address, or those of its nodes with commas between. The
	// client keeps to one node, and goes on to the next when that one fails.
	URL   string
	Token string

	// Policy names the log key. It comes from the ledger's operator, as the file
	// trust.policy. If it has a quorum, each answer waits for the witnesses; to do
	// without, give [merkle.Policy.WithoutQuorum].
	Policy *merkle.Policy
	// TrustOnFirstUse stands in for a Policy: the key is whichever the server
	// shows when it is dialled, so an impostor goes unnoticed.
	TrustOnFirstUse bool
	// Since is the Note of a [Client.Checkpoint] from an earlier connection. The
	// log must extend it, so a rollback in between is caught.
	Since string

	// RetryFor is how long a request is repeated while the ledger is out of reach
	// or overloaded: 30 seconds if it is 0, and not at all if it is negative. Each
	// node is tried once in any case.
	RetryFor time.Duration
	// Transport replaces the one from [NewTransport].
	Transport http.RoundTripper
}

// CheckTrust refuses a configuration that says nothing of which key to trust.
func (c Config) CheckTrust() error {
	if c.Policy == nil && !c.TrustOnFirstUse {
		return errors.New("the client needs a Policy to check answers against: read the ledger's trust.policy with merkle.ReadPolicy, or set TrustOnFirstUse")
	}
	return nil
}

// PolicyFor returns the Policy, or if there is none one with the key that a ledger shows.
func (c Config) PolicyFor(info api.Ledger) (*merkle.Policy, error) {
	if c.Policy != nil {
		return c.Policy, nil
	}
	policy, err := merkle.LogPolicy("", info.LogKey)
	if err != nil {
		return nil, fmt.Errorf("%s gave no usable log key: %w", c.URL, err)
	}
	return policy, nil
}

// A Client is a verifying connection to one ledger. It is safe for concurrent
// use.
type Client struct {
	*Conn
	origin, authority string
	wasOnHold         bool
	heads             *tracker
	gatherer          *gatherer
	// view is what every read of this client asks for.
	view api.Query
}

// Dial connects to a ledger, and checks that it is one that config trusts.
func Dial(ctx context.Context, config Config) (*Client, error) {
	if err := config.CheckTrust(); err != nil {
		return nil, err
	}
	conn, err := NewConn(config)
	if err != nil {
		return nil, err
	}
	info, err := conn.Info(ctx)
	if err != nil {
		return nil, err
	}
	policy, err := config.PolicyFor(info)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(policy.Origins(), info.Origin) {
		return nil, evidence(fmt.Errorf("%s is the ledger %q, but the policy trusts only %s", conn.nodes.current.Load().base, info.Origin, strings.Join(policy.Origins(), ", ")))
	}
	c := &Client{
		Conn: conn, origin: info.Origin, authority: info.Authority, wasOnHold: info.OnHold,
		heads: newTracker(conn, policy, info.Origin), gatherer: &gatherer{},
	}
	if config.Since != "" {
		if err := c.heads.resume(config.Since); err != nil {
			return nil, fmt.Errorf("the checkpoint saved earlier: %w", err)
		}
	}
	// A wrong key or a rollback shows now, before anything is sent to be logged.
	note, err := c.Fetch(ctx, merkle.CheckpointPath)
	if err == nil {
		_, err = c.heads.admit(ctx, c.Checkpoint(), string(note), nil)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Origin returns the ledger's name, for which actions are signed.
func (c *Client) Origin() string { return c.origin }

// WasOnHold reports whether the ledger said, when it was dialled, that it may lack later entries.
func (c *Client) WasOnHold() bool { return c.wasOnHold }

// AsOf returns a client whose reads show what the ledger knew at an earlier size or
// time. Content that has been erased since stays erased.
func (c *Client) AsOf(then api.AsOf) *Client {
	earlier := *c
	earlier.view.AsOf = then
	return &earlier
}

// WithoutContent returns a client whose reads leave content out, which is quicker.
func (c *Client) WithoutContent() *Client {
	lean := *c
	lean.view.NoContent = true
	return &lean
}

// Policy returns the policy against which the client checks answers.
func (c *Client) Policy() *merkle.Policy { return c.heads.policy }

// witnessed asks, with any other parameters, for a checkpoint that the policy can accept.
func (c *Client) witnessed(path string, params map[string]string) string {
	values := api.ValuesOf(params)
	if c.Policy().HasQuorum() {
		values.Set("witnessed", "true")
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}

// Checkpoint returns the newest checkpoint that the client has seen the log sign. After
// [Dial] or [Client.Link], it may lack the policy's quorum until an answer is of as large a tree.
func (c *Client) Checkpoint() merkle.Checkpoint { return *c.heads.newest.Load() }

// Refresh fetches and verifies the ledger's newest checkpoint, with the policy's quorum.
func (c *Client) Refresh(ctx context.Context) (merkle.Checkpoint, error) {
	before := c.Checkpoint()
	note, err := c.Fetch(ctx, c.witnessed(merkle.CheckpointPath, nil))
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	return c.heads.accept(ctx, before, string(note), nil)
}

// Link checks that a checkpoint from elsewhere, such as a witness or a bundle, is of the
// history that the client has seen. If it is not, the error matches [ErrInconsistent].
func (c *Client) Link(ctx context.Context, other merkle.Checkpoint) error {
	_, err := c.heads.admit(ctx, merkle.Checkpoint{}, other.Note, nil)
	return err
}
