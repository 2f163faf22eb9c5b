package httpapi

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func (s *Server) keyStatus(c *call) error {
	return answer(c, func() (api.KeyStatus, error) { return handshake.StatusOfKey(s.Ledger, c.wildcard) })
}
