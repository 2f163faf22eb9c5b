package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pocc-ledger/pocc/api"
)

// Credentials lists the ledger's tokens, and its sign-in links, sessions and invitations.
func (c *Conn) Credentials(ctx context.Context) (api.Tokens, error) {
	return Decode[api.Tokens](c.Fetch(ctx, "v1/tokens"))
}

// RevokeCredential revokes a token, sign-in link, session or invitation. The result names the tokens that came from it.
func (c *Conn) RevokeCredential(ctx context.Context, id string) (api.Revocation, error) {
	return Decode[api.Revocation](c.once(ctx, http.MethodDelete, "v1/tokens/"+url.PathEscape(id), nil))
}
