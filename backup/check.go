package backup

import (
	"cmp"
	"context"
	"errors"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Checker scrubs a data folder that is not in use.
type Checker struct {
	Dir     string
	Options ledger.Options
	// Repair mends the log. Damaged entries and content, and lost keys, come from Spare, if that is set.
	Repair bool
	Spare  *Source
	// Checkpoints were saved by others. Without the log key, the largest says how much can be proved.
	Checkpoints []string
	// Unproved, if set, is the file that gets the entries which no checkpoint covers.
	Unproved string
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
	// Provable counts the entries that a checkpoint covers. With the log key, that is all of them.
	Provable     uint64   `json:"provable"`
	LostKeys     []string `json:"lost_keys"`
	KeysRestored []string `json:"keys_restored"`
}

// Run returns an error only if it could not get through the folder.
func (c Checker) Run(ctx context.Context) (found Checked, _ error) {
	for {
		err := c.scrub(ctx, &found)
		switch {
		case errors.Is(err, errKeysRestored):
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

// errKeysRestored has the folder opened again, with its keys.
var errKeysRestored = errors.New("keys were restored")

func (c Checker) scrub(ctx context.Context, found *Checked) (err error) {
	l, err := ledger.OpenExisting(c.Dir, c.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if c.Spare != nil && c.Spare.Dir != "" && found.KeysRestored == nil {
		found.KeysRestored, err = l.TakeKeys(c.Spare.Dir)
		if err != nil || found.KeysRestored != nil {
			return cmp.Or(err, errKeysRestored)
		}
	}
	for _, note := range c.Checkpoints {
		if _, _, err := l.Confront(note); err != nil {
			return err
		}
	}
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
	found.Size, found.Provable, found.LostKeys = l.Size(), l.Checkpoint().Size, l.LostKeys()
	found.Held = l.Hold().MayLackEntries()
	if c.Unproved != "" {
		if err := durable.Replace(c.Unproved, 0o600, l.WriteUnproved); err != nil {
			return err
		}
	}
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
