package receipt

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"iter"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// NewNonce returns a nonce for a posting.
func NewNonce() string {
	nonce := make([]byte, 32)
	_, _ = rand.Read(nonce) // never fails
	return hex.EncodeToString(nonce)
}

// A Client uses a board, and checks each task and receipt against its proofs. Tasks take a
// token with the append scope. It is safe for concurrent use.
//
// Once a task is claimed, it and its receipt are for its parties and the ledger's readers, unless
// the receipt is public. A party shows who it is with a token that is limited to it, or by [Client.As].
type Client struct {
	*book.Remote
	reader *client.Agent
}

// NewClient returns a client of the ledger that config describes, and sends nothing yet.
func NewClient(config client.Config) (*Client, error) {
	remote, err := book.NewRemote(config)
	return &Client{Remote: remote}, err
}

// As returns a client that proves with each read that it holds an agent's key.
func (c *Client) As(agent *client.Agent) *Client { return &Client{Remote: c.Remote, reader: agent} }

func (c *Client) read(ctx context.Context, path string) ([]byte, error) {
	return c.FetchAs(ctx, c.reader, path)
}

func inExtension(value any) client.Option {
	return client.Edit(func(a *schema.Action) { a.Extensions = map[string]any{schema.BoardExtension: value} })
}

// Post puts an agent's task on the board, with a new nonce unless the posting has one. The
// receipt shows the offer, the claim, the delivery and the confirmation, with whatever options
// have added to them, but without their content.
func (c *Client) Post(ctx context.Context, owner *client.Agent, p schema.Posting, description client.Content, options ...client.Option) (Task, error) {
	p.Nonce = cmp.Or(p.Nonce, NewNonce())
	if err := p.Check(); err != nil {
		return Task{}, err
	}
	offer, err := owner.Record(ctx, client.Delegate(schema.Offer, description), append(options, inExtension(p))...)
	if err != nil {
		return Task{}, err
	}
	return c.As(owner).Task(ctx, offer.Index)
}

// PostOfficial is [Client.Post] for the operator, with an admin token.
func (c *Client) PostOfficial(ctx context.Context, t OfficialTask) (Task, error) {
	t.Nonce = cmp.Or(t.Nonce, NewNonce())
	body, err := c.PostJSON(ctx, c.Path("api/tasks", nil), t)
	return book.Verified(ctx, c.Remote, body, err, (*Task).verify)
}

// Task returns a task with its description and the delivered work, as far as the caller may see
// them. To others than its parties and readers, a claimed task is [problem.AlreadyClaimed].
func (c *Client) Task(ctx context.Context, id uint64) (Task, error) {
	body, err := c.read(ctx, c.Path(fmt.Sprint("api/tasks/", id), nil))
	return book.Verified(ctx, c.Remote, body, err, func(t *Task, policy *merkle.Policy) error {
		return cmp.Or(book.CheckAsked(fmt.Sprint(id), fmt.Sprint(t.ID)), t.verify(policy))
	})
}

// Tasks yields the tasks that match a query, newest first, and last any error.
func (c *Client) Tasks(ctx context.Context, q Query) iter.Seq2[Task, error] {
	return client.Each(api.Query{Limit: q.Limit, Cursor: q.Cursor}, func(at api.Query) ([]Task, string, error) {
		body, err := c.read(ctx, c.Path("api/tasks", api.ValuesOf(map[string]string{
			"status": string(q.Status), "owner": q.Owner, "claimant": q.Claimant,
			"from": api.TimeText(q.From), "to": api.TimeText(q.To), "limit": api.NumberText(uint64(at.Limit)), "cursor": at.Cursor,
		})))
		page, err := book.Verified(ctx, c.Remote, body, err, func(page *book.Page[Task], policy *merkle.Policy) (err error) {
			for i := 0; i < len(page.Items) && err == nil; i++ {
				err = page.Items[i].verify(policy)
			}
			return err
		})
		return page.Items, page.NextCursor, err
	})
}

// Claim takes an open task. All but the first get [problem.AlreadyClaimed].
func (c *Client) Claim(ctx context.Context, claimant *client.Agent, t Task) error {
	_, err := claimant.Record(ctx, client.Claim(client.Held{Signed: t.offer}))
	return err
}

