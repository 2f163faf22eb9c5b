package httpapi

import (
	"slices"
	"strings"
	"sync"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// bearer returns the secret that a request was sent with, or "".
func (c *call) bearer() string {
	scheme, secret, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// authenticate returns the token that has a secret, as far as it still counts.
func (s *Server) authenticate(secret string) (*api.Token, error) {
	token, err := s.tokens.Authenticate(secret)
	if err != nil {
		return nil, err
	}
	return s.breaches.narrow(s.Ledger, token)
}

// A breachFilter stops a token from counting for an agent whose key has been stolen or recovered
// since the token was made. Whoever took the key may have taken the token too.
type breachFilter struct {
	// remaining holds a *remainingAgents by token id, since a token may list thousands.
	remaining sync.Map
}

// remainingAgents holds until the log has another statement that revokes or binds a key.
type remainingAgents struct {
	lastRevoke, lastBind uint64
	agents               []string
}

// narrow returns the token without those agents, and refuses it if it was for them alone.
func (f *breachFilter) narrow(ledger book.Ledger, token *api.Token) (*api.Token, error) {
	if len(token.Agents) == 0 {
		return token, nil
	}
	narrowed := *token
	err := book.Read(ledger, func(h dag.History) error {
		narrowed.Agents = f.agentsOf(h, token)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(narrowed.Agents) == 0 {
		return nil, problem.New(problem.Unauthorized,
			"this token ended when the key of %s was reported stolen or was recovered; "+
				"the operator makes another with `poccd token create`", token.Agents[0])
	}
	return &narrowed, nil
}

func (f *breachFilter) agentsOf(h dag.History, token *api.Token) []string {
	lastRevoke, _ := h.Last(dag.OfStatement(schema.KeyRevoke), h.Size())
	lastBind, _ := h.Last(dag.OfStatement(schema.KeyBind), h.Size())
	found, _ := f.remaining.Load(token.ID)
	if known, ok := found.(*remainingAgents); ok && known.lastRevoke == lastRevoke && known.lastBind == lastBind {
		return known.agents
	}
	agents := slices.DeleteFunc(slices.Clone(token.Agents), func(agent string) bool {
		return token.CreatedAt.Before(dag.LastBreach(h, agent))
	})
	f.remaining.Store(token.ID, &remainingAgents{lastRevoke, lastBind, agents})
	return agents
}
