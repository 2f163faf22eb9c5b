// Package audit replays a whole log, and trusts nothing but a policy.
//
// It reads only the checkpoint and the tiles, once and in order. It recomputes
// every hash, checks every signature with [crypto/ed25519], and passes every
// entry through the rules that the server ran. A [Monitor] goes on doing so as the
// log grows. A [Mirror] keeps a copy of the log for others to audit.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// Options adjust [Run].
type Options struct {
	// Since is a checkpoint of this log that was seen earlier, which the log must
	// extend. Without it or a witness, a log that was cut short or rewritten by
	// its own operator passes.
	Since string
	// AskWitnesses holds the log against what the policy's witnesses have last seen. A
	// cosignature alone does not show that a checkpoint is the newest.
	AskWitnesses bool
	// MayLag passes a source that is behind a witness, as a mirror is.
	MayLag bool
	// Await, if set, is called while a source that may not lag is behind a witness. It
	// pauses, and reports whether to look again.
	Await func() bool
	// Bundles are verified bundles of this log. It must extend the checkpoint of each,
	// and hold nothing that one has left out.
	Bundles []*bundle.Bundle
	// Then, if set, is given the history once all of it has passed, filed for queries. That
	// takes about twice the memory.
	Then func(dag.History)
	// Progress, if set, is told how many entries of all have been checked.
	Progress func(done, all uint64)
}

// A Report says what an audit has shown.
type Report struct {
	Checkpoint merkle.Checkpoint
	Charter    dag.Charter
	// Since is the size of the earlier checkpoint that the log extends, or 0.
	Since uint64
	// Actions counts the entries by type.
	Actions map[schema.Type]uint64
	// LastReceived is when the log received the last entry that was checked.
	LastReceived time.Time
	// Unwitnessed counts the later entries that the log has signed for, but not shown with the policy's
	// quorum. They were not checked. It takes [Options.AskWitnesses].
	Unwitnessed uint64
	// Bundles has what the log holds beyond each of [Options.Bundles], in their order.
	Bundles []Beyond
	// Retired says that the last entry retires the ledger.
	Retired bool
	// Witnesses are those that were asked.
	Witnesses []Seen
}

// ErrNewerRules means that all hashes hold, but that from some entry on the log
// follows rules which this release does not know.
var ErrNewerRules = errors.New("the log uses newer rules than this release knows")

// ErrBehind matches an error that [Options.MayLag] would have passed.
var ErrBehind = errors.New("only a mirror may be behind a witness")

// Run audits the log in source. If the log is at fault, the error is a [*Fault].
func Run(ctx context.Context, source Source, policy *merkle.Policy, options Options) (_ Report, err error) {
	var witnesses []Seen
	var own merkle.Checkpoint
	if options.AskWitnesses { // they go first, so the log has no excuse for being behind one
		if witnesses, own, err = consult(ctx, source, policy); err != nil {
			return Report{}, err
		}
	}
	checkpoint, err := FetchCheckpoint(ctx, source, policy)
	isAhead := func(w Seen) bool { return w.Checkpoint.Size > checkpoint.Size }
	for err == nil && !options.MayLag && slices.ContainsFunc(witnesses, isAhead) && options.Await != nil && options.Await() {
		checkpoint, err = FetchCheckpoint(ctx, source, policy)
	}
	if err != nil {
		return Report{}, err
	}
	a := newAuditor(source)
	a.bundles, a.progress, a.rules.forQueries = options.Bundles, options.Progress, len(options.Bundles) > 0 || options.Then != nil
	var since merkle.Checkpoint
	if options.Since != "" {
		if since, err = policy.WithoutQuorum().Open(options.Since); err != nil {
			return Report{}, faultf("the saved checkpoint: %w", err)
		}
		a.sightings = append(a.sightings, sighting{since, "the saved checkpoint"})
	}
	for _, b := range options.Bundles {
		a.sightings = append(a.sightings, sighting{b.Checkpoint, "the bundle's checkpoint"})
	}
	for i, w := range witnesses {
		switch ahead := isAhead(w); {
		case ahead && options.MayLag:
			witnesses[i].Err = fmt.Errorf("it has seen %d entries, which is more than this copy has", w.Checkpoint.Size)
		case ahead:
			return Report{}, fmt.Errorf("%w; %w", w.sighting().explainBehind(ctx, source, checkpoint), ErrBehind)
		case w.Checkpoint.Size > 0:
			a.sightings = append(a.sightings, w.sighting())
		}
	}
	for _, s := range a.sightings {
		switch {
		case s.Origin != checkpoint.Origin:
			return Report{}, faultf("%s is of the log %q, not of %q", s.source, s.Origin, checkpoint.Origin)
		case s.Size == 0:
			return Report{}, faultf("%s is of an empty log, which no ledger signs", s.source)
		case s.Size > checkpoint.Size:
			return Report{}, s.explainBehind(ctx, source, checkpoint)
		}
	}
	report, err := a.advance(ctx, checkpoint)
	report.Since, report.Witnesses = since.Size, witnesses
	report.Unwitnessed = max(own.Size, checkpoint.Size) - checkpoint.Size
	if err != nil {
		return report, err
	}
	for _, b := range options.Bundles {
		report.Bundles = append(report.Bundles, beyond(a.rules.history, b))
	}
	if options.Then != nil {
		options.Then(a.rules.history)
	}
	return report, nil
}

