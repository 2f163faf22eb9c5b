package httpapi

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/metrics"
	"github.com/pocc-ledger/pocc/problem"
)

// probes are never shed: an overloaded server must not be restarted, or go unwatched.
var probes = []string{"/healthz", "/readyz", "/metrics"}

var healthy = map[string]string{"status": "ok"}

// health fails only if a restart would help, which for a hold it would not.
func (s *Server) health(c *call) error {
	return answer(c, func() (map[string]string, error) {
		if err := s.Ledger.Health(); s.Ledger.Hold() == nil {
			return healthy, err
		}
		return healthy, nil
	})
}

// ready holds while the clock is in doubt, since it is an agent's append that ends the doubt.
func (s *Server) ready(c *call) error {
	return answer(c, func() (map[string]string, error) {
		if err := s.Ledger.Health(); err != nil {
			return nil, err
		}
		return healthy, s.Ledger.Read(s.Ledger.Checkpoint().Size, func(h dag.History) error {
			if dag.IsLedgerRetired(h) {
				return problem.New(problem.Unavailable, "the ledger is retired, and serves only reads")
			}
			return nil
		})
	})
}

func (s *Server) serveMetrics(c *call) error {
	return answerBytes(c, metrics.ContentType, s.metrics.Text)
}
