package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/ledger"
)

// Evidence is what a ledger on hold is compared with, besides its witnesses.
type Evidence struct {
	// From, if set, is a later copy from which it first takes what it lacks.
	From *Source
	// Checkpoints were saved by others. They show only that the log reached that far.
	Checkpoints []string
	// None lets it go on without a witness or a checkpoint, though never against one.
	None bool
}

// Resumed says on what a ledger has been released.
type Resumed struct {
	Size uint64 `json:"tree_size"`
	// Witnesses has the size that each has seen, of those that answered.
	Witnesses map[string]uint64 `json:"witnesses"`
	// Saved is the size of the largest checkpoint that it was given.
	Saved uint64 `json:"saved,omitzero"`
}

// ErrNoEvidence means that nothing shows how far the log had got.
var ErrNoEvidence = errors.New("nothing shows how far the log had got: no quorum of witnesses has answered, and no checkpoint was given")

// ErrBehind means that the folder lacks entries which its key has signed for.
var ErrBehind = errors.New("to go on would fork the log")

// Resume ends a folder's hold, if it has all that it is known to have signed.
func Resume(ctx context.Context, dir string, e Evidence, options ledger.Options) (r Resumed, err error) {
	l, err := ledger.OpenExisting(dir, options)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	switch hold := l.Hold(); {
	case hold == nil:
		return r, fmt.Errorf("%s is not on hold; serve it", dir)
	case hold.Why == ledger.Backup || hold.Why == ledger.Restoring:
		return r, fmt.Errorf("%s is a backup, or a restore that has not ended; run `poccd restore` first", dir)
	}
	if e.From != nil {
		if err := (&Copy{Ledger: l, dir: dir}).catchUp(ctx, *e.From); err != nil {
			return r, err
		}
	}
	r = Resumed{Size: l.Checkpoint().Size, Witnesses: map[string]uint64{}}
	for _, note := range e.Checkpoints {
		shown, _, err := l.Confront(note)
		if r.Saved = max(r.Saved, shown.Size); err != nil {
			return r, err
		}
	}
	witnesses, err := audit.Consult(ctx, l, l.Policy())
	var answered []string
	for _, seen := range witnesses {
		if seen.Checkpoint.Size > 0 && err == nil {
			_, _, err = l.Confront(seen.Checkpoint.Note)
			answered, r.Witnesses[seen.Witness] = append(answered, seen.Witness), seen.Checkpoint.Size
		}
	}
	if err == nil {
		err = checkReached(l)
	}
	switch {
	case err != nil:
		return r, err
	case r.Saved == 0 && !e.None && (answered == nil || !l.Policy().MetBy(answered)):
		return r, ErrNoEvidence
	}
	return r, l.Release()
}

// checkReached holds the log against the largest checkpoint that it has ever been found to lack.
func checkReached(l *ledger.Ledger) error {
	note := l.Hold().Checkpoint
	if note == "" {
		return nil
	}
	switch shown, has, err := l.Confront(note); {
	case has || err != nil:
		return err
	case shown.Size > l.Checkpoint().Size:
		return &audit.Fault{Err: fmt.Errorf("the folder has %d entries, but its key has signed for %d; %w", l.Checkpoint().Size, shown.Size, ErrBehind)}
	default:
		return &audit.Fault{Err: fmt.Errorf("%w: the folder differs from a checkpoint of %d entries that its key has signed", audit.ErrForked, shown.Size)}
	}
}
