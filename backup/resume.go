package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/witness"
)

// Evidence is what a ledger on hold is compared with, besides its witnesses.
type Evidence struct {
	// From, if set, is a later copy from which it first takes what it lacks.
	From *Source
	// Checkpoints were saved by others. They show only that the log reached that far.
	Checkpoints []string
	// None lets it go on without the witnesses or a checkpoint, though never against a signed one.
	None bool
	// Disown says that the checkpoint which has put it on hold is of a stray copy.
	Disown bool
}

// Resumed says on what a ledger has been released.
type Resumed struct {
	Size uint64 `json:"tree_size"`
	// Witnesses has the size that each has seen, of those that answered.
	Witnesses map[string]uint64 `json:"witnesses"`
	// Saved is the size of the largest checkpoint that it was given.
	Saved uint64 `json:"saved,omitzero"`
	// Overruled are the witnesses that refuse its checkpoint.
	Overruled []string `json:"overruled,omitzero"`
	// Revoked are the ids of the tokens and invitations that the later copy has shown to be revoked.
	Revoked []string `json:"revoked,omitzero"`
	// Valid are the credentials that the ledger accepts. Nothing shows whether one was revoked after the
	// newest copy was made. It is nil if the ledger was not on hold.
	Valid *api.Tokens `json:"valid,omitzero"`
	// WithoutContent counts the actions that came back from another copy without their content.
	WithoutContent int `json:"without_content,omitzero"`
	// LostKeys are the key files without which it still takes no action.
	LostKeys []string `json:"lost_keys,omitzero"`
}

// ErrNoEvidence means that nothing shows how far the log had got.
var ErrNoEvidence = errors.New("nothing shows how far the log had got")

// ErrBehind means that the folder lacks entries which its key has signed for.
var ErrBehind = errors.New("to go on would fork the log")

// ErrRefused means that a witness says so, without showing a checkpoint that proves it.
var ErrRefused = errors.New("refuses the folder's checkpoint")

// Resume ends a folder's hold or pause, if it has all that it is known to have signed. If it
// refuses, the folder is left on hold, even if it was only paused.
func Resume(ctx context.Context, dir string, e Evidence, options ledger.Options) (r Resumed, err error) {
	l, err := ledger.OpenExisting(dir, options)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if !l.Hold().MayLackEntries() {
		if err := confront(ctx, l, dir, e); err != nil {
			return r, err
		}
	}
	files, _ := l.Files()
	if !l.Hold().MayLackEntries() { // a pause is not stored, so only the witnesses can tell
		l.SetPaused(witness.WouldPause(ctx, l, l.Policy(), files))
	}
	switch hold := l.Hold(); {
	case hold == nil && options.Store != "": // its nodes may have settled that themselves
		return Resumed{Size: l.Checkpoint().Size}, nil
	case hold == nil:
		return r, fmt.Errorf("%s is not on hold; serve it", dir)
	case hold.Why == ledger.KeyLost:
		return r, hold.Refusal()
	case hold.NeedsRestore():
		return r, fmt.Errorf("%s is a backup, or a restore that has not ended; run `poccd restore` first", dir)
	}
	r, err = release(ctx, &Copy{Ledger: l, dir: dir}, e)
	if err != nil {
		return r, errors.Join(err, storePause(l))
	}
	return r, nil
}

// confront shows the evidence to a ledger, which goes on hold if it lacks any of that.
func confront(ctx context.Context, l *ledger.Ledger, dir string, e Evidence) error {
	notes := slices.Clone(e.Checkpoints)
	if e.From != nil {
		newest, err := e.From.checkpoint(ctx, dir)
		if err != nil {
			return err
		}
		notes = append(notes, newest.Note)
	}
	for _, note := range notes {
		if _, _, err := l.Confront(note); err != nil {
			return err
		}
	}
	return nil
}

// storePause turns a pause, if there is one, into a hold that outlasts the process.
func storePause(l *ledger.Ledger) error {
	if hold := l.Hold(); hold == nil || hold.Why != ledger.Paused {
		return nil
	}
	return l.PutOnHold(func(h *ledger.Hold) { h.Why = ledger.Objected })
}

// release brings a ledger that is on hold or paused up to date, and ends that if the evidence allows.
func release(ctx context.Context, c *Copy, e Evidence) (r Resumed, err error) {
	l := c.Ledger
	if e.From != nil {
		r.Revoked, err = catchUp(ctx, c, *e.From)
		if err != nil {
			return r, err
		}
	}
	r.Size, r.Witnesses = l.Size(), map[string]uint64{}
	if e.Disown {
		if err := errors.Join(l.Disown(), l.PutOnHold(func(h *ledger.Hold) { h.Checkpoint = "" })); err != nil {
			return r, err
		}
	}
	for _, note := range e.Checkpoints {
		shown, _, err := l.Confront(note)
		if r.Saved = max(r.Saved, shown.Size); err != nil {
			return r, err
		}
	}
	refusing, err := r.askWitnesses(ctx, l, e.None)
	if err != nil {
		return r, err
	}
	if err := r.suffices(l.Policy()); err != nil && !e.None {
		return r, err
	}
	if err := r.takeStock(l); err != nil {
		return r, err
	}
	files, _ := l.Files()
	for _, remote := range refusing {
		if err := witness.Overrule(files, remote); err != nil {
			return r, err
		}
		r.Overruled = append(r.Overruled, remote.Name)
	}
	return r, l.Release()
}

