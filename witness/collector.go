package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// heldFile keeps the newest checkpoint with a quorum over a restart, and shows it to other nodes.
const heldFile = shelf.Witnessed

// A Log is what a [Collector] brings to the witnesses. It has at least one entry.
type Log interface {
	// Watch returns the newest checkpoint, and a channel that is closed once there is a newer.
	Watch() (merkle.Checkpoint, <-chan struct{})
	ProveConsistency(from, to uint64) ([]merkle.Hash, error)
	ProveInclusion(index, size uint64) ([]merkle.Hash, error)
}

// A Listener is a [Log] that wants to hear what its witnesses know.
type Listener interface {
	// Confront is given the checkpoint that a witness holds, when that has refused the log's.
	Confront(note string) (_ merkle.Checkpoint, has bool, _ error)
	// ConfirmClock is given the time of each cosignature.
	ConfirmClock(time.Time) bool
}

// A Node is a [Log] that others sign too.
type Node interface {
	// Sync takes in what they have signed.
	Sync() error
	// Elected reports whether this one goes to the witnesses unasked.
	Elected() bool
	// Leads reports whether this one does the scheduled work that signs.
	Leads() bool
}

func elected(log Log) bool {
	node, is := log.(Node)
	return !is || node.Elected()
}

// Leads reports whether work that one node does for all falls to this one.
func Leads(log Log) bool {
	node, is := log.(Node)
	return !is || node.Leads()
}

// reaching returns the log's newest checkpoint, which has at least size entries if any does.
func reaching(log Log, size uint64) (newest merkle.Checkpoint, err error) {
	newest, _ = log.Watch()
	if node, is := log.(Node); is && size > newest.Size {
		err = node.Sync()
		newest, _ = log.Watch()
	}
	if size <= newest.Size {
		err = nil
	}
	return newest, err
}

// Holds reports whether the log once had a head.
func Holds(log Log, head merkle.Head) (bool, error) {
	newest, err := reaching(log, head.Size)
	if head.Size > newest.Size {
		return false, err
	}
	proof, err := log.ProveConsistency(head.Size, newest.Size)
	return err == nil && merkle.CheckConsistency(head, newest.Head, proof) == nil, err
}

// Timing adjusts a [Collector]. The zero value is ready to use.
type Timing struct {
	// Refresh is how often an idle log has its cosignatures renewed: 30 seconds by default.
	Refresh time.Duration
	// Patience is how long [Collector.Await] waits: 10 seconds by default.
	Patience time.Duration
}

// A Collector brings a log's checkpoints to the witnesses that have a URL in its policy.
// It only reads the log, so no witness can hold up a writer.
type Collector struct {
	log     Log
	policy  *merkle.Policy
	store   Store
	logger  *slog.Logger
	timing  Timing
	remotes []*Remote

	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup

	// reinstating is held while the list of overruled witnesses is changed.
	reinstating sync.Mutex

	mu sync.Mutex
	// held is the newest checkpoint with a quorum, and heldChanged says when it changes.
	held        merkle.Checkpoint
	heldChanged signal
	round       *round
	resting     map[*Remote]bool
	last        map[*Remote]api.Witness
	// waiting counts the callers of Await, and wanted is the largest size that any asked for.
	waiting int
	wanted  uint64
	// changed tells the goroutines that any of the five above has changed.
	changed signal
}

// A signal is a channel that is closed and replaced at each event, under the collector's lock.
type signal chan struct{}

func (s *signal) raise() {
	close(*s)
	*s = make(signal)
}

// Collect starts to collect cosignatures, until [Collector.Close].
func Collect(log Log, policy *merkle.Policy, store Store, logger *slog.Logger, timing Timing) (*Collector, error) {
	remotes, err := Remotes(policy)
	if err != nil {
		return nil, err
	}
	if !policy.MetBy(namesOf(remotes)) {
		return nil, errors.New("the witnesses that have a URL cannot meet its quorum; put each one's URL after its key")
	}
	c := &Collector{
		log: log, policy: policy, store: store, logger: logger, remotes: remotes,
		timing:  Timing{Refresh: cmp.Or(timing.Refresh, 30*time.Second), Patience: cmp.Or(timing.Patience, 10*time.Second)},
		resting: map[*Remote]bool{}, last: map[*Remote]api.Witness{}, heldChanged: make(signal), changed: make(signal),
	}
	saved, err := store.Read(heldFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		logger.Warn("the last witnessed checkpoint could not be read, so the log is not compared with it", "cause", err)
	}
	if err := c.resume(saved); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	if c.stop, c.stopped = stop, ctx.Done(); len(remotes) > 0 {
		newest, _ := log.Watch()
		c.begin(newest)
		c.running.Go(func() { c.lead(ctx) })
		c.running.Go(func() { c.save(ctx) })
		for _, remote := range remotes {
			c.running.Go(func() { c.visit(ctx, remote) })
		}
	}
	return c, nil
}

