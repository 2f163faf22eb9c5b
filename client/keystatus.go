package client

import (
	"context"
	"fmt"
	"net/url"

	"github.com/pocc-ledger/pocc/api"
)

// KeyStatus returns what the agent's ledger says of a did:key. It is the ledger's word, and takes only the
// append scope.
func (a *Agent) KeyStatus(ctx context.Context, did string) (api.KeyStatus, error) {
	status, err := Decode[api.KeyStatus](a.client.Fetch(ctx, "api/v1/keys/"+url.PathEscape(did)))
	if err == nil && status.Key != did {
		return api.KeyStatus{}, fmt.Errorf("asked about the key %s, the ledger answered about %.80q", did, status.Key)
	}
	return status, err
}
