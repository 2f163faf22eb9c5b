package backup

import (
	"context"
	"errors"

	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Checker scrubs a data folder that is not in use.
type Checker struct {
	Dir     string
	Options ledger.Options
	// Repair mends the log. Damaged entries and content come from Spare, if that is set.
	Repair   bool
	Spare    *Source
	Progress func(done, all uint64)
}

// Checked is what a [Checker] has found and done.
type Checked struct {
	Size uint64 `json:"tree_size"`
	// Damage is what is left. The index is rebuilt in any case.
	Damage          ledger.Damage `json:"damage"`
	IndexRebuilt    bool          `json:"index_rebuilt"`
	LogRepaired     bool          `json:"log_repaired"`
	ContentRepaired int           `json:"content_repaired"`
	Held            bool          `json:"on_hold"`
}

// Run returns an error only if it could not get through the folder.
func (c Checker) Run(ctx context.Context) (found Checked, _ error) {
	for {
		err := c.scrub(ctx, &found)
		switch {
		case c.Repair && !found.LogRepaired && (errors.Is(err, ledger.ErrDamaged) || errors.Is(err, ledger.ErrLost) || err == nil && found.Damage.Entries != nil):
			if err := c.repairLog(ctx); err != nil {
				return found, err
			}
			found.LogRepaired = true
		case err == nil && found.Damage.Index && !found.IndexRebuilt && found.Damage.Entries == nil:
			found.IndexRebuilt = true
		default:
			return found, err
		}
	}
}

func (c Checker) scrub(ctx context.Context, found *Checked) (err error) {
	l, err := ledger.OpenExisting(c.Dir, c.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	var spare *ledger.Ledger
	if c.Spare != nil {
		newest, err := c.Spare.checkpoint(ctx, c.Dir)
		if spare = c.Spare.ledger; err == nil && newest.Size > l.Checkpoint().Size {
			_, _, err = l.Confront(newest.Note)
		}
		if err != nil {
			return err
		}
	}
	found.Size, found.Held = l.Checkpoint().Size, l.Hold() != nil
	if found.Damage, err = l.Scrub(ctx, c.Progress); err != nil || !c.Repair {
		return err
	}
	var left []uint64
	for _, index := range found.Damage.Content {
		if l.RepairContent(index, spare) == nil {
			found.ContentRepaired++
		} else {
			left = append(left, index)
		}
	}
	found.Damage.Content = left
	return nil
}

func (c Checker) repairLog(ctx context.Context) error {
	if c.Spare == nil {
		return ledger.RepairLog(c.Dir, nil, merkle.Head{})
	}
	newest, err := c.Spare.checkpoint(ctx, c.Dir)
	if err != nil {
		return err
	}
	return ledger.RepairLog(c.Dir, func(tile uint64) ([][]byte, error) { return c.Spare.entries(ctx, newest, tile) }, newest.Head)
}