// FetchCheckpoint returns the log's checkpoint, for which a ledger may have to wait if
// the policy has a quorum.
func FetchCheckpoint(ctx context.Context, source Source, policy *merkle.Policy) (checkpoint merkle.Checkpoint, _ error) {
	path := merkle.CheckpointPath
	if policy.HasQuorum() {
		path += "?witnessed=true"
	}
	file, err := source.Fetch(ctx, path)
	if err != nil {
		return checkpoint, fmt.Errorf("reading the log's checkpoint: %w", err)
	}
	note, err := merkle.SavedCheckpoint(file)
	if err == nil {
		checkpoint, err = policy.Open(note)
	}
	switch transitDamage := client.CheckWholeNote(file); {
	case err != nil && transitDamage != nil && !isFolder(source):
		return checkpoint, fmt.Errorf("%w: %w", ErrUnreachable, transitDamage)
	case err != nil:
		return checkpoint, &Fault{Err: err}
	case checkpoint.Size == 0:
		return checkpoint, faultf("the log is empty, but a ledger always holds its genesis")
	}
	return checkpoint, nil
}

// An auditor has checked a log up to some entry.
type auditor struct {
	source    Source
	tree      *treeCheck
	rules     *replay
	sightings []sighting
	bundles   []*bundle.Bundle
	progress  func(done, all uint64)
	// passed, if set, is told of each entry that has passed, and of the hashes that it completed.
	passed func(*dag.Record, []merkle.Hash)
}

func newAuditor(source Source) *auditor {
	return &auditor{source: source, tree: &treeCheck{Tree: merkle.NewTree(), source: source}, rules: newReplay()}
}

// advance checks the entries from where the auditor stands up to a checkpoint. After an
// error that is no [*Fault], it can be called again.
func (a *auditor) advance(ctx context.Context, checkpoint merkle.Checkpoint) (Report, error) {
	a.rules.report.Checkpoint, a.tree.size, a.tree.tiles = checkpoint, checkpoint.Size, map[merkle.Tile][][]byte{}
	err := a.replay(ctx, checkpoint)
	if fault, ok := errors.AsType[*Fault](err); ok && fault.Entry != nil {
		fault.Evidence = proveEntry(ctx, a.source, checkpoint, *fault.Entry)
	}
	if err != nil {
		return Report{}, err
	}
	if head := a.tree.Head(); head != checkpoint.Head {
		return Report{}, faultf("the entries have the root %s, but the checkpoint has %s: one from entry %d on was altered, or an earlier one with every tile above it",
			head.Root, checkpoint.Root, (head.Size-1)/merkle.TileWidth*merkle.TileWidth)
	}
	return a.rules.finish()
}

func (a *auditor) replay(ctx context.Context, checkpoint merkle.Checkpoint) error {
	if err := a.tree.check(ctx); err != nil { // the last replay may have broken off there
		return err
	}
	for b := range batches(ctx, a.source, checkpoint, &a.rules.names, a.tree.Size()) {
		for i, entry := range b.entries {
			if err := a.checkEntry(ctx, entry, b.hashes[i]); err != nil {
				return err
			}
			if err := a.checkClaims(ctx, checkpoint); err != nil {
				return err
			}
		}
		if b.err != nil {
			return b.err
		}
		if a.progress != nil {
			a.progress(a.tree.Size(), checkpoint.Size)
		}
	}
	return ctx.Err()
}

// checkEntry checks the next entry against its hash in the tile, the rules, and
// the tiles above.
func (a *auditor) checkEntry(ctx context.Context, e *entry, tiled merkle.Hash) error {
	index := a.tree.Size()
	record, err := a.rules.judge(e)
	if e.leaf != tiled {
		tile := merkle.TileAt(a.tree.size, 0, index/merkle.TileWidth).Path()
		if err != nil {
			err = fmt.Errorf("it was altered, and no longer matches its hash in %s: %w", tile, err)
		} else {
			err = fmt.Errorf("it does not match its hash in %s: one of the two was altered", tile)
		}
	}
	if err != nil {
		return &Fault{Entry: &index, ActionID: e.id(), Err: err}
	}
	a.tree.completed = a.tree.Append(e.leaf)
	if a.passed != nil && record != nil {
		a.passed(record, a.tree.completed)
	}
	return a.tree.check(ctx)
}

// checkClaims checks what others have said of the log at just the size that it has reached.
func (a *auditor) checkClaims(ctx context.Context, checkpoint merkle.Checkpoint) error {
	for _, s := range a.sightings {
		if s.Size != a.tree.Size() || s.Head == a.tree.Head() {
			continue
		}
		if fork, _ := merkle.Compare(Tiles(ctx, a.source, checkpoint), s.Checkpoint, checkpoint); fork != nil {
			return s.forked(fork)
		}
		return faultf("the log was rewritten: its first %d entries have the root %s, but %s has %s", s.Size, a.tree.Head().Root, s.source, s.Root)
	}
	for _, b := range a.bundles {
		if b.TreeSize == a.tree.Size() && b.TreeSize == a.rules.history.Size() {
			if err := checkComplete(a.rules.history, b); err != nil {
				return err
			}
		}
	}
	return nil
}
