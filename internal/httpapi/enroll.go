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
	request, err := readRequest[enroll.Invitation](s, c, `{"agent_id": "coder"}`)
	if err == nil {
		request, err = s.Desk.Invite(request)
	}
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusCreated, request)
}

// register is open to all, since an invitation is in its body.
func (s *Server) register(c *call) error {
	request, err := readRequest[enroll.Registration](s, c, `{"agent_id", "public_key", "nonce", "signature", "possession", "invitation"}`)
	if err == nil && request.Invitation == "" {
		if err = s.admit(c, api.ScopeAdmin); err != nil {
			err = withAdvice(err, "or else send an invitation, from `poccd agent invite`")
		}
	}
	if err != nil {
		return err
	}
	registered, err := s.Desk.Register(request, request.Invitation == "")
	if err != nil {
		return err
	}
	token, err := s.tokens.Create(api.Grant{Name: registered.Agent, Scopes: []api.Scope{api.ScopeAppend}, Agents: []string{registered.Agent}})
	if err != nil {
		return fmt.Errorf("%s is registered, but has no token: %w", registered.Agent, err)
	}
	registered.Token = token.Secret
	return c.sendJSON(http.StatusCreated, registered)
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
