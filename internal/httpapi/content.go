package httpapi

import (
	"cmp"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// getContent answers with bytes of no type, so that no browser runs them.
func (s *Server) getContent(c *call) error {
	return answerBytes(c, binaryType, func() ([]byte, error) {
		content, err := s.Ledger.Content(c.wildcard)
		if err != nil {
			return nil, err
		}
		if content.Salt != nil {
			c.w.Header().Set(api.SaltHeader, hex.EncodeToString(content.Salt))
		}
		return content.Data, nil
	})
}

func (s *Server) storedContent(c *call) error {
	selection := api.ReadSelection(c.params)
	return answer(c, func() (api.StoredContent, error) { return s.Ledger.StoredContent(c.r.Context(), selection) })
}

// putContent appends the logged action again with its content, which is a
// duplicate that stores it.
func (s *Server) putContent(c *call) error {
	return s.withBody(c, schema.MaxContentSize, func(body []byte) error {
		// A receipt's id can be guessed, so the answer must not depend on whether the log has it.
		if strings.HasPrefix(c.wildcard, receipt.ActionIDPrefix) && !auth.HasScope(c.token, api.ScopeRead) {
			return problem.New(problem.Forbidden, "to store content for a receipt takes the read scope too")
		}
		action, err := s.Ledger.Action(c.wildcard)
		if err != nil {
			return err
		}
		salt, refusal := schema.ParseSalt(c.r.Header.Get(api.SaltHeader))
		if refusal = cmp.Or(auth.CheckAgent(c.token, action.Agent), refusal); refusal != nil {
			return refusal
		}
		if action, err = action.With(&schema.Content{Data: body, Salt: salt}); err != nil {
			return err
		}
		appended, err := s.Ledger.Append(action)
		if err != nil {
			return err
		}
		if appended.Content == api.Erased {
			return problem.New(problem.ContentErased, "an erasure covers %q, so its content cannot be stored", action.ID)
		}
		return c.sendJSON(http.StatusOK, map[string]any{"action_id": action.ID, "content": appended.Content})
	})
}
