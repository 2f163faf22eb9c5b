package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/shelf"
	"github.com/pocc-ledger/pocc/ledger/boltlog"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/merkle"
)

// Options adjust [Open]. The zero value is ready to use.
type Options struct {
	// Store, if set, is the URL of a PostgreSQL database that holds the ledger. The folder then
	// has only one node's keys and index.
	Store string
	// Origin is the name that the ledger must have. If it is empty, any will do,
	// and a new ledger gets a random one.
	Origin string
	// OnCreate adds the caller's own files to a new ledger's folder. The ledger
	// exists only once it has succeeded.
	OnCreate func() error
	// BeforeSigning, if set, runs when the ledger is open and before it takes any action, its own
	// included. If it returns a function, the ledger runs that in the background. Close ends ctx.
	BeforeSigning func(ctx context.Context, l *Ledger) (background func())
	// Retain, if set, is how long content is kept before it is erased.
	Retain time.Duration
	// Now is the clock; time.Now by default.
	Now func() time.Time
	// Uptime is a clock that never jumps; by default, that within [time.Now].
	Uptime func() time.Duration
	// ScrubEvery, if set, is the pause between two steps of a scrub in the background, of 256 entries each.
	ScrubEvery time.Duration
	// Logger hears of repairs and failures; slog.Default by default.
	Logger *slog.Logger
	// FoldAfter is how many filings (about eight an action) the index keeps in
	// memory before it writes them out; 2^18 by default. Fewer use less memory
	// and shorten the start after a crash, and cost more disk writes.
	FoldAfter int
	// KeysLost is the operator's word that no node of the Store has the key which this folder lacks.
	// Only [Ledger.CheckPurgeable] goes by it.
	KeysLost bool

	guest bool
}

// Open opens the ledger in dir, and creates one if dir is absent or empty.
func Open(dir string, options Options) (*Ledger, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Store != "" && !Exists(dir) && !canJoin(dir, options) {
		if err := found(dir, options); err != nil {
			return nil, err
		}
	}
	return openWith(dir, options, func(f *folder) error { return create(f, options) })
}

// OpenExisting is [Open], but for a command: it creates nothing, and other nodes do not count on it.
func OpenExisting(dir string, options Options) (*Ledger, error) {
	errNone := fmt.Errorf("%s holds no ledger; name its folder with --data", dir)
	if shelf.Dir(dir).Has(unfinishedFile) || !Exists(dir) && !canJoin(dir, options) {
		return nil, cmp.Or(CheckFormat(dir), errNone)
	}
	options.guest = true
	return openWith(dir, options, func(*folder) error { return errNone })
}

func openWith(dir string, options Options, create func(*folder) error) (*Ledger, error) {
	l, err := open(dir, options, create)
	if errors.Is(err, index.ErrCondemned) {
		return open(dir, options, create)
	}
	return l, err
}

func open(dir string, options Options, create func(*folder) error) (*Ledger, error) {
	if options.Origin != "" {
		if err := merkle.CheckOrigin(options.Origin); err != nil {
			return nil, err
		}
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if opened := options.Now(); options.Uptime == nil {
		options.Uptime = func() time.Duration { return options.Now().Sub(opened) }
	}
	f, err := lockFolderFor(dir, options)
	if err != nil {
		return nil, err
	}
	l := &Ledger{folder: f, files: shelf.Dir(dir), now: options.Now, uptime: options.Uptime, eraseStep: 1 << 14, verifier: identity.NewVerifier(), logger: cmp.Or(options.Logger, slog.Default())}
	l.savedPages, _ = lru.New[string, any](16) // fails only for a size below 1
	openCharter := func() error { return l.openCharter(options.Origin) }
	steps := []func() error{
		func() error { return f.createOnce(func() error { return create(f) }) }, f.checkWhole, l.readHold, l.openLog, openCharter,
		l.openKeys, l.checkSignature, l.openContent,
	}
	if options.Store != "" {
		steps = []func() error{
			func() error { return l.connect(options) }, openCharter, l.openKeys,
			func() error { return l.node.join(options.guest) },
		}
	}
	steps = append(steps, func() error { return l.openIndex(cmp.Or(options.FoldAfter, 1<<18)) }, l.resume, l.openPolicy)
	if !options.guest {
		steps = append(steps, l.checkProvable)
	}
	for _, step := range append(steps, l.carryOutPurges, l.carryOutErasures) {
		if err := step(); err != nil {
			return nil, errors.Join(err, l.release())
		}
	}
	l.believe(slices.MinFunc([]time.Time{l.now(), l.published.Load().lastReceived.Add(longGap)}, time.Time.Compare))
	ctx, cancel := context.WithCancel(context.Background())
	var background sync.WaitGroup
	l.stopBackground = func() { cancel(); background.Wait() }
	if l.node == nil {
		l.queue.start(l.sequence)
	} else {
		_ = l.Sync() // watch says what is wrong
		l.queue.start(l.node.sequence)
		background.Go(func() { l.node.watch(ctx) })
		background.Go(func() { l.node.shareSignatures(ctx) })
	}
	if l.node != nil && !options.guest {
		background.Go(func() { l.node.vacuum(ctx) })
	}
	if options.BeforeSigning != nil {
		if work := options.BeforeSigning(ctx, l); work != nil {
			background.Go(work)
		}
	}
	if options.Retain > 0 {
		background.Go(func() { l.retain(ctx, options.Retain) })
	}
	if options.ScrubEvery > 0 {
		background.Go(func() { l.scrubSlowly(ctx, options.ScrubEvery) })
	}
	return l, nil
}

// openLog refuses a log that does not reach the last head signed, or whose tail
// does not add up to its root: to sign on top of either would be a fork.
func (l *Ledger) openLog() error {
	signed, err := l.folder.openHead()
	if err != nil {
		return err
	}
	log, err := boltlog.Open(l.folder.path(logFile))
	if err != nil {
		return err
	}
	l.store = &fileStore{Log: log}
	size, err := log.Size()
	if err != nil {
		return err
	}
	if err := l.checkReaches(size, signed, headFile, "one of the two is damaged or from an older copy; `poccd check --from` mends the log"); err != nil {
		return err
	}
	tail := size - min(size, merkle.TileWidth)
	if l.tree, err = merkle.LoadTree(l.store, tail); err != nil {
		return err
	}
	entries, err := l.store.ReadEntries(indexRange(tail, size))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		l.tree.Append(merkle.LeafHash(entry))
	}
	return l.checkReaches(size, l.tree.Head(), "its own last entries", "it is damaged; `poccd check --from` mends it")
}