// takeStock notes what the ledger lacks, and whom it lets in.
func (r *Resumed) takeStock(l *ledger.Ledger) error {
	valid, err := tokensOf(l).ListAll(time.Now())
	if err != nil {
		return err
	}
	r.Valid, r.LostKeys = &valid, l.LostKeys()
	if hold := l.Hold(); hold != nil && hold.Whole > 0 {
		r.WithoutContent, err = l.CountWithoutContent(hold.Whole)
	}
	return err
}

// catchUp takes the entries, content and revocations that a ledger lacks from a later copy, and returns
// the ids of what it has revoked.
func catchUp(ctx context.Context, c *Copy, from Source) (revoked []string, _ error) {
	if err := storePause(c.Ledger); err != nil { // only a ledger with a stored hold takes entries
		return nil, err
	}
	newest, err := from.checkpoint(ctx, c.dir)
	if err != nil {
		return nil, err
	}
	if newest.Size > c.Size() {
		if _, _, err := c.Confront(newest.Note); err != nil {
			return nil, err
		}
		// The size is stored, since the hold may be ended only by a later try, without this source.
		if err := c.PutOnHold(func(h *ledger.Hold) { h.Whole = cmp.Or(h.Whole, c.Size()) }); err != nil {
			return nil, err
		}
	}
	err = c.catchUp(ctx, from)
	if _, damaged := errors.AsType[*ContentError](err); err != nil && !damaged { // damaged content counts as missing
		return nil, err
	}
	return c.takeRevocations(from, newest.Size)
}

// askWitnesses returns the witnesses that refuse the ledger's checkpoint, which it allows only if lenient.
func (r *Resumed) askWitnesses(ctx context.Context, l *ledger.Ledger, lenient bool) ([]*witness.Remote, error) {
	remotes, err := witness.Remotes(l.Policy())
	if err != nil {
		return nil, err
	}
	for _, remote := range remotes {
		note, _ := remote.Newest(ctx, l.Checkpoint().Origin) // one that fails does not count
		switch shown, _, err := l.Confront(note); {
		case errors.Is(err, problem.BadRequest): // it publishes nothing
		case err != nil:
			return nil, err
		default:
			r.Witnesses[remote.Name] = shown.Size
		}
	}
	if err := checkReached(l); err != nil {
		return nil, err
	}
	// A witness may publish nothing, or a stale checkpoint, but it cosigns only what extends all that it
	// has seen. Its refusal is not signed by the log, so it can be overruled.
	var refusing []*witness.Remote
	for _, remote := range remotes {
		_, err := remote.Cosign(ctx, l, l.Checkpoint())
		_, publishes := r.Witnesses[remote.Name]
		switch {
		case err == nil && !publishes:
			r.Witnesses[remote.Name] = r.Size
		case witness.Contradicts(err) && lenient:
			refusing = append(refusing, remote)
		case witness.Contradicts(err):
			return nil, &audit.Fault{Err: fmt.Errorf("the witness %s %w: %w; %w", remote.Name, ErrRefused, err, ErrBehind)}
		}
	}
	return refusing, nil
}

// suffices takes a checkpoint only where there are no witnesses, and only if it shows something.
func (r Resumed) suffices(policy *merkle.Policy) error {
	answered := slices.Sorted(maps.Keys(r.Witnesses))
	switch {
	case policy.HasQuorum() && (!policy.MetBy(answered) || policy.CanSplit() && len(answered) < len(policy.Witnesses())):
		return fmt.Errorf("%w: too few witnesses have answered (%d of %d)", ErrNoEvidence, len(answered), len(policy.Witnesses()))
	case policy.HasQuorum():
		return nil
	case r.Saved == 0:
		return fmt.Errorf("%w: the policy has no quorum of witnesses, and no checkpoint was given", ErrNoEvidence)
	case r.Saved < r.Size:
		return fmt.Errorf("%w: the checkpoint is of %d entries, and so is older than the folder's %d", ErrNoEvidence, r.Saved, r.Size)
	}
	return nil
}

// checkReached holds the log against the largest checkpoint that it has ever been found to lack.
func checkReached(l *ledger.Ledger) error {
	note := cmp.Or(l.Hold(), &ledger.Hold{}).Checkpoint
	if note == "" {
		return nil
	}
	switch shown, has, err := l.Confront(note); {
	case has || err != nil:
		return err
	case shown.Size > l.Size():
		return &audit.Fault{Err: fmt.Errorf("the folder has %d entries, but its key has signed for %d; %w", l.Size(), shown.Size, ErrBehind)}
	default:
		return &audit.Fault{Err: fmt.Errorf("%w: the folder differs from a checkpoint of %d entries that its key has signed", audit.ErrForked, shown.Size)}
	}
}
