package httpapi

import (
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// boardReader works out who is asking about the board. Receipts and cards take no token, so there
// a token that does not count leaves its holder a stranger.
func (s *Server) boardReader(c *call) (receipt.Reader, error) {
	reader := receipt.Reader{AllReceipts: s.publicReceipts, AllTasks: s.publicRead}
	token := c.shown
	if token == nil {
		return reader, nil
	}
	reader.AllTasks = reader.AllTasks || auth.HasScope(token, api.ScopeRead)
	reader.AllContent = auth.HasScope(token, api.ScopeContent)
	reader.Agents = token.Agents
	header := c.r.Header.Get(api.KeyProofHeader)
	// A token that is limited to agents speaks for those and no others, whatever key comes with it.
	if header == "" || reader.AllContent || len(token.Agents) > 0 || !auth.HasScope(token, api.ScopeAppend) {
		return reader, nil
	}
	agent, err := s.provenAgent(header, c.bearer())
	if err != nil {
		return receipt.Reader{}, err
	}
	reader.Agents = []string{agent}
	return reader, nil
}

// provenAgent returns the agent of a key proof, if its present key made that for the token.
func (s *Server) provenAgent(header, token string) (string, error) {
	proof, err := api.ParseKeyProof(header)
	if err != nil {
		return "", err
	}
	origin := s.Ledger.Checkpoint().Origin
	return proof.Agent, book.Read(s.Ledger, func(h dag.History) error {
		key, refusal := dag.KeyOf(h, proof.Agent)
		if refusal != nil {
			return refusal
		}
		return proof.Check(origin, token, key.Verify, time.Now())
	})
}