func namesOf(remotes []*Remote) []string {
	names := make([]string, len(remotes))
	for i, remote := range remotes {
		names[i] = remote.Name
	}
	return names
}

// resume takes up a checkpoint that was held before, or by another node. It is only a cache,
// unless it shows that the log has lost what it signed.
func (c *Collector) resume(note []byte) error {
	held, unusable := c.policy.WithoutQuorum().Open(string(note))
	if unusable != nil {
		return nil // the witnesses will sign again
	}
	holds, err := Holds(c.log, held.Head)
	if err == nil && !holds {
		err = fmt.Errorf("%w: the file %q holds its checkpoint of %d entries, which the log does not extend; restore the whole folder from one backup", ErrLostHistory, heldFile, held.Size)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if holds && c.policy.CheckQuorum(held) == nil && held.Size >= c.held.Size {
		c.held = held
		c.heldChanged.raise()
		for _, remote := range c.remotes {
			if i := slices.IndexFunc(held.Witnesses, func(w merkle.Cosignature) bool { return w.Witness == remote.Name }); i >= 0 && !elected(c.log) {
				c.last[remote] = api.Witness{Size: held.Size, Time: api.Time{Time: held.Witnesses[i].Time}}
			}
		}
	}
	return err
}

// ErrLostHistory means that a log does not hold all that witnesses have seen of it.
var ErrLostHistory = errors.New("the log has lost history")

// save writes the held checkpoint, at most once a second and once more at the end. A node that
// does not lead reads it instead.
func (c *Collector) save(ctx context.Context) {
	for saved, ending := "", false; !ending; {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			ending = true
		}
		if !elected(c.log) {
			if note, _ := c.store.Read(heldFile); string(note) != saved && c.resume(note) == nil {
				saved = string(note)
			}
			continue
		}
		c.mu.Lock()
		note := c.held.Note
		c.mu.Unlock()
		if note == saved {
			continue
		}
		if err := c.store.Write(heldFile, []byte(note)); err != nil {
			c.logger.Warn("the newest witnessed checkpoint could not be saved", "file", heldFile, "cause", err)
			continue
		}
		saved = note
	}
}

// Close stops the collector, and ends every wait.
func (c *Collector) Close() {
	c.stop()
	c.running.Wait()
}

// Newest returns the log's newest checkpoint, with cosignatures if it has its quorum.
func (c *Collector) Newest() merkle.Checkpoint {
	newest, _ := c.log.Watch()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held.Size >= newest.Size {
		return c.held
	}
	return newest
}

// Status says how the witnesses are doing.
func (c *Collector) Status() api.Witnesses {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := api.Witnesses{Quorum: c.policy.HasQuorum(), Size: c.held.Size}
	for _, remote := range c.remotes {
		last := c.last[remote]
		last.Name = remote.Name
		status.Items = append(status.Items, last)
	}
	return status
}

// Await returns the newest checkpoint with a quorum, as soon as that has at least size
// entries. The log must have as many.
func (c *Collector) Await(ctx context.Context, size uint64) (merkle.Checkpoint, error) {
	if !c.policy.HasQuorum() {
		return c.Newest(), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held.Size >= size {
		return c.held, nil
	}
	c.waiting++
	defer func() { c.waiting-- }()
	if size > c.wanted || c.waiting == 1 {
		c.wanted = max(c.wanted, size)
		c.changed.raise()
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.Patience)
	defer cancel()
	for waits := true; c.held.Size < size; {
		if !waits {
			missing := slices.DeleteFunc(slices.Clone(c.remotes), func(r *Remote) bool { return c.round.signed[r] })
			return merkle.Checkpoint{}, problem.New(problem.Unavailable,
				"no quorum of witnesses has cosigned %d entries in time; still missing: %s. The operator's log says why; try again, or settle for the log's own signature (--unwitnessed)",
				size, strings.Join(namesOf(missing), ", "))
		}
		changed := c.heldChanged
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			waits = false
		case <-c.stopped:
			waits = false
		}
		c.mu.Lock()
	}
	return c.held, nil
}
