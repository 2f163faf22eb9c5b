// Package ledger is the engine: it takes signed actions, judges them in one
// order, makes them durable, and answers with proofs.
//
// Callers check signatures on all cores, then wait for one sequencer, which
// commits whatever is waiting with no timer. The log is the truth, and the index
// a cache of it. Nothing is signed before it is on disk, and nothing is served
// before it is signed.
package ledger

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A Ledger is an open data folder, or one node of a ledger in a database. It is safe for concurrent use.
type Ledger struct {
	charter  dag.Charter
	now      func() time.Time
	uptime   func() time.Duration
	believed believed
	logger   *slog.Logger
	folder   *folder
	store    store
	index    *index.Index
	// content is set for a ledger in a folder, and node for one in a database.
	content *content.Store
	node    *node
	files   shelf.Shelf
	// A key that is lost is nil, as is the signer without the log key. Then keyHold is set.
	logKey, authority *identity.Key
	keyHold           *Hold
	// own trusts the log's key alone.
	policy, own *merkle.Policy
	// verifier is faster than the check that auditors make, and gives its verdict.
	verifier *identity.Verifier

	// Whoever holds writing owns these three, and adds to the index. The arena holds the entries of one round.
	writing sync.Mutex
	signer  *merkle.Signer
	tree    *merkle.Tree
	arena   []byte

	queue queue
	// held is set while the ledger is on hold, and changed under holding.
	held        atomic.Pointer[Hold]
	holding     sync.Mutex
	holdUnsaved bool
	disowned    atomic.Uint64
	// pausedByWitnesses is a hold that is kept only in memory.
	pausedByWitnesses atomic.Bool
	// See [Stats].
	scrubbed, damaged atomic.Uint64
	scrubbedAt        atomic.Int64
	// erasing is held while erasures are carried out.
	erasing sync.Mutex
	// eraseStep is how many entries are erased from between two looks at the index.
	eraseStep int
	purges    purgeList
	// See [Ledger.RetentionFailing].
	retentionFailing atomic.Bool
	// stopBackground ends the erasing of old content and the scrub, and waits for that.
	stopBackground func()
	// savedPages holds, by cursor, the work of a few long answers between two pages.
	savedPages *lru.Cache[string, any]
	// published is all that readers may see. The store and the index can be
	// ahead of it, by entries that a crash could still undo.
	published atomic.Pointer[snapshot]
	// size is what [Ledger.Size] returns.
	size atomic.Uint64
}

// A snapshot is a signed state of the log.
type snapshot struct {
	merkle.Checkpoint
	lastReceived time.Time
	// replaced is closed when there is a newer snapshot.
	replaced chan struct{}
}

// timeAfter returns the ledger's time. It rides out a clock that steps back, so
// that received_at never decreases.
func (l *Ledger) timeAfter(s *snapshot) time.Time {
	if now := l.now().UTC().Truncate(time.Millisecond); now.After(s.lastReceived) {
		return now
	}
	return s.lastReceived
}

// Info describes the ledger.
func (l *Ledger) Info() api.Ledger {
	return api.Ledger{
		Origin: l.charter.Origin, LogKey: l.charter.LogKey, Authority: l.charter.Authority,
		MaxSkewSeconds: int(l.charter.MaxSkew / time.Second),
		Time:           api.Time{Time: l.timeAfter(l.published.Load())},
		Limits: api.Limits{
			ActionBytes: schema.MaxActionSize, Nesting: schema.MaxNesting, Dependencies: schema.MaxDependencies,
			BatchActions: schema.MaxBatch, RequestBytes: schema.MaxRequestSize, PageItems: api.MaxPageSize,
			ContentBytes: schema.MaxContentSize,
		},
	}
}

// Checkpoint returns the newest checkpoint.
func (l *Ledger) Checkpoint() merkle.Checkpoint { return l.published.Load().Checkpoint }

// Watch is [Ledger.Checkpoint], with a channel that is closed once there is a newer one.
func (l *Ledger) Watch() (merkle.Checkpoint, <-chan struct{}) {
	s := l.published.Load()
	return s.Checkpoint, s.replaced
}

// Policy returns the ledger's trust.policy, as it was when the ledger was opened.
func (l *Ledger) Policy() *merkle.Policy { return l.policy }

// Authority returns the key of the agent that speaks for the operator. If that is lost it is nil, and
// the ledger is on hold.
func (l *Ledger) Authority() *identity.Key { return l.authority }

// Health returns the error that appends would get now, or nil if the ledger
// takes them.
func (l *Ledger) Health() error {
	if hold := l.Hold(); hold != nil {
		return hold.Refusal()
	}
	return l.queue.health()
}

// Files returns the shelf for small files that go with the ledger, and whether other nodes share it.
func (l *Ledger) Files() (_ shelf.Shelf, shared bool) { return l.files, l.node != nil }

// Close answers the appends that are waiting, refuses further ones, and releases
// the folder.
func (l *Ledger) Close() error {
	l.stopBackground()
	l.queue.close()
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.node != nil {
		l.node.shareSignature()
		_ = l.node.db.Leave(&l.node.member) // or else the others forget it
	}
	return errors.Join(l.PutOnHold(func(*Hold) {}), l.index.Flush(l.tree.Head()), l.release())
}

// release closes whatever has been opened.
func (l *Ledger) release() error {
	var errs []error
	if l.index != nil {
		errs = append(errs, l.index.Close())
	}
	if l.store != nil {
		errs = append(errs, l.store.Close())
	}
	return errors.Join(append(errs, l.folder.close())...)
}