// checkReaches checks that the stored tree, of the given size, once had a head
// that is known from another source.
func (l *Ledger) checkReaches(size uint64, head merkle.Head, source, advice string) error {
	if head.Size > size || size == 0 {
		return fmt.Errorf("%w: %s has %d entries, but by %s it had %d: %s", ErrLost, l.logName(), size, source, head.Size, advice)
	}
	tree, err := merkle.LoadTree(l.store, head.Size)
	if err == nil && tree.Head() != head {
		err = fmt.Errorf("%w: %s and %s give different roots at size %d: %s", ErrLost, l.logName(), source, head.Size, advice)
	}
	return err
}

func (l *Ledger) logName() string {
	if l.node != nil {
		return l.node.db.String()
	}
	return l.folder.path(logFile)
}

// openCharter reads entry 0.
func (l *Ledger) openCharter(origin string) error {
	entries, err := l.store.ReadEntries([]uint64{0})
	if err != nil {
		return err
	}
	if l.charter, err = charterOf(entries[0]); err == nil {
		l.own, err = merkle.LogPolicy("", l.charter.LogKey)
	}
	if err != nil {
		return fmt.Errorf("entry 0 of %s: %w", l.logName(), err)
	}
	if origin != "" && origin != l.charter.Origin {
		return fmt.Errorf("%s holds the ledger with origin %q, not %q; an origin never changes, so leave it out or use another folder", l.folder.dir, l.charter.Origin, origin)
	}
	return nil
}

// checkSignature puts the ledger on hold if its log lacks the checkpoint that the folder has kept,
// before a new signature takes the place of that evidence.
func (l *Ledger) checkSignature() error {
	kept, err := l.ownCheckpoint()
	if err != nil || kept.Size <= l.disowned.Load() {
		return err
	}
	err = l.checkReaches(l.tree.Size(), kept.Head, signatureFile, "it is an older copy")
	if errors.Is(err, ErrLost) {
		return l.holdFor(kept)
	}
	return err
}

func (l *Ledger) openContent() (err error) {
	l.content, err = content.Open(l.folder.path(contentFile), l.folder.path(contentMapFile), l.charter.LogKey, l.tree.Size())
	l.store.(*fileStore).Store = l.content
	return err
}

// resume publishes the log as it was found.
func (l *Ledger) resume() error {
	head := l.tree.Head()
	var last dag.Node
	if err := l.Read(head.Size, func(h dag.History) error { last = h.Node(head.Size - 1); return nil }); err != nil {
		return err
	}
	if last.Rules > dag.RulesVersion {
		return errNewerRules(last.Rules)
	}
	if l.signer == nil {
		return l.publishKept()
	}
	signed, err := l.sign(head)
	if err != nil {
		return err
	}
	l.publish(signed, last.ReceivedAt)
	return nil
}

func errNewerRules(version uint64) error {
	return fmt.Errorf("the ledger has moved to rules version %d, and this release knows only %d; upgrade poccd", version, dag.RulesVersion)
}

// indexRange returns start to end-1.
func indexRange(start, end uint64) []uint64 {
	indexes := make([]uint64, end-start)
	for i := range indexes {
		indexes[i] = start + uint64(i)
	}
	return indexes
}
