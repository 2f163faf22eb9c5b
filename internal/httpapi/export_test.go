package httpapi

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pocc-ledger/pocc/internal/httpapi/fair"
)

// Routes returns the method and pattern of every route.
func (s *Server) Routes() (routes []string) {
	for _, r := range s.routes {
		routes = append(routes, r.method+" "+r.pattern)
	}
	return routes
}

// FillBodyPool takes all the room for request bodies, until release is called.
// It fails if any is in use.
func (s *Server) FillBodyPool() (release func(), ok bool) { return s.load.bodies.fill(0) }

// CrowdBodyPool is FillBodyPool, but leaves room for small bodies.
func (s *Server) CrowdBodyPool() (release func(), ok bool) { return s.load.bodies.fill(64 << 10) }

// FillAnswerPool is FillBodyPool for answers.
func (s *Server) FillAnswerPool() (release func(), ok bool) { return s.load.answers.fill(0) }

func (r *room) fill(spare int64) (release func(), ok bool) {
	ok, taken := r.Used() == 0, map[fair.Caller]int64{}
	for n := int64(1 << 30); n > spare; n /= 2 {
		if c := (fair.Caller{ID: fmt.Sprint(n)}); r.Take(c, n) {
			taken[c] = n
		}
	}
	return func() {
		for c, n := range taken {
			r.Return(c, n)
		}
	}, ok
}

// StallWrites takes as many turns to write as a token may have, until release is called.
func (s *Server) StallWrites(tokenID string) (release func()) {
	c := fair.Caller{ID: tokenID}
	s.load.writes.Enter(context.Background(), c, s.load.writeShare)
	return func() { s.load.writes.Leave(c, s.load.writeShare) }
}

// StallReads takes every turn to read, until release is called.
func (s *Server) StallReads() (release func()) {
	s.load.reads.Enter(context.Background(), fair.Caller{}, 1<<20)
	return func() { s.load.reads.Leave(fair.Caller{}, 1<<20) }
}

// MaxConnections returns the limit that is in force.
func (s *Server) MaxConnections() int { return s.connections.limit }

// CallerOf returns what a request with no token counts as.
func (s *Server) CallerOf(r *http.Request) string { return networkOf(s.addressOf(r)).String() }
