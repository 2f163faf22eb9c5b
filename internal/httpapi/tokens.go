package httpapi

import (
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
)

func (s *Server) createToken(c *call) error {
	return s.withJSON(c, auth.MaxGrantSize, func(body []byte) error {
		var grant api.Grant
		// A misspelt "agents" that was ignored would give a token too much.
		if err := json.Unmarshal(body, &grant, json.RejectUnknownMembers(true)); err != nil {
			return problem.New(problem.BadRequest, `the body must be like {"name":"builder","scopes":["append"],"agents":["did:key:…"]}: %v`, err)
		}
		token, err := s.tokens.Create(grant)
		if err != nil {
			return err
		}
		s.logger.Info("token created", "id", token.ID, "scopes", token.Scopes, "rate", token.Rate, "by", c.token.ID)
		return c.sendJSON(http.StatusCreated, token)
	})
}

func (s *Server) listTokens(c *call) error {
	return answer(c, func() (api.Tokens, error) {
		tokens, err := s.tokens.List()
		return api.Tokens{Items: tokens}, err
	})
}

func (s *Server) revokeToken(c *call) error {
	return answer(c, func() (map[string]string, error) {
		if err := s.tokens.Revoke(c.wildcard); err != nil {
			return nil, err
		}
		s.logger.Info("token revoked", "id", c.wildcard, "by", c.token.ID)
		return map[string]string{"revoked": c.wildcard}, nil
	})
}
