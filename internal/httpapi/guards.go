package httpapi

import (
	"net/http"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
)

// This file is what others can tell a ledger about itself.

const maxNote = 64 << 10

// confront is open to all, since only the log's own signature has any effect.
func (s *Server) confront(c *call) error {
	var shown api.Shown
	err := s.withBody(c, maxNote, func(note []byte) (err error) {
		_, shown.Known, err = s.Ledger.Confront(string(note))
		return err
	})
	if err != nil {
		return err
	}
	return c.sendJSON(http.StatusOK, shown)
}

func (s *Server) confirmClock(c *call) error {
	theirs, err := readRequest[api.Clock](s, c, `{"time": "2027-01-02T07:04:18Z"}`)
	if err != nil {
		return err
	}
	ours := s.Ledger.Info().Time
	if !s.Ledger.ConfirmClock(theirs.Time.Time) {
		return problem.At("/time", problem.TimestampSkew, "the ledger's time is %s, and yours %s; set the clock that is wrong", ours, theirs.Time)
	}
	return c.sendJSON(http.StatusOK, api.Clock{Time: ours})
}
