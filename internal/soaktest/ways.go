package soaktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A way makes a call, and puts the answer in the model's words.
type way func(context.Context, *client.Client, call) (string, error)

func (w way) ask(ctx context.Context, c *client.Client, what call) (string, error) {
	answer, err := w(ctx, c, what)
	if refusal, ok := errors.AsType[*problem.Error](err); ok && refusal.Code.Status() < 500 {
		return refusedAs(refusal.Code, refusal.Winner), nil
	}
	return answer, err
}

// overHTTP makes one request for each call, and verifies nothing.
func overHTTP(ctx context.Context, c *client.Client, what call) (answer string, err error) {
	var (
		lines [][]byte
		batch api.Batch
		page  api.Page
	)
	for _, m := range what.moves {
		lines = append(lines, m.Submission())
	}
	switch {
	case len(lines) == 1:
		batch.Results = make([]api.Result, 1)
		batch.Results[0], err = client.Decode[api.Result](c.Post(ctx, "v1/actions", "", lines[0]))
	case lines != nil:
		batch, err = client.Decode[api.Batch](c.Post(ctx, "v1/actions/batch", "", bytes.Join(lines, []byte("\n"))))
	case what.id != "":
		page.Items = make([]api.Item, 1)
		page.Items[0], err = client.Decode[api.Item](c.Fetch(ctx, "v1/actions/"+what.id))
	case what.run != "":
		page, err = client.Decode[api.Page](c.Fetch(ctx, "v1/actions?run="+what.run))
	default:
		note, err := c.Fetch(ctx, merkle.CheckpointPath)
		_, head, _ := merkle.Claims(string(note)) // the model refuses a size of 0
		return fmt.Sprint("size ", head.Size), err
	}
	if err != nil {
		return "", err
	}
	for _, result := range batch.Results {
		answer += placedAs(result.Index, result.Duplicate)
	}
	for _, item := range page.Items {
		action, err := schema.Parse(item.Action)
		if err != nil {
			return "", err
		}
		answer += foundAs(action, item.Index, item.State)
	}
	return answer, nil
}

// throughClient leaves it to the client which appends share a request.
func throughClient(ctx context.Context, c *client.Client, what call) (answer string, err error) {
	var actions []*schema.Signed
	for _, m := range what.moves {
		actions = append(actions, m.Signed)
	}
	records := make([]*client.Record, 1)
	switch {
	case len(actions) == 1:
		records[0], err = c.Append(ctx, actions[0])
	case actions != nil:
		records, err = c.AppendBatch(ctx, actions)
	case what.id != "":
		records[0], err = c.Get(ctx, what.id)
	case what.run != "":
		records, _, err = c.Page(ctx, api.Query{Filter: api.Filter{Run: what.run}})
	default:
		newest, err := c.Refresh(ctx)
		return fmt.Sprint("size ", newest.Size), err
	}
	if err != nil {
		return "", err
	}
	for _, r := range records {
		if actions != nil {
			answer += placedAs(r.Index, r.Duplicate)
		} else {
			answer += foundAs(r.Action, r.Index, r.State)
		}
	}
	return answer, nil
}
