package client

import (
	"context"

	"github.com/pocc-ledger/pocc/api"
)

// StoredContent returns what an erasure of a selection would destroy. It takes an admin token.
func (c *Conn) StoredContent(ctx context.Context, selection api.Selection) (api.StoredContent, error) {
	return Decode[api.StoredContent](c.Fetch(ctx, "v1/content?"+selection.Values().Encode()))
}
