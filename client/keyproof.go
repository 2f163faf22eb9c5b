package client

import (
	"context"
	"net/http"
	"time"

	"github.com/pocc-ledger/pocc/api"
)

// FetchAs is [Conn.Fetch] for what only certain agents may read. It proves that the caller holds
// the agent's key, which a token that is not limited to that agent does not show. For a nil agent
// or the authority, whose key the server holds, it proves nothing.
func (c *Conn) FetchAs(ctx context.Context, agent *Agent, path string) ([]byte, error) {
	if agent == nil || agent.key == nil {
		return c.Fetch(ctx, path)
	}
	proving := *c
	proving.http.Transport = keyProver{next: c.http.Transport, agent: agent, token: c.token}
	return proving.Fetch(ctx, path)
}

// A keyProver signs each attempt anew, since a proof lasts only minutes.
type keyProver struct {
	next  http.RoundTripper
	agent *Agent
	token string
}

func (p keyProver) RoundTrip(request *http.Request) (*http.Response, error) {
	proof := api.NewKeyProof(p.agent.Origin(), p.agent.id, p.token, p.agent.key.Sign, time.Now())
	request = request.Clone(request.Context())
	request.Header.Set(api.KeyProofHeader, proof.String())
	return p.next.RoundTrip(request)
}
