package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/ledger"
)

// ErrDamaged matches damage in a backup that would make a restore fail.
var ErrDamaged = errors.New("is damaged, and cannot be restored whole")

// Verified is what [Copy.Verify] has found in a backup that can be restored.
type Verified struct {
	// Mended counts the pieces of content that were damaged, and have been copied again.
	Mended int
	// PurgedAlone counts the entries whose content was purged from the backup, but not from the ledger.
	PurgedAlone int
}

// Verify reads back all that the copy holds, and mends damaged content from the source.
func (c *Copy) Verify(ctx context.Context, from Source) (found Verified, _ error) {
	damaged, err := c.ReadBack(ctx)
	if errors.Is(err, ledger.ErrDamaged) {
		return found, &audit.Fault{Err: fmt.Errorf("%s %w: %w; back up into a new folder, "+
			"or mend it with `poccd check --from` an export", c.dir, ErrDamaged, err)}
	}
	if err != nil {
		return found, err
	}
	if damaged != nil {
		left, err := c.MendContent(ctx, from.Dir, damaged)
		if err != nil {
			return found, err
		}
		if left != nil {
			return found, &audit.Fault{Err: fmt.Errorf("%s %w: it lacks the content of %d entries, beginning with %v, "+
				"and %s has no sound copy of that; mend both with `poccd check --from` another backup, or erase it",
				c.dir, ErrDamaged, len(left), left[:min(len(left), 10)], from.Dir)}
		}
		found.Mended = len(damaged)
	}
	found.PurgedAlone, err = c.CountPurgedAlone(from.Dir)
	return found, err
}
