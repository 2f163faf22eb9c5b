package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Append logs an action that is signed already, and stores the content attached to
// it. Sending it again is always safe, and is one way to send its content later. The
// appends of many goroutines share requests, and each still gets its own answer.
func (c *Client) Append(ctx context.Context, action *schema.Signed) (*Record, error) {
	if action.Agent == c.authority || sizeOf(action) > maxShared {
		return c.appendAlone(ctx, action)
	}
	return c.gather(ctx, action)
}

func (c *Client) appendAlone(ctx context.Context, action *schema.Signed) (*Record, error) {
	path, actions := "v1/actions", []*schema.Signed{action}
	unsigned := action.Agent == c.authority && !slices.ContainsFunc(action.Signature(), func(b byte) bool { return b != 0 })
	if unsigned {
		path = "v1/statements"
	}
	records, err := c.send(ctx, actions, c.witnessed(path, nil), action.Submission(), func(body []byte, err error) (api.Batch, error) {
		answer, err := Decode[api.Stated](body, err)
		if unsigned && err == nil && answer.Checkpoint != "" {
			err = c.adopt(&actions[0], answer.Action)
		}
		return api.Batch{Checkpoint: answer.Checkpoint, Results: []api.Result{answer.Result}}, err
	})
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

// adopt replaces a draft by what the authority made of it, if that differs only in
// being signed.
func (c *Client) adopt(draft **schema.Signed, raw []byte) error {
	signed, err := schema.Parse(raw)
	if err != nil || !bytes.Equal(signed.Message(c.origin), (*draft).Message(c.origin)) || checkAuthor(signed, c.origin) != nil {
		return evidence(errors.New("the authority did not sign the statement that it was sent"))
	}
	signed.Attached, *draft = (*draft).Attached, signed
	return nil
}

// AppendBatch logs all of up to [schema.MaxBatch] actions, or none. With their
// content they may take up to [schema.MaxRequestSize] bytes. They may refer to each
// other in any order; the records are in the order given.
func (c *Client) AppendBatch(ctx context.Context, actions []*schema.Signed) ([]*Record, error) {
	if len(actions) == 0 {
		return nil, nil
	}
	lines := make([][]byte, len(actions)+1)
	for i, action := range actions {
		lines[i] = action.Submission()
	}
	body := bytes.Join(lines, []byte("\n"))
	return c.send(ctx, actions, c.witnessed("v1/actions/batch", map[string]string{"proofs": string(api.EndProofs)}), body, Decode[api.Batch])
}

// send verifies the answer to an append against the bytes that were sent, not
// against anything that the answer says of them.
func (c *Client) send(ctx context.Context, actions []*schema.Signed, path string, body []byte, read func([]byte, error) (api.Batch, error)) ([]*Record, error) {
	before := c.Checkpoint()
	reply, repeated, err := c.retry(ctx, http.MethodPost, path, body)
	if refused(err, repeated) {
		return nil, err
	}
	answer, err := read(reply, err)
	if errors.Is(err, ErrEvidence) {
		return nil, err
	}
	if err == nil {
		err = CheckWholeNote([]byte(answer.Checkpoint))
	}
	if err != nil {
		return nil, &UnconfirmedError{Actions: actions, Err: err}
	}
	if len(answer.Results) != len(actions) {
		return nil, evidence(fmt.Errorf("the ledger answered %d actions with %d results", len(actions), len(answer.Results)))
	}
	records := make([]*Record, len(actions))
	for i, result := range answer.Results {
		records[i] = &Record{Action: actions[i], Index: result.Index, ReceivedAt: result.ReceivedAt.Time, Duplicate: result.Duplicate, Content: result.Content, inclusion: result.Inclusion}
	}
	switch _, err := c.heads.accept(ctx, before, answer.Checkpoint, records); {
	case errors.Is(err, merkle.ErrNoQuorum):
		return nil, evidence(fmt.Errorf("the append is in the log, and is safe to repeat, but %w; a ledger uses a new witness only after a restart", err))
	case errors.Is(err, ErrEvidence):
		return nil, err
	case err != nil:
		return nil, &UnconfirmedError{Actions: actions, Err: err}
	}
	return records, nil
}

// refused reports whether err shows that an append was not logged. After an
// attempt whose fate is unknown, only the rules can show that, since they look
// for a duplicate first; a token that was revoked in between shows nothing.
func refused(err error, repeated bool) bool {
	status := statusOf(err)
	if repeated {
		_, ledgers := errors.AsType[*problem.Error](err)
		return ledgers && (status == http.StatusConflict || status == http.StatusUnprocessableEntity)
	}
	return status != 0 && !Transient(err)
}