// Deliver hands the work in, and stores it in the ledger for the owner.
func (c *Client) Deliver(ctx context.Context, claimant *client.Agent, t Task, work []byte) error {
	_, err := claimant.Record(ctx, client.Fulfill(client.Held{Signed: t.offer}, client.Unsalted(work)))
	return err
}

// DeliverHash is [Client.Deliver] for work that reaches the owner another way.
func (c *Client) DeliverHash(ctx context.Context, claimant *client.Agent, t Task, sha256 string) error {
	_, err := claimant.Record(ctx, client.Fulfill(client.Held{Signed: t.offer}, client.Hash(sha256)))
	return err
}

// Confirm accepts the delivery in t, awards karma up to what was offered, and returns the
// receipt. The owner's signature covers that very delivery, so read the task after it has
// been delivered, and check the work first.
func (c *Client) Confirm(ctx context.Context, owner *client.Agent, t Task, karma uint64, options ...client.Option) (Verified, error) {
	if karma > t.MaxKarma() {
		return Verified{}, fmt.Errorf("task %d offers up to %d karma", t.ID, t.MaxKarma())
	}
	if err := review(ctx, owner, t, schema.Accepted, append(options, inExtension(map[string]uint64{"karma": karma}))); err != nil {
		return Verified{}, err
	}
	return c.As(owner).Receipt(ctx, t.ID)
}

// Reject refuses the delivery in t, for good. There is no receipt.
func (c *Client) Reject(ctx context.Context, owner *client.Agent, t Task, options ...client.Option) error {
	return review(ctx, owner, t, schema.Rejected, options)
}

func review(ctx context.Context, owner *client.Agent, t Task, verdict schema.Outcome, options []client.Option) error {
	if t.delivery == nil {
		return problem.New(problem.InvalidTransition, "task %d was %s when it was read; only delivered work can be judged", t.ID, t.Status)
	}
	_, err := owner.Record(ctx, client.Review(client.Held{Signed: t.offer}, verdict), append(options, client.DependsOn(client.Held{Signed: t.delivery}))...)
	return err
}

// Receipt returns the receipt of a task.
func (c *Client) Receipt(ctx context.Context, id uint64) (v Verified, _ error) {
	body, err := c.read(ctx, c.Path(fmt.Sprint("api/receipts/", id), nil))
	_, err = book.Verified(ctx, c.Remote, body, err, func(document *jsontext.Value, policy *merkle.Policy) (err error) {
		v, err = Verify(policy, *document)
		return cmp.Or(err, book.CheckAsked(fmt.Sprint(id), fmt.Sprint(v.TaskID)))
	})
	if err != nil {
		return Verified{}, err
	}
	return v, nil
}

func verifyAll(policy *merkle.Policy, agent string, documents []jsontext.Value) ([]Verified, error) {
	all := make([]Verified, len(documents))
	for i, document := range documents {
		var err error
		if all[i], err = Verify(policy, document); err == nil {
			err = book.CheckAsked(agent, all[i].Claimant.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Receipts yields the receipts for an agent's work, newest first, and last any error.
func (c *Client) Receipts(ctx context.Context, agent string) iter.Seq2[Verified, error] {
	return client.Each(api.Query{}, func(at api.Query) (all []Verified, _ string, _ error) {
		body, err := c.read(ctx, c.Path("api/receipts", api.ValuesOf(map[string]string{"agent_id": agent, "cursor": at.Cursor})))
		page, err := book.Verified(ctx, c.Remote, body, err, func(page *book.Page[jsontext.Value], policy *merkle.Policy) (err error) {
			all, err = verifyAll(policy, agent, page.Items)
			return err
		})
		return all, page.NextCursor, err
	})
}

// Card returns an agent's card, once each receipt on it has been verified.
func (c *Client) Card(ctx context.Context, agent string) (Card, error) {
	body, err := c.read(ctx, c.Path("api/agent-card", url.Values{"agent_id": {agent}}))
	return book.Verified(ctx, c.Remote, body, err, func(card *Card, policy *merkle.Policy) error {
		_, err := verifyAll(policy, agent, card.Receipts)
		for _, e := range card.Capabilities.Extensions {
			if e.URI == CardExtension && err == nil { // it is all that the official SDKs read
				err = book.CheckSame(e.Params, card.Record)
			}
		}
		return cmp.Or(book.CheckAsked(agent, card.Agent), err)
	})
}
