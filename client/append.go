package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// Append logs an action that is signed already. Sending it again is always safe.
func (c *Client) Append(ctx context.Context, action *schema.Signed) (*Record, error) {
	records, err := c.send(ctx, []*schema.Signed{action}, func() (api.Batch, error) {
		answer, err := decode[api.Appended](c.retry(ctx, http.MethodPost, "v1/actions", action.Bytes()))
		return api.Batch{Checkpoint: answer.Checkpoint, Results: []api.Result{answer.Result}}, err
	})
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

// AppendBatch logs all of up to [schema.MaxBatch] actions, or none. They may refer
// to each other in any order; the records are in the order given.
func (c *Client) AppendBatch(ctx context.Context, actions []*schema.Signed) ([]*Record, error) {
	if len(actions) == 0 {
		return nil, nil
	}
	var body []byte
	for _, action := range actions {
		body = append(append(body, action.Bytes()...), '\n')
	}
	return c.send(ctx, actions, func() (api.Batch, error) {
		return decode[api.Batch](c.retry(ctx, http.MethodPost, "v1/actions/batch?proofs=true", body))
	})
}

// send verifies the answer to an append against the bytes that were sent, not
// against anything that the answer says of them.
func (c *Client) send(ctx context.Context, actions []*schema.Signed, post func() (api.Batch, error)) ([]*Record, error) {
	before := c.Checkpoint()
	answer, err := post()
	if statusOf(err) != 0 && !transient(err) {
		return nil, err
	}
	if err != nil {
		return nil, &UnconfirmedError{Actions: actions, Err: err}
	}
	if len(answer.Results) != len(actions) {
		return nil, evidence(fmt.Errorf("the ledger answered %d actions with %d results", len(actions), len(answer.Results)))
	}
	records := make([]*Record, len(actions))
	for i, result := range answer.Results {
		records[i] = &Record{Action: actions[i], Index: result.Index, ReceivedAt: result.ReceivedAt.Time, Duplicate: result.Duplicate, inclusion: result.Inclusion}
	}
	switch _, err := c.heads.accept(ctx, before, answer.Checkpoint, records); {
	case errors.Is(err, ErrEvidence):
		return nil, err
	case err != nil:
		return nil, &UnconfirmedError{Actions: actions, Err: err}
	}
	return records, nil
}
