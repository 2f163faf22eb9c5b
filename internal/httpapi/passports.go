package httpapi

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// The passport document has one path, and tells its calls apart by their parameters.

func (s *Server) askPassport(c *call) error {
	id, agent, listed := cmp.Or(c.params.Text("verify"), c.params.Text("check")), c.params.Shaped("score", "agent_id"), api.Choice(c.params, "revoked", []string{"1", "true"})
	holder, cursor, asked := c.params.Shaped("agent_id", "agent_id"), c.params.Text("cursor"), 0
	c.params.Flag("witnessed")
	for _, name := range []string{"verify", "check", "agent_id", "score", "revoked"} {
		asked += min(len(c.params.Text(name)), 1)
	}
	var unswept error // only the list depends on it: a verdict also counts a revocation that is due
	if agent == "" {
		unswept = s.Passports.Sweep()
	}
	switch {
	case asked != 1 || cursor != "" && listed == "":
		return cmp.Or[error](c.params.Err(), problem.New(problem.BadRequest, "give one of verify=ID, check=ID, agent_id=AGENT, revoked=1 and score=AGENT"))
	case agent != "":
		return answer(c, func() (passport.Score, error) { return s.Passports.Score(agent) })
	case listed != "" && unswept != nil:
		return cmp.Or[error](c.params.Err(), unswept)
	case listed != "":
		return answer(c, func() (passport.RevokedList, error) { return s.Passports.Revoked(cursor) })
	case holder != "":
		return proved(s, c, func(under merkle.Checkpoint) (passport.Verdict, error) { return s.Passports.Newest(under, holder) })
	}
	return s.sendPassport(c, http.StatusOK, id)
}

func (s *Server) sendPassport(c *call, status int, id string) error {
	return provedAs(s, c, status, func(under merkle.Checkpoint) (passport.Verdict, error) { return s.Passports.Get(under, id) })
}

func (s *Server) changePassport(c *call) error {
	var id string
	var created bool
	revoking := api.Choice(c.params, "action", []string{"revoke"}) != ""
	c.params.Flag("witnessed")
	err := s.withJSON(c, maxSmallBody, func(body []byte) (err error) {
		if revoking {
			id, err = s.Passports.Revoke(body, auth.CheckScope(c.token, api.ScopeAdmin) == nil)
		} else {
			id, created, err = s.Passports.Issue(body, c.admitAgent)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.sendPassport(c, statusOf(created), id)
}

func (s *Server) passportDescription(c *call) error {
	return answer(c, func() (jsontext.Value, error) { return passport.Description, nil })
}

func (s *Server) jwks(c *call) error {
	return answer(c, func() (any, error) {
		authority, err := identity.ParseDID(s.Ledger.Info().Authority) // the private key may be lost
		return passport.JWKS(authority), err
	})
}
