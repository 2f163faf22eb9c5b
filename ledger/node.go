package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pocc-ledger/pocc/ledger/pgstore"
	"github.com/pocc-ledger/pocc/merkle"
)

// poll is how often a node looks for what others have logged, when no request makes it.
const poll = 100 * time.Millisecond

// A node is a ledger that shares its store with others. Before it judges or answers, it
// follows what they have logged, through the same replay as at a start.
type node struct {
	*Ledger
	db *nodeStore
	// keysLost is [Options.KeysLost].
	keysLost bool

	// These are guarded by the ledger's writing.
	member pgstore.Node
	// followed is when it last took in another node's entries.
	reported, followed time.Time
	// read is the state as of which the hold was read.
	read pgstore.State
	// left holds the eras that it has moved on from. Their servers may still be running.
	left map[string]bool

	// level is the state that it last followed, unless that failed.
	level atomic.Pointer[level]
	// doubt is the hold that the state of the database amounts to, if any.
	doubt    atomic.Pointer[Hold]
	standing atomic.Pointer[pgstore.Standing]
	// shared is the size of the last checkpoint that it has put in the database.
	shared atomic.Uint64
}

type level struct {
	pgstore.State
	reportDue time.Time
}

// Sync returns once the ledger shows all that any node had acknowledged when it was called.
// A ledger in a folder always does.
func (l *Ledger) Sync() error {
	if l.node == nil {
		return nil
	}
	had := l.Checkpoint().Size
	s, err := l.node.db.State()
	if err != nil {
		l.node.level.Store(nil)
	}
	if err != nil || l.node.covers(s, had) {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.node.covers(s, had) {
		return nil
	}
	return l.node.follow(s)
}

// SyncFiles is [Ledger.Sync] for [Ledger.Files] alone. An append needs no more, since it is
// judged in its turn.
func (l *Ledger) SyncFiles() error {
	if l.node == nil {
		return nil
	}
	_, err := l.node.db.State()
	return err
}

// Leads reports whether this is the one node that does scheduled work. For some seconds none may.
// A ledger on hold does none, since that work signs or vouches.
func (l *Ledger) Leads() bool { return l.Elected() && l.Hold() == nil }

// Elected reports whether the database has chosen this node for scheduled work, even if it is on hold.
// Work that signs nothing, such as carrying out logged erasures, goes by this. A folder is always elected.
func (l *Ledger) Elected() bool {
	if l.node == nil {
		return true
	}
	at := l.node.level.Load()
	return at != nil && time.Since(at.reportDue) < pgstore.Beat && l.node.standing.Load().Leads
}

// covers reports whether a state, which was read when the node had a size, has nothing new.
func (n *node) covers(s pgstore.State, had uint64) bool {
	at, own := n.level.Load(), n.Checkpoint()
	return at != nil && at.Era == s.Era && at.Files == s.Files && at.Confirmed == s.Confirmed && time.Now().Before(at.reportDue) &&
		had <= s.Size && (s.Size < own.Size || s.Head == own.Head)
}

// follow brings the node up to a state, or to a later one. The caller holds writing.
func (n *node) follow(s pgstore.State) (err error) {
	defer func() {
		if err != nil {
			n.level.Store(nil)
		}
	}()
	if s.Size < n.tree.Size() || s.Era != n.read.Era || s.Files != n.read.Files { // it may just be stale
		if s, err = n.look(); err != nil {
			return err
		}
	}
	if n.member.Vouched != s.Era {
		err = n.vouch(s, n.tree.Head())
	} else if s.Replicated && s.Size > n.Checkpoint().Size || time.Since(n.reported) >= pgstore.Beat {
		err = n.report(s)
	}
	if err != nil {
		return err
	}
	err = n.extendTo(s.Head)
	broken := err != nil && !errors.Is(err, pgstore.ErrUnreachable) || n.queue.failed() != nil
	n.member.Unfit = broken || n.keyHold != nil || n.pause() != nil
	if err != nil {
		return err
	}
	if !s.Confirmed || !n.read.Confirmed {
		if s, err = n.look(); err != nil {
			return err
		}
	}
	if hold := n.Hold(); hold.awaitsNodes() {
		return hold.Refusal()
	}
	n.level.Store(&level{s, n.reported.Add(pgstore.Beat)})
	return nil
}

// look reads the state, and the hold with it.
func (n *node) look() (pgstore.State, error) {
	s, err := n.db.State()
	switch {
	case err != nil:
		return s, err
	case n.left[s.Era]:
		return s, fmt.Errorf("%w: %s is a server that another has replaced; stop it", pgstore.ErrUnreachable, n.db)
	case s.Moved:
		n.doubt.Store(&Hold{Why: Restored})
	case !s.Confirmed:
		n.doubt.Store(&Hold{Why: Unconfirmed})
	default:
		n.doubt.Store(nil)
	}
	if s.Era != n.read.Era || s.Files != n.read.Files {
		err = n.readHold()
	}
	if err == nil && s.Forgetful && !s.Moved && n.held.Load() == nil {
		err = n.PutOnHold(func(h *Hold) { h.Why = Restored })
	}
	if err == nil {
		n.read = s
	}
	return s, err
}

// report returns once a state's head is safe to sign: a commit can be seen before the
// standby has it, if its writer or the server was stopped while it waited for that.
func (n *node) report(s pgstore.State) error {
	began := time.Now()
	standing, err := n.db.Report(&n.member)
	if n.standing.Store(&standing); err != nil {
		return err
	}
	if standing.Era != s.Era {
		return n.errNewEra()
	}
	n.reported = began
	return nil
}

func (n *node) errNewEra() error {
	return fmt.Errorf("%w: %s has just changed", pgstore.ErrUnreachable, n.db)
}

// extendTo signs the database's head, or puts every node on hold if that does not extend its own.
func (n *node) extendTo(head merkle.Head) error {
	own := n.tree.Head()
	err := n.catchUp(n.tree, head)
	if errors.Is(err, errDiverges) {
		if err := n.compare(head.Size, own); err != nil {
			return err
		}
		return fmt.Errorf("%s is %w: its entries from %d on do not lead to its head", n.db, ErrDamaged, n.tree.Size())
	}
	if err != nil || head.Size == n.Checkpoint().Size {
		return err
	}
	if err := n.resume(); err != nil {
		return err
	}
	n.followed = time.Now()
	n.ConfirmClock(n.published.Load().lastReceived)
	return nil
}

// shareSignatures keeps the newest checkpoint in the database too, where it outlasts the node's
// folder. It does so apart from the commits, until ctx ends.
func (n *node) shareSignatures(ctx context.Context) {
	for tick := time.Tick(poll); ; {
		n.shareSignature()
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// shareSignature leaves a failure to the next call, and to watch, which reports the database's faults.
func (n *node) shareSignature() {
	newest := n.Checkpoint()
	if newest.Size <= n.shared.Load() || n.level.Load() == nil {
		return
	}
	if n.db.SaveSignature(newest.Size, packCheckpoint(newest)) == nil {
		n.shared.Store(newest.Size)
	}
}

// vacuum has the database free the rows that this node has erased, at most once a minute, until ctx ends.
func (n *node) vacuum(ctx context.Context) {
	for rest := pgstore.Beat; ; {
		select {
		case <-time.After(rest):
		case <-ctx.Done():
			return
		}
		tried, err := n.db.VacuumErased(ctx)
		if err != nil && ctx.Err() == nil {
			n.logger.Warn("the rows of erased content could not be vacuumed; it will be tried again", "cause", err)
		}
		rest = pgstore.Beat
		if tried {
			rest = time.Minute
		}
	}
}

// watch keeps the node up to date until ctx ends, and says when it cannot.
func (n *node) watch(ctx context.Context) {
	var complaint string
	var complained, erased time.Time
	for tick := time.Tick(poll); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		err := n.Sync()
		if err == nil && n.Elected() && time.Since(erased) > pgstore.Beat { // for a node that died in between
			err, erased = n.carryOutErasures(), time.Now()
		}
		switch {
		case err == nil && complaint != "":
			n.logger.Info("the node serves again")
			complaint = ""
		case err != nil && (complaint == "" || err.Error() != complaint && time.Since(complained) > 5*time.Second || time.Since(complained) > time.Minute):
			complaint, complained = err.Error(), time.Now()
			n.logger.Warn("the node cannot serve", "cause", err, "awaited_nodes", n.standing.Load().Awaited)
		}
	}
}
