package httpapi

import (
	"io/fs"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (s *Server) info(c *call) error {
	return answer(c, func() (api.Ledger, error) {
		info := s.Ledger.Info()
		info.OnHold = s.Ledger.MayHideEntries(s.Ledger.Checkpoint().Size)
		return info, nil
	})
}

func (s *Server) schemaIndex(c *call) error {
	return answer(c, func() (map[string][]string, error) {
		names, err := fs.Glob(schema.Files, "*.json")
		return map[string][]string{"schemas": names}, err
	})
}

func (s *Server) schemaFile(c *call) error {
	return answerBytes(c, "application/schema+json", func() ([]byte, error) {
		file, err := fs.ReadFile(schema.Files, c.wildcard)
		if err != nil {
			return nil, problem.New(problem.NotFound, "there is no such schema; GET /v1/schemas/ lists them")
		}
		return file, nil
	})
}
