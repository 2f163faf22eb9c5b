package httpapi

import (
	"errors"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// under returns the checkpoint under which to answer. It covers all that is in the log by
// now, and if the caller has asked for that, it has the ledger's quorum.
func (s *Server) under(c *call, witnessed bool) (merkle.Checkpoint, error) {
	if err := c.params.Err(); err != nil || !witnessed {
		return s.Witnesses.Newest(), err
	}
	return s.await(c, s.Ledger.Checkpoint().Size)
}

// await returns a checkpoint of at least size entries that has the ledger's quorum.
func (s *Server) await(c *call, size uint64) (under merkle.Checkpoint, _ error) {
	err := c.standAside(func() (err error) {
		under, err = s.Witnesses.Await(c.r.Context(), size)
		return err
	})
	if err != nil {
		return under, err
	}
	return under, c.turnToRead()
}

// witnessAppend moves the answer to an append under a checkpoint that has its quorum.
func (s *Server) witnessAppend(c *call, note *string, proved []*api.Result) error {
	under, err := s.under(c, true)
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		return problem.New(refusal.Code, "the append is in the log, and is safe to repeat, but %s", refusal.Detail)
	}
	if *note = under.Note; err != nil {
		return err
	}
	return s.Ledger.Include(under.Size, proved)
}
