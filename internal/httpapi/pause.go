package httpapi

import (
	"context"

	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/witness"
)

// askWitnesses is the ledger's [ledger.Options.BeforeSigning].
func (s *Server) askWitnesses(ctx context.Context, l *ledger.Ledger) func() {
	files, _ := l.Files()
	return witness.AskAtStart(ctx, l, l.Policy(), files, s.logger)
}
