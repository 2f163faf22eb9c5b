package httpapi

import (
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (s *Server) appendOne(c *call) error {
	return s.withJSON(c, schema.MaxRequestSize, func(body []byte) error {
		action, err := schema.ParseSubmission(body)
		if err != nil {
			return err
		}
		if refusal := auth.CheckAgent(c.token, action.Agent); refusal != nil {
			return refusal
		}
		appended, err := s.Ledger.Append(action)
		if err != nil {
			return err
		}
		return c.sendJSON(statusOf(appended.Result), jsonType, appended)
	})
}

func (s *Server) appendBatch(c *call) error {
	proofs := c.params.Flag("proofs")
	return s.withJSON(c, schema.MaxRequestSize, func(body []byte) error {
		actions, err := schema.ParseBatch(body)
		if err != nil {
			return err
		}
		var failures []problem.Member
		for position, action := range actions {
			if refusal := auth.CheckAgent(c.token, action.Agent); refusal != nil {
				failures = append(failures, problem.Member{Position: position, Error: *refusal})
			}
		}
		if failures != nil {
			return problem.Batch(failures)
		}
		return answer(c, func() (api.Batch, error) { return s.Ledger.AppendBatch(actions, proofs) })
	})
}

func (s *Server) state(c *call) error {
	return s.withJSON(c, schema.MaxRequestSize, func(body []byte) error {
		stated, err := s.Ledger.State(body)
		if err != nil {
			return err
		}
		return c.sendJSON(statusOf(stated.Result), jsonType, stated)
	})
}

func statusOf(result api.Result) int {
	if result.Duplicate {
		return http.StatusOK
	}
	return http.StatusCreated
}
