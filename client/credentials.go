package client

import (
	"context"

	"github.com/pocc-ledger/pocc/api"
)

// Credentials lists the ledger's tokens, and its sign-in links, sessions and invitations.
// [Conn.RevokeToken] revokes any of them.
func (c *Conn) Credentials(ctx context.Context) (api.Tokens, error) {
	return Decode[api.Tokens](c.Fetch(ctx, "v1/tokens"))
}
