package audit

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/client"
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
	// newerRules is set for a genesis that cannot be read, and names rules that this release does not know.
	newerRules uint64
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

// A batch is some consecutive entries, and their hashes in the level 0 tile. If
// err is set, it is about what should have followed them.
type batch struct {
	entries []*entry
	hashes  []merkle.Hash
	err     error
}

// batches yields the log's entries in order, from an index on and a tile at a time.
// It fetches and prepares a few
// ahead, each on a goroutine of its own, so the network and all cores stay busy.
// It ends early, with no error, if ctx does.
func batches(ctx context.Context, source Source, checkpoint merkle.Checkpoint, names *keyHints, from uint64) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		ahead := make(chan chan batch, 4*runtime.GOMAXPROCS(0))
		go func() {
			defer close(ahead)
			for from := from; from < checkpoint.Size; from += merkle.TileWidth - from%merkle.TileWidth {
				result := make(chan batch, 1)
				select {
				case ahead <- result:
					go func() { result <- readBatch(ctx, source, checkpoint, names, from) }()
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

func readBatch(ctx context.Context, source Source, checkpoint merkle.Checkpoint, names *keyHints, from uint64) batch {
	tile := merkle.TileAt(checkpoint.Size, 0, from/merkle.TileWidth)
	hashes, err := FetchTile(ctx, source, tile)
	if err != nil {
		return batch{err: err}
	}
	tile.Level = merkle.EntryLevel
	raw, err := FetchTile(ctx, source, tile)
	if fault, ok := errors.AsType[*Fault](err); ok && len(raw) < tile.Width {
		fault.Entry = new(tile.First() + uint64(len(raw)))
	}
	b := batch{err: err}
	for i := int(from - tile.First()); i < len(raw); i++ {
		b.entries, b.hashes = append(b.entries, readEntry(raw[i], checkpoint.Origin, names)), append(b.hashes, merkle.Hash(hashes[i]))
	}
	return b
}

func readEntry(raw []byte, origin string, names *keyHints) *entry {
	parsed, err := schema.ParseEntry(raw)
	e := &entry{leaf: merkle.LeafHash(raw), receivedAt: parsed.ReceivedAt, action: dag.Candidate{Signed: parsed.Action}, err: err}
	if err != nil {
		e.newerRules = client.NewerRules(raw)
		return e
	}
	if key, err := identity.ParseDID(names.likelyKey(e.action.Agent)); err == nil {
		e.action.CheckedKey, e.action.Valid = key, e.action.SignedBy(key, origin)
		if identity.IsDID(e.action.Agent) {
			e.action.KeyAsOf = 1 // before any key statement, a did:key is its key
		}
	}
	return e
}
