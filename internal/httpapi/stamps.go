package httpapi

import (
	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func (s *Server) issueStamp(c *call) error {
	c.params.Flag("witnessed")
	request, err := readRequest[handshake.StampRequest](s, c, `{"agent_id": "coder", "criteria": "…"}`)
	if err != nil {
		return err
	}
	id, created, err := s.Stamps.Issue(request)
	if err != nil {
		return err
	}
	return provedAs(s, c, statusOf(created), func(under merkle.Checkpoint) (handshake.Stamp, error) { return s.Stamps.Get(under, id) })
}

func (s *Server) getStamp(c *call) error {
	return proved(s, c, func(under merkle.Checkpoint) (handshake.Stamp, error) { return s.Stamps.Get(under, c.wildcard) })
}

func (s *Server) revokeStamp(c *call) error {
	c.params.Flag("witnessed")
	request, err := readRequest[anchor.Revocation](s, c, `{"reason": "…"}`)
	if err == nil {
		err = s.Stamps.Revoke(c.wildcard, request)
	}
	if err != nil {
		return err
	}
	return s.getStamp(c)
}
