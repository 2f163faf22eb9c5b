package bundle

import (
	"context"
	"fmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
)

// Fetch has a ledger make a bundle, and verifies it against the client's policy. It waits
// for the ledger's witnesses if the query or that policy asks for them.
func Fetch(ctx context.Context, ledger *client.Client, q api.BundleQuery) ([]byte, *Bundle, error) {
	q.Witnessed = q.Witnessed || ledger.Policy().HasQuorum()
	seen := ledger.Checkpoint().Size
	zip, err := ledger.Fetch(ctx, "v1/bundle?"+q.Values().Encode())
	if err != nil {
		return nil, nil, err
	}
	if err := CheckArrived(zip); err != nil {
		return nil, nil, fmt.Errorf("the bundle: %w", err)
	}
	if !IsZip(zip) {
		return nil, nil, fmt.Errorf("the bundle: %w: it is no zip", client.ErrUnreadable)
	}
	b, err := Verify(zip, ledger.Policy())
	if err != nil {
		return nil, nil, err
	}
	if b.Origin != ledger.Origin() || b.Subject.String() != q.String() {
		return nil, nil, failf(packetFile, "asked about %s, the ledger gave a bundle about %s in %s", q.Subject, b.Subject, b.Origin)
	}
	if asked, err := ledger.Policy().WithoutQuorum().Open(q.Checkpoint); q.Checkpoint != "" && (err != nil || asked.Head != b.Checkpoint.Head) {
		return nil, nil, failf(checkpointFile, "it is not the one that was asked for")
	}
	if err := ledger.Link(ctx, b.Checkpoint); err != nil {
		return nil, nil, err
	}
	if q.Checkpoint == "" && b.TreeSize < seen {
		return nil, nil, fmt.Errorf("%w: the bundle is of %d entries, but the ledger has shown %d; "+
			"a cache has kept it, or the ledger is hiding the rest", client.ErrStale, b.TreeSize, seen)
	}
	return zip, b, nil
}
