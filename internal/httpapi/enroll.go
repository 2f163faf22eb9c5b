package httpapi

import (
	"fmt"
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/trust/enroll"
)

// agentParam reads the agent that a request is about.
func (c *call) agentParam(name string) string {
	agent := c.params.Shaped(name, "agent_id")
	if agent == "" {
		c.params.Refuse(name, "is required")
	}
	return agent
}

func (s *Server) challenge(c *call) error {
	agent := c.agentParam("agent_id")
	return answer(c, func() (enroll.Challenge, error) { return s.Desk.Challenge(agent) })
}

func (s *Server) invite(c *call) error {
	i, err := readRequest[enroll.Invitation](s, c, `{"agent_id": "coder"}`)
	if err != nil {
		return err
	}
	lifetime, err := s.Desk.InvitationLifetime(i)
	if err != nil {
		return err
	}
	now := s.Ledger.Info().Time.Time
	i.ExpiresAt.Time = now.Add(lifetime)
	i.Invitation, i.ID, err = s.tokens.Invite(c.token.ID, i.Agent, now, i.ExpiresAt.Time)
	if err != nil {
		return err
	}
	s.logger.Info("invitation created", "id", i.ID, "by", c.token.ID)
	return c.sendJSON(http.StatusCreated, i)
}

// register is open to all, since an invitation is in its body.
func (s *Server) register(c *call) error {
	request, err := readRequest[enroll.Registration](s, c, `{"agent_id", "public_key", "nonce", "signature", "possession", "invitation"}`)
	if err != nil {
		return err
	}
	var registered enroll.Registered
	sponsor, err := s.sponsored(c, request, func() (err error) {
		registered, err = s.Desk.Register(request)
		return err
	})
	if err != nil {
		return err
	}
	name := registered.Agent
	grant := api.Grant{Name: name, Scopes: []api.Scope{api.ScopeAppend}, Agents: []string{name}}
	token, err := s.newToken(sponsor, grant)
	if err != nil {
		return fmt.Errorf("%s is registered, but has no token: %w", name, err)
	}
	registered.Token = token.Secret
	return c.sendJSON(http.StatusCreated, registered)
}

// sponsored calls register if an admin has sent the request or made its invitation, and returns
// the id of that admin's token.
func (s *Server) sponsored(c *call, request enroll.Registration, register func() error) (string, error) {
	if request.Invitation != "" {
		return s.tokens.Redeem(request.Invitation, request.Agent, s.Ledger.Info().Time.Time, register)
	}
	if err := s.admit(c, api.ScopeAdmin); err != nil {
		return "", withAdvice(err, "or else send an invitation, from `poccd agent invite`")
	}
	return c.token.ID, register()
}

func (s *Server) heartbeat(c *call) error {
	request, err := readRequest[enroll.Answer](s, c, `{"agent_id", "nonce", "signature"}`)
	if err == nil {
		err = c.admitAgent(request.Agent)
	}
	if err != nil {
		return err
	}
	stated, err := s.Desk.Heartbeat(request)
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, stated)
}
