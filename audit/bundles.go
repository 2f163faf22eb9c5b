package audit

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// An entry has had all the checks that need no history.
type entry struct {
	leaf       merkle.Hash
	receivedAt time.Time
	// Either the action, or why the entry is not one.
	action dag.Candidate
	err    error
}

func (e *entry) id() string {
	if e.err != nil {
		return ""
	}
	return e.action.ID
}

// keyHints holds the did:key of each name as far as the replay has got, so that
// signatures can be checked ahead of it. Where a hint turns out to be stale, the
// rules check again with the right key.
type keyHints struct{ sync.Map }

func (h *keyHints) likelyKey(agent string) string {
	if did, ok := h.Load(agent); ok {
		return did.(string)
	}
	return agent
}

// A bundle is some consecutive entries, and their hashes in the level 0 tile. If
// err is set, it is about what should have followed them.
type bundle struct {
	entries []*entry
	hashes  []merkle.Hash
	err     error
}

// bundles yields the log's bundles in order. It fetches and prepares a few
// ahead, each on a goroutine of its own, so the network and all cores stay busy.
// It ends early, with no error, if ctx does.
func bundles(ctx context.Context, source Source, checkpoint merkle.Checkpoint, names *keyHints) iter.Seq[bundle] {
	return func(yield func(bundle) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		ahead := make(chan chan bundle, 2*runtime.GOMAXPROCS(0))
		go func() {
			defer close(ahead)
			for index := uint64(0); index*merkle.TileWidth < checkpoint.Size; index++ {
				result := make(chan bundle, 1)
				select {
				case ahead <- result:
					go func() { result <- readBundle(ctx, source, checkpoint, names, index) }()
				case <-ctx.Done():
					return
				}
			}
		}()
		for result := range ahead {
			if !yield(<-result) {
				return
			}
		}
	}
}

func readBundle(ctx context.Context, source Source, checkpoint merkle.Checkpoint, names *keyHints, index uint64) bundle {
	tile := merkle.TileAt(checkpoint.Size, 0, index)
	hashes, err := fetchTile(ctx, source, tile)
	if err != nil {
		return bundle{err: err}
	}
	tile.Level = merkle.EntryLevel
	raw, err := fetchTile(ctx, source, tile)
	if fault, ok := errors.AsType[*Fault](err); ok && len(raw) < tile.Width {
		fault.Entry = new(tile.First() + uint64(len(raw)))
	}
	b := bundle{err: err}
	for i := range raw {
		b.entries, b.hashes = append(b.entries, readEntry(raw[i], checkpoint.Origin, names)), append(b.hashes, merkle.Hash(hashes[i]))
	}
	return b
}

func readEntry(raw []byte, origin string, names *keyHints) *entry {
	parsed, err := schema.ParseEntry(raw)
	e := &entry{leaf: merkle.LeafHash(raw), receivedAt: parsed.ReceivedAt, action: dag.Candidate{Signed: parsed.Action}, err: err}
	if err != nil {
		return e
	}
	if key, err := identity.ParseDID(names.likelyKey(e.action.Agent)); err == nil {
		e.action.CheckedKey, e.action.Valid = key, e.action.SignedBy(key, origin)
	}
	return e
}
