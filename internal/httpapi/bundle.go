package httpapi

import (
	"context"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness"
)

// maxBundles is how many bundles are made or verified at once. Each is held in memory.
const maxBundles = 2

// inTurn runs work on a bundle once there is room for it.
func (s *Server) inTurn(c *call, work func() error) error {
	ctx, cancel := context.WithTimeout(c.r.Context(), 20*time.Second)
	defer cancel()
	if s.bundling.Acquire(ctx, 1) != nil {
		return problem.New(problem.Unavailable, "the server is working on too many bundles; retry shortly")
	}
	defer s.bundling.Release(1)
	return work()
}

func (s *Server) bundle(c *call) error {
	q := api.ReadBundleQuery(c.params)
	return answerBytes(c, "application/zip", func() (zip []byte, _ error) {
		if q.Content && !c.mayReadContent() {
			return nil, errNoContentScope
		}
		if err := q.Check(); err != nil {
			return nil, err
		}
		under, err := s.bundleCheckpoint(c, q)
		if err != nil {
			return nil, err
		}
		err = s.inTurn(c, func() (err error) {
			zip, err = s.maker.Make(c.r.Context(), under, q.Subject, q.Content)
			return err
		})
		return zip, err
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
