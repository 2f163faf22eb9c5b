package httpapi

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func (s *Server) bundle(c *call) error {
	q := api.ReadBundleQuery(c.params)
	return answerBytes(c, "application/zip", func() ([]byte, error) {
		if q.Content && !c.mayReadContent() {
			return nil, errNoContentScope
		}
		if err := q.Check(); err != nil {
			return nil, err
		}
		under, err := s.bundleCheckpoint(c, q)
		if err == nil {
			err = c.takeTurn(s.load.bundles, 1)
		}
		if err != nil {
			return nil, err
		}
		maker := s.maker
		maker.Schema = bundle.Schema(q.Schema)
		return maker.Make(c.r.Context(), under, q.Subject, q.Content)
	})
}

func (s *Server) bundleCheckpoint(c *call, q api.BundleQuery) (merkle.Checkpoint, error) {
	if q.Checkpoint == "" {
		return s.under(c, q.Witnessed)
	}
	under, err := s.Ledger.Policy().WithoutQuorum().Open(q.Checkpoint)
	if err != nil {
		return under, problem.BadParameter("checkpoint", "cannot be used: %v", err)
	}
	holds, err := witness.Holds(s.Ledger, under.Head)
	if err == nil && (!holds || under.Size == 0 || under.Origin != s.Ledger.Checkpoint().Origin) {
		err = problem.BadParameter("checkpoint", "is not of this ledger's history")
	}
	return under, err
}
