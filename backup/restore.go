package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// A Restorer makes Dir a copy of a backup, and audits it. The copy stays on hold. If it is
// cut short, it can be run again.
type Restorer struct {
	Dir     string
	Options ledger.Options
	// SkipDamaged leaves out content that is damaged in the backup, instead of failing.
	SkipDamaged bool
	Progress    func(done, all uint64)
}

// Restored is what a [Restorer] has made.
type Restored struct {
	Checkpoint merkle.Checkpoint
	// Skipped are the entries whose content was damaged. From the entry Whole on, content may be
	// missing, since the backup's last pass was cut short.
	Skipped []uint64
	Whole   uint64
	// LostKeys are the key files that the backup did not have.
	LostKeys []string
}

// Run takes a source from [OpenSource].
func (r Restorer) Run(ctx context.Context, from Source) (done Restored, err error) {
	if from.ledger != nil {
		done.Whole = from.ledger.Checkpoint().Size
		if hold := from.ledger.Hold(); hold.NeedsRestore() {
			done.Whole = hold.Whole
		}
		if done.Whole == 0 {
			return done, fmt.Errorf("%s has never been completed; run `poccd backup` again, or use it only for `poccd resume --from`", from.Dir)
		}
	}
	c, err := open(ctx, r.Dir, from, ledger.Restoring, r.Options)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	c.Progress = r.Progress
	err = c.Update(ctx, from)
	if damaged, ok := errors.AsType[*ContentError](err); ok && r.SkipDamaged {
		done.Skipped, err = damaged.Entries, nil
	}
	if err != nil {
		return done, err
	}
	done.LostKeys = c.LostKeys()
	report, err := audit.Run(ctx, c, c.Policy().WithoutQuorum(), audit.Options{Progress: r.Progress})
	if done.Checkpoint = report.Checkpoint; err != nil {
		return done, err
	}
	return done, c.PutOnHold(func(h *ledger.Hold) { *h = ledger.Hold{Why: ledger.Restored, Checkpoint: h.Checkpoint} })
}
