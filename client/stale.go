package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/merkle"
)

// explainOlder returns why an answer is of a smaller tree than one seen before it was asked for. Either
// the ledger has lost entries, or it can still prove them and the answer came from a cache.
func (t *tracker) explainOlder(ctx context.Context, seen, offered merkle.Checkpoint) error {
	shrunk := fmt.Errorf("it had %d entries, and now has %d", seen.Size, offered.Size)
	err := t.checkConsistent(ctx, seen, offered)
	if conflict, ok := errors.AsType[*EvidenceError](err); ok {
		failure := inconsistent(seen, offered, shrunk)
		failure.Fork = conflict.Fork
		return failure
	}
	stale := fmt.Errorf("%w: it is of %d entries, after one of %d", ErrStale, offered.Size, seen.Size)
	if err != nil {
		return fmt.Errorf("%w, and the ledger could not be asked about the rest: %s", stale, err.Error())
	}
	return fmt.Errorf("%w, which the ledger still has; keep any cache on the way from storing its answers", stale)
}
