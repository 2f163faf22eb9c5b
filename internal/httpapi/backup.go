package httpapi

import (
	"slices"

	"github.com/pocc-ledger/pocc/api"
)

// backupPatterns are all the routes that a backup needs beyond the public ones.
var backupPatterns = []string{"/tile/entries/**", "/v1/backups"}

// isBackup reports whether a call has the token for backups, and needs no more than that allows.
func (s *Server) isBackup(c *call) bool {
	return slices.Contains(backupPatterns, c.route.pattern) && s.backupToken.Matches(c.bearer())
}

func (s *Server) backupFinished(c *call) error {
	return answer(c, func() (api.Clock, error) {
		return api.Clock{Time: s.Ledger.Info().Time}, s.metrics.BackedUp()
	})
}
