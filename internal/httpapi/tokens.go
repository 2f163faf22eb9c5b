package httpapi

import (
	"net/http"
	"time"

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
		token, err := s.newToken(c.token.ID, grant)
		if err != nil {
			return err
		}
		return c.sendJSON(http.StatusCreated, token)
	})
}

func (s *Server) newToken(maker string, grant api.Grant) (api.Token, error) {
	token, err := s.tokens.CreateBy(maker, grant)
	if err == nil {
		s.logger.Info("token created", "id", token.ID, "scopes", token.Scopes, "rate", token.Rate, "by", maker)
	}
	return token, err
}

func (s *Server) listTokens(c *call) error {
	return answer(c, func() (api.Tokens, error) { return s.tokens.ListAll(time.Now()) })
}

func (s *Server) revokeToken(c *call) error {
	return answer(c, func() (api.Revocation, error) {
		revocation, err := s.tokens.Revoke(c.wildcard)
		if err == nil {
			s.logger.Info("token revoked", "id", c.wildcard, "by", c.token.ID)
		}
		return revocation, err
	})
}
