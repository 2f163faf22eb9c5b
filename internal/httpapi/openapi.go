package httpapi

import "github.com/pocc-ledger/pocc/api/openapi"

func (s *Server) openAPI(c *call) error {
	return answerBytes(c, jsonType, func() ([]byte, error) { return openapi.JSON(), nil })
}
