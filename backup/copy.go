package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

// importStep is how many entries go into one commit of a copy.
const importStep = 16 * merkle.TileWidth

// A Copy is a folder on hold that is being filled from a source.
type Copy struct {
	*ledger.Ledger
	// Progress, if set, is told how many entries of all it has.
	Progress func(done, all uint64)
	dir      string
}

// Open opens the backup in dir, or begins one of a source that has a folder.
func Open(ctx context.Context, dir string, from Source, options ledger.Options) (*Copy, error) {
	return open(ctx, dir, from, ledger.Backup, options)
}

func open(ctx context.Context, dir string, from Source, why ledger.Why, options ledger.Options) (*Copy, error) {
	if from.Dir == "" {
		return nil, errors.New("that is no backup: it has no keys. An export can only bring a restored ledger up to date, with `poccd resume --from`")
	}
	c, err := from.checkpoint(ctx, from.Dir)
	if err != nil {
		return nil, err
	}
	entries, err := from.entries(ctx, c, 0)
	if err != nil {
		return nil, err
	}
	l, err := ledger.OpenCopy(dir, from.Dir, entries[0], why, options)
	if err != nil {
		return nil, err
	}
	if hold := l.Hold(); hold == nil || hold.Why != why {
		return nil, errors.Join(fmt.Errorf("%s holds a ledger already, and is left as it is; name a new or empty folder", dir), l.Close())
	}
	return &Copy{Ledger: l, dir: dir}, nil
}

// Update takes all that is new in the source: entries, content, the policy and tokens.
func (c *Copy) Update(ctx context.Context, from Source) error {
	if err := c.catchUp(ctx, from); err != nil {
		return err
	}
	return mirrorAccess(c.dir, from.Dir)
}

func (c *Copy) catchUp(ctx context.Context, from Source) error {
	// Content that could not be read may have been erased just now, as a second look will show.
	for again := false; ; again = true {
		if err := c.takeEntries(ctx, from); err != nil || from.Dir == "" {
			return err
		}
		place, unreadable, err := c.ImportContent(ctx, from.Dir, c.Hold().Copied)
		switch {
		case err == nil && unreadable == nil:
			return c.PutOnHold(func(h *ledger.Hold) { h.Copied = place })
		case again && err != nil:
			return err
		case again:
			return fmt.Errorf("the content of %d entries, the first of them %d, is %w in %s; all else is copied. Run `poccd check` there, or erase it",
				len(unreadable), slices.Min(unreadable), ledger.ErrDamaged, from.Dir)
		}
	}
}

func (c *Copy) takeEntries(ctx context.Context, from Source) error {
	newest, err := from.checkpoint(ctx, c.dir)
	if err != nil {
		return err
	}
	if have := c.Checkpoint().Size; newest.Size <= have {
		return c.checkHas(newest)
	}
	vouch := func(head merkle.Head) error {
		proof, err := merkle.ProveConsistency(audit.Tiles(ctx, from.Log, newest), head.Size, newest.Size)
		if err == nil && merkle.CheckConsistency(head, newest.Head, proof) != nil {
			err = &audit.Fault{Err: fmt.Errorf("the source is damaged, or of another history than %s: its first %d entries do not lead to its checkpoint", c.dir, head.Size)}
		}
		return err
	}
	for size := c.Checkpoint().Size; size < newest.Size; size = c.Checkpoint().Size {
		var entries [][]byte
		for next := size; len(entries) < importStep && next < newest.Size; next = size + uint64(len(entries)) {
			tile, err := from.entries(ctx, newest, next/merkle.TileWidth)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			entries = append(entries, tile[next%merkle.TileWidth:]...)
		}
		if err := c.Import(entries, vouch); err != nil {
			return err
		}
		if c.Progress != nil {
			c.Progress(c.Checkpoint().Size, newest.Size)
		}
	}
	return nil
}

// checkHas refuses a source that is no longer than the copy, unless it is a part of it. To
// a backup, even that is a source which has lost entries.
func (c *Copy) checkHas(newest merkle.Checkpoint) error {
	switch has, err := c.Had(newest.Head); {
	case err != nil:
		return err
	case !has:
		return &audit.Fault{Err: fmt.Errorf("%w: the source and %s differ within their first %d entries", audit.ErrForked, c.dir, newest.Size)}
	case newest.Size < c.Checkpoint().Size && c.Hold().Why == ledger.Backup:
		return &audit.Fault{Err: fmt.Errorf("the ledger has %d entries, but its backup has %d; it is an older copy, so stop it before it forks the log", newest.Size, c.Checkpoint().Size)}
	}
	return nil
}

// mirrorAccess makes the policy and the tokens those of the source, so a revoked token goes too.
func mirrorAccess(dir, source string) error {
	names := []string{ledger.PolicyFile, auth.AdminFile}
	for _, folder := range []string{source, dir} {
		tokens, _ := fs.Glob(os.DirFS(folder), auth.TokensDir+"/*.json") // the pattern is sound
		names = append(names, tokens...)
	}
	err := os.MkdirAll(filepath.Join(dir, auth.TokensDir), 0o700)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		path := filepath.Join(dir, name)
		have, _ := os.ReadFile(path)
		switch want, failure := os.ReadFile(filepath.Join(source, name)); {
		case errors.Is(failure, fs.ErrNotExist) && have != nil && name != ledger.PolicyFile:
			err = errors.Join(err, durable.Remove(path))
		case errors.Is(failure, fs.ErrNotExist):
		case failure != nil:
			err = errors.Join(err, failure)
		case !slices.Equal(have, want):
			err = errors.Join(err, durable.Replace(path, 0o600, durable.Bytes(want)))
		}
	}
	return err
}

// Restore makes dir a copy of a backup, and audits it. The copy stays on hold. If it is cut
// short, it can be run again.
func Restore(ctx context.Context, dir string, from Source, options ledger.Options, progress func(done, all uint64)) (_ audit.Report, err error) {
	c, err := open(ctx, dir, from, ledger.Restoring, options)
	if err != nil {
		return audit.Report{}, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	c.Progress = progress
	if err := c.Update(ctx, from); err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Run(ctx, c, c.Policy().WithoutQuorum(), audit.Options{Progress: progress})
	if err != nil {
		return report, err
	}
	return report, c.PutOnHold(func(h *ledger.Hold) {
		*h = ledger.Hold{Why: ledger.Restored}
		if known := from.ledger.Hold(); known != nil {
			h.Checkpoint = known.Checkpoint
		}
	})
}
