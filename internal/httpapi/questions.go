package httpapi

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var errNoContentScope = problem.New(problem.Forbidden, "content takes a token with the scope %s", api.ScopeContent)

func (c *call) mayReadContent() bool {
	return c.token != nil && auth.CheckScope(c.token, api.ScopeContent) == nil
}

// query reads the named parameters, and keeps content from a caller without its
// scope. One who asks for it outright is told so.
func (c *call) query(params []string) (api.Query, error) {
	q := api.ReadQuery(c.params, params)
	if err := c.params.Err(); err != nil || q.NoContent || c.mayReadContent() {
		return q, err
	}
	if q.NoContent = true; c.params.Flag("content") {
		return q, errNoContentScope
	}
	return q, nil
}

// readQuery is [call.query], and waits for the witnesses if the query asks for that.
func (s *Server) readQuery(c *call, params []string) (api.Query, error) {
	q, err := c.query(params)
	if err == nil && q.Witnessed {
		q.Under = new(merkle.Checkpoint)
		*q.Under, err = s.under(c, true)
	}
	return q, err
}

// about returns the handler of a question about what the path names.
func about[T any](s *Server, params []string, question func(id string, q api.Query) (T, error)) func(*call) error {
	return func(c *call) error {
		q, err := s.readQuery(c, params)
		if err != nil {
			return err
		}
		return answer(c, func() (T, error) { return question(c.wildcard, q) })
	}
}

// ask is about for a path that names nothing.
func ask[T any](s *Server, params []string, question func(api.Query) (T, error)) func(*call) error {
	return about(s, params, func(_ string, q api.Query) (T, error) { return question(q) })
}

// aboutAgent is about for an agent. A mistyped one would have an empty inbox.
func aboutAgent[T any](s *Server, params []string, question func(agent string, q api.Query) (T, error)) func(*call) error {
	return about(s, params, func(agent string, q api.Query) (none T, _ error) {
		if err := schema.CheckAgent(agent); err != nil {
			return none, problem.New(problem.BadRequest, "%v", err)
		}
		return question(agent, q)
	})
}

func (s *Server) walk(direction dag.Direction) func(*call) error {
	return about(s, api.WalkParams, func(id string, q api.Query) (api.Walk, error) { return s.Ledger.Walk(id, direction, q) })
}
