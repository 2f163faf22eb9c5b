package httpapi

import (
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Each of these waits for witnesses only once it has given back the room for its body,
// so those who wait never keep out those who do not.

func (s *Server) appendOne(c *call) error {
	var appended api.Appended
	return s.appendWith(c, &appended, &appended, func(body []byte) error {
		action, err := schema.ParseSubmission(body)
		if err != nil {
			return err
		}
		if refusal := auth.CheckAgent(c.token, action.Agent); refusal != nil {
			return refusal
		}
		appended, err = s.Ledger.Append(action)
		return err
	})
}

func (s *Server) state(c *call) error {
	var stated api.Stated
	return s.appendWith(c, &stated, &stated.Appended, func(body []byte) (err error) {
		s.Ledger.ConfirmClockBy(body)
		stated, err = s.Ledger.State(body)
		return err
	})
}

// appendWith sends the answer that log has filled in, of which appended is a part.
func (s *Server) appendWith(c *call, answer any, appended *api.Appended, log func(body []byte) error) error {
	witnessed := c.params.Flag("witnessed")
	if err := s.withJSON(c, schema.MaxRequestSize, log); err != nil {
		return err
	}
	if witnessed {
		if err := s.witnessAppend(c, &appended.Checkpoint, []*api.Result{&appended.Result}); err != nil {
			return err
		}
	}
	return c.sendJSON(statusOf(!appended.Duplicate), answer)
}

func (s *Server) appendBatch(c *call) error {
	var batch api.Batch
	proofs, witnessed := api.Choice(c.params, "proofs", []api.Proofs{api.AllProofs, api.EndProofs, api.NoProofs}), c.params.Flag("witnessed")
	err := s.withJSON(c, schema.MaxRequestSize, func(body []byte) error {
		if err := s.spendOnBatch(c, body); err != nil {
			return err
		}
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
		batch, err = s.Ledger.AppendBatch(actions, proofs)
		return err
	})
	if err == nil && witnessed {
		err = s.witnessAppend(c, &batch.Checkpoint, proofs.Pick(batch.Results))
	}
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, batch)
}

func statusOf(created bool) int {
	if created {
		return http.StatusCreated
	}
	return http.StatusOK
}
