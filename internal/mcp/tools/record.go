package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type recorded struct {
	ID         string `json:"id" jsonschema:"The new action's id, by which later calls name it."`
	Type       string `json:"type"`
	Index      uint64 `json:"index" jsonschema:"Its place in the log, of which the proof has been verified."`
	ReceivedAt string `json:"received_at"`
}

// addAct adds a tool that records the one action that draft makes of its arguments.
func addAct[In any](s *server, m *mcp.Server, t tool, draft func(*act, In) client.Draft) {
	add(m, t, func(ctx context.Context, in In) (recorded, error) {
		call := schema.HashOf(fmt.Appendf(nil, "%#v", in))
		record, err := s.settle(ctx, call)
		if record == nil && err == nil {
			a := &act{server: s, ctx: ctx}
			what := draft(a, in)
			if err = a.err; err == nil {
				record, err = s.Agent.Record(ctx, what, a.options...)
			}
		}
		if unconfirmed, ok := errors.AsType[*client.UnconfirmedError](err); ok {
			s.unconfirmed.Add(call, unconfirmed.Actions[0])
		}
		if err != nil {
			return recorded{}, err
		}
		return recorded{record.Action.ID, export.Kind(record.Action), record.Index, schema.FormatTime(record.ReceivedAt)}, nil
	})
}

// settle sends again what the same call left unconfirmed, since signing anew could record
// it twice. It returns neither record nor error if the call has to start afresh.
func (s *server) settle(ctx context.Context, call string) (*client.Record, error) {
	action, left := s.unconfirmed.Get(call)
	if !left {
		return nil, nil
	}
	record, err := s.Ledger.Append(ctx, action)
	refusal, _ := errors.AsType[*problem.Error](err)
	// The rules look for a duplicate first, so their refusal shows that it was never logged.
	if err == nil || refusal != nil && refusal.Code.Status() == http.StatusUnprocessableEntity {
		s.unconfirmed.Remove(call)
		return record, nil
	}
	return nil, err
}

// ref fetches an action so that it can be pinned. A token that may only append has to do
// with the id, and an unknown id is left for the ledger to refuse.
func (a *act) ref(id string) client.Ref {
	if a.err != nil {
		return client.ID(id)
	}
	record, err := a.Ledger.WithoutContent().Get(a.ctx, id)
	if err == nil {
		return record
	}
	if !errors.Is(err, problem.Forbidden) && !errors.Is(err, problem.NotFound) {
		a.err = fmt.Errorf("nothing was recorded, since a reference could not be read: %w", err)
	}
	return client.ID(id)
}
