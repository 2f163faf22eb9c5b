package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A reply is an answer, and what it takes to verify the items in it.
type reply[T any] struct {
	answer T
	client *Client
	// before is the newest checkpoint from when the request was sent.
	before merkle.Checkpoint
}

// ask sends a question, as of the client's view unless it names a moment itself.
func ask[T any](ctx context.Context, c *Client, path string, q api.Query) (reply[T], error) {
	q.AsOf = cmp.Or(q.AsOf, c.view.AsOf)
	q.NoContent = q.NoContent || q.Proofs && c.view.NoContent // only answers with actions have proofs
	q.Witnessed = q.Proofs && c.Policy().HasQuorum()
	before := c.Checkpoint()
	answer, err := Decode[T](c.Fetch(ctx, path+"?"+q.Values().Encode()))
	return reply[T]{answer, c, before}, err
}

// pathOf puts an id in a path.
func pathOf(format, id string) (string, error) {
	if err := schema.CheckMember("action_id", id); err != nil {
		return "", fmt.Errorf("an id %w", err)
	}
	return fmt.Sprintf(format, url.PathEscape(id)), nil
}

// askAbout is ask for a path that has an id in it.
func askAbout[T any](ctx context.Context, c *Client, format, id string, q api.Query) (reply[T], error) {
	path, err := pathOf(format, id)
	if err != nil {
		return reply[T]{}, err
	}
	return ask[T](ctx, c, path, q)
}

// verify returns the records of items that are proved under a checkpoint.
func (r reply[T]) verify(ctx context.Context, note string, items ...api.Item) ([]*Record, error) {
	records, errs := make([]*Record, len(items)), make([]error, len(items))
	parallel.For(len(items), func(i int) { records[i], errs[i] = r.client.recordOf(items[i]) })
	err := r.client.explainUnread(cmp.Or(errs...), note, items)
	if err == nil {
		_, err = r.client.heads.accept(ctx, r.before, note, records)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		if content := items[i].Content; content != nil && content.Omitted {
			var whole *Record
			// The answer may be of a later moment than the client's view.
			if whole, err = r.client.AsOf("").Get(ctx, records[i].Action.ID); err == nil {
				records[i].Action, records[i].Content, records[i].ErasedBy = whole.Action, whole.Content, whole.ErasedBy
				records[i].PurgedAt = whole.PurgedAt
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (c *Client) recordOf(item api.Item) (*Record, error) {
	action, err := schema.Parse(item.Action)
	if err == nil {
		err = checkAuthor(action, c.origin)
	}
	content := cmp.Or(item.Content, &api.Content{})
	if err == nil && content.Status == api.Stored && !content.Omitted {
		action, err = attach(action, content.ContentJSON)
	}
	if err != nil {
		return nil, evidence(fmt.Errorf("entry %d: %w", item.Index, err))
	}
	return &Record{
		Action: action, Index: item.Index, ReceivedAt: item.ReceivedAt.Time, State: item.State,
		Content: content.Status, ErasedBy: content.ErasedBy, PurgedAt: content.PurgedAt, inclusion: item.Inclusion,
	}, nil
}

func attach(action *schema.Signed, spelled schema.ContentJSON) (*schema.Signed, error) {
	content, refusal := spelled.Content()
	if refusal != nil {
		return nil, refusal
	}
	return action.With(content)
}

// verifyFound is verify for the one action that was asked for.
func (r reply[T]) verifyFound(ctx context.Context, id string, found api.Found) (*Record, error) {
	records, err := r.verify(ctx, found.Checkpoint, found.Item)
	if err != nil {
		return nil, err
	}
	if got := records[0].Action.ID; got != id {
		return nil, evidence(fmt.Errorf("asked for %q, the ledger gave %q", id, got))
	}
	return records[0], nil
}

// Get returns the action with the given id, its state, and if the token may read it
// its content.
func (c *Client) Get(ctx context.Context, id string) (*Record, error) {
	r, err := askAbout[api.Found](ctx, c, "v1/actions/%s", id, api.Query{Proofs: true})
	if err != nil {
		return nil, err
	}
	if r.answer.Content != nil {
		r.answer.Content.Omitted = false // one action always has room, so asking again would never end
	}
	return r.verifyFound(ctx, id, r.answer)
}

// Prove is [Client.Get] without state or content. It does not wait for witnesses that
// have seen the action already, so it works while they are down.
func (c *Client) Prove(ctx context.Context, id string) (*Record, error) {
	path, err := pathOf("v1/actions/%s/proof", id)
	if err != nil {
		return nil, err
	}
	before := c.Checkpoint()
	if c.Policy().HasQuorum() {
		before = merkle.Checkpoint{} // the newest with a quorum may be older than the newest seen
	}
	file, err := c.Fetch(ctx, c.witnessed(path, nil))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(file, []byte(merkle.ProofPrefix)) {
		return nil, cmp.Or(CheckArrived(file), fmt.Errorf("%w: it is no proof", ErrUnreadable))
	}
	record, err := VerifyProof(c.Policy(), file)
	if err == nil && record.Action.ID != id {
		err = evidence(fmt.Errorf("asked for %q, the ledger gave %q", id, record.Action.ID))
	}
	if err == nil {
		_, err = c.heads.accept(ctx, before, record.Checkpoint.Note, []*Record{record})
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}
