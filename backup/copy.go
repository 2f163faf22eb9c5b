package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/ledger/content"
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
	fuse     durable.Fuse
	files    *ledger.FileWatch
}

// A ContentError says that all has been copied but some content, which is damaged in the source.
type ContentError struct {
	Dir     string
	Entries []uint64
}

func (e *ContentError) Error() string {
	return fmt.Sprintf("in %s the content of %d entries is damaged, beginning with %v; all else is copied", e.Dir, len(e.Entries), e.Entries[:min(len(e.Entries), 10)])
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
	files, err := l.WatchFiles()
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return &Copy{Ledger: l, dir: dir, files: files}, nil
}

// Update takes all that is new in the source: entries, content, purges, the policy and tokens.
// It refuses a source that is an older copy or of another history, and then changes nothing.
// Once the copy's own disk has failed, each error matches [durable.ErrStopped]: a second try
// would take what is half done for done.
func (c *Copy) Update(ctx context.Context, from Source) error {
	if err := c.checkFiles(); err != nil {
		return err
	}
	var err error
	stopped := c.fuse.Do(func() error {
		if err = c.update(ctx, from); c.isOwn(err) {
			return err
		}
		return nil
	})
	// A lost file, or a source that was migrated meanwhile, explains whatever else went wrong.
	return cmp.Or(stopped, c.checkFiles(), CheckNotMoved(from.Dir, c.dir), err)
}

func (c *Copy) checkFiles() error {
	if err := c.files.Check(); err != nil {
		return fmt.Errorf("%s has lost a file, and cannot be restored; copy into a new folder: %w", c.dir, err)
	}
	return nil
}

// isOwn reports whether an error comes from the copy's files, and not from its source.
func (c *Copy) isOwn(err error) bool {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		if name, err := filepath.Rel(c.dir, failed.Path); err == nil && filepath.IsLocal(name) {
			return true
		}
	}
	_, renaming := errors.AsType[*os.LinkError](err)
	return renaming || errors.Is(err, durable.ErrStopped)
}

func (c *Copy) update(ctx context.Context, from Source) error {
	if err := CheckNotMoved(from.Dir, c.dir); err != nil {
		return err
	}
	newest, err := from.checkpoint(ctx, c.dir)
	if errors.Is(err, ErrDown) { // a purge takes a stopped server, which may never run again
		return cmp.Or(c.ImportPurges(from.Dir), err)
	}
	if err != nil {
		return err
	}
	if err := c.checkHistory(ctx, from, newest); err != nil {
		return err
	}
	if from.server != nil && c.IsAheadOf(from.Dir) {
		return &audit.Fault{Err: fmt.Errorf("%s is an older copy, and not the folder that the server uses", from.Dir)}
	}
	if err := c.checkTokens(from); err != nil {
		return err
	}
	if err := c.mirrorAccess(from); err != nil {
		return err
	}
	if _, err := c.TakeKeys(from.Dir); err != nil {
		return err
	}
	return c.catchUp(ctx, from)
}

func (c *Copy) catchUp(ctx context.Context, from Source) error {
	// Content that could not be read may have been erased just now, as the next look will show.
	// That look can meet a newer erasure, so only what two looks in a row have missed is damaged.
	var missed []uint64
	for failed := false; ; {
		if err := c.takeEntries(ctx, from); err != nil || from.Dir == "" {
			return err
		}
		if err := c.ImportPurges(from.Dir); err != nil {
			return err
		}
		place, unreadable, err := c.ImportContent(ctx, from.Dir, c.Hold().Copied)
		slices.Sort(unreadable)
		damaged := slices.DeleteFunc(missed, func(index uint64) bool { _, still := slices.BinarySearch(unreadable, index); return !still })
		switch {
		case err == nil && unreadable == nil:
			return c.noteCopied(place)
		case err != nil && failed:
			return err
		case err == nil && len(damaged) > 0:
			return errors.Join(&ContentError{from.Dir, damaged}, c.noteCopied(c.Hold().Copied))
		}
		missed, failed = unreadable, err != nil
	}
}

// noteCopied records the end of a pass. A ledger that is catching up keeps the size at which it began,
// since its source may lack content too.
func (c *Copy) noteCopied(place content.Place) error {
	return c.PutOnHold(func(h *ledger.Hold) {
		h.Copied = place
		if h.Why == ledger.Backup || h.Why == ledger.Restoring {
			h.Whole = c.Checkpoint().Size
		}
	})
}

func (c *Copy) takeEntries(ctx context.Context, from Source) error {
	newest, err := from.checkpoint(ctx, c.dir)
	if err != nil {
		return err
	}
	// What the source shows to have been signed is remembered, whatever becomes of the copying.
	notes := []string{newest.Note}
	if from.ledger != nil && from.ledger.Hold() != nil && from.ledger.Hold().Checkpoint != "" {
		notes = append(notes, from.ledger.Hold().Checkpoint)
	}
	for _, note := range notes {
		if _, _, err := c.Confront(note); err != nil {
			return err
		}
	}
	if have := c.Size(); newest.Size <= have {
		return c.checkHas(ctx, from, newest)
	}
	vouch := func(head merkle.Head) error { return c.checkLeadsTo(ctx, from, head, newest) }
	for size := c.Size(); size < newest.Size; size = c.Size() {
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
			c.Progress(c.Size(), newest.Size)
		}
	}
	return nil
}

// checkHistory refuses a source whose log does not go with the copy's.
func (c *Copy) checkHistory(ctx context.Context, from Source, newest merkle.Checkpoint) error {
	if newest.Size <= c.Size() {
		return c.checkHas(ctx, from, newest)
	}
	if c.Checkpoint().Size == 0 { // a new copy without the log key has none yet
		return nil
	}
	return c.checkLeadsTo(ctx, from, c.Checkpoint().Head, newest)
}

// checkLeadsTo refuses a source whose newest checkpoint does not extend a head.
func (c *Copy) checkLeadsTo(ctx context.Context, from Source, head merkle.Head, newest merkle.Checkpoint) error {
	proof, err := merkle.ProveConsistency(audit.Tiles(ctx, from.Log, newest), head.Size, newest.Size)
	if err != nil || merkle.CheckConsistency(head, newest.Head, proof) == nil {
		return err
	}
	return &audit.Fault{Err: fmt.Errorf("the source is damaged, or of another history than %s: "+
		"its first %d entries do not lead to its checkpoint", c.dir, head.Size)}
}

// checkHas refuses a source that is no longer than the copy, unless it is a part of it. To
// a backup, even that is a source which has lost entries.
func (c *Copy) checkHas(ctx context.Context, from Source, newest merkle.Checkpoint) error {
	switch has, err := c.Had(newest.Head); {
	case err != nil:
		return err
	case !has:
		return &audit.Fault{Err: fmt.Errorf("%w: the source and %s differ within their first %d entries", audit.ErrForked, c.dir, newest.Size)}
	case newest.Size < c.Checkpoint().Size && c.Hold().Why == ledger.Backup:
		if err := audit.ExplainBehind(ctx, from.Log, newest, c.Checkpoint()); errors.Is(err, audit.ErrUnreachable) {
			return err
		}
		return &audit.Fault{Err: fmt.Errorf("the ledger has %d entries, but its backup has %d; it is an older copy, so stop it before it forks the log", newest.Size, c.Checkpoint().Size)}
	}
	return nil
}
