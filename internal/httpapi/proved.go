package httpapi

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// This file is what the calls of the operator's services share.

// maxSmallBody is the limit for a request that holds no action or bundle.
const maxSmallBody = 1 << 20

// proved is answer for what comes with proofs. Read the other parameters first.
func proved[T any](s *Server, c *call, read func(under merkle.Checkpoint) (T, error)) error {
	return provedAs(s, c, http.StatusOK, read)
}

func provedAs[T any](s *Server, c *call, status int, read func(under merkle.Checkpoint) (T, error)) error {
	under, err := s.under(c, c.params.Flag("witnessed"))
	if err != nil {
		return err
	}
	result, err := read(under)
	if err != nil {
		return err
	}
	return c.sendJSON(status, result)
}

// readRequest reads a small JSON body, of which example shows the shape.
func readRequest[T any](s *Server, c *call, example string) (request T, err error) {
	err = s.withJSON(c, maxSmallBody, func(body []byte) error {
		if err := json.Unmarshal(body, &request, json.RejectUnknownMembers(true)); err != nil {
			return problem.New(problem.BadRequest, "the body must be like %s: %.300s", example, err.Error())
		}
		return nil
	})
	return request, err
}

func (c *call) admitAgent(agent string) error {
	if refusal := auth.CheckAgent(c.token, agent); refusal != nil {
		return refusal
	}
	return nil
}

// withAdvice adds to the detail of a refusal.
func withAdvice(err error, advice string) error {
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return problem.New(refusal.Code, "%s; %s", refusal.Detail, advice)
	}
	return err
}
