package httpapi

import (
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (s *Server) appendOne(c *call) error {
	return s.withBody(c, schema.MaxRequestSize, func(body []byte) error {
		action, err := schema.Parse(body)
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
		if appended.Duplicate {
			return c.sendJSON(http.StatusOK, jsonType, appended)
		}
		return c.sendJSON(http.StatusCreated, jsonType, appended)
	})
}

func (s *Server) appendBatch(c *call) error {
	proofs := c.params.Flag("proofs")
	return s.withBody(c, schema.MaxRequestSize, func(body []byte) error {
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

func (s *Server) get(c *call) error {
	proofs := c.params.Flag("proofs")
	return answer(c, func() (api.Found, error) { return s.Ledger.Get(c.wildcard, proofs) })
}

func (s *Server) list(c *call) error {
	query := api.ReadQuery(c.params)
	return answer(c, func() (api.Page, error) { return s.Ledger.List(query) })
}
