package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// ExplainBehind returns why a source offers a smaller checkpoint than one that the log is known to have
// signed. The error is a [*Fault] if the source lacks those entries, and is a folder or the ledger itself.
// Otherwise it matches [ErrUnreachable]: a cache or a mirror can lag, though the log is whole.
func ExplainBehind(ctx context.Context, source Source, offered, known merkle.Checkpoint) error {
	return sighting{known, "an earlier checkpoint"}.explainBehind(ctx, source, offered)
}

func (s sighting) explainBehind(ctx context.Context, source Source, offered merkle.Checkpoint) error {
	var unread error
	tiles := merkle.Tiles{Size: s.Size, Fetch: func(tile merkle.Tile) (hashes [][]byte, _ error) {
		hashes, unread = FetchTile(ctx, source, tile)
		return hashes, unread
	}}
	fork, err := merkle.Compare(tiles, offered, s.Checkpoint)
	_, fromLedger := errors.AsType[*problem.Error](unread)
	stale := fmt.Errorf("%w: %w: the checkpoint is of %d entries, but %s is of %d",
		ErrUnreachable, client.ErrStale, offered.Size, s.source, s.Size)
	switch {
	case fork != nil:
		return s.forked(fork)
	case err == nil:
		return fmt.Errorf("%w, and the tiles for those are there; a cache may be holding an old checkpoint", stale)
	case unread == nil: // the tiles are of another tree
		return s.cutShort(offered.Size)
	case isFault(unread), fromLedger && isMissing(unread):
		return s.cutShort(offered.Size)
	case isMissing(unread):
		return fmt.Errorf("%w; this copy lags, so try again later, or audit the ledger itself", stale)
	}
	return fmt.Errorf("%w, and its tiles could not be read: %w", stale, unread)
}
