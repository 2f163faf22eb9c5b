package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/ledger/index"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Damage is what a scrub has found.
type Damage struct {
	// Entries are those whose bytes or stored hashes are wrong, and Content those whose content is.
	Entries []uint64 `json:"entries"`
	Content []uint64 `json:"content"`
	// Index says that the index was damaged. The next start rebuilds it.
	Index bool `json:"index"`
}

// Found reports whether there is any.
func (d Damage) Found() bool { return len(d.Entries)+len(d.Content) > 0 || d.Index }

// Scrub reads all that the folder holds, and checks it against the tree.
func (l *Ledger) Scrub(ctx context.Context, progress func(done, all uint64)) (d Damage, err error) {
	size := l.Size()
	for start := uint64(0); start < size && err == nil; start += merkle.TileWidth {
		progress(start, size)
		err = cmp.Or(ctx.Err(), l.scrubEntries(&d, start, min(start+merkle.TileWidth, size)))
	}
	for part := 0; part < index.ScrubParts && err == nil; part++ {
		err = d.inIndex(l.index.Scrub(part))
	}
	return d, err
}

func (d *Damage) inIndex(err error) error {
	if errors.Is(err, index.ErrCondemned) {
		d.Index = true
		return nil
	}
	return err
}

// scrubEntries halves a range that has damage, so as to put that down to the right entry.
func (l *Ledger) scrubEntries(d *Damage, start, end uint64) error {
	raw, err := l.store.ReadEntries(indexRange(start, end))
	if err == nil {
		err = l.checkHashes(start, end)
	}
	switch middle := (start + end) / 2; {
	case errors.Is(err, boltfile.ErrDamaged) && middle > start:
		if err := l.scrubEntries(d, start, middle); err != nil {
			return err
		}
		return l.scrubEntries(d, middle, end)
	case errors.Is(err, boltfile.ErrDamaged):
		d.Entries = append(d.Entries, start)
		return nil
	}
	for i := 0; i < len(raw) && err == nil && !d.Index; i++ {
		err = d.inIndex(l.scrubNode(start+uint64(i), raw[i]))
	}
	if err != nil || d.Index {
		return err
	}
	return d.inIndex(l.scrubContent(d, start, raw))
}

// checkHashes holds each hash that the leaves have completed against its two children. The left
// ones are stored with other leaves, whose damage is theirs.
func (l *Ledger) checkHashes(start, end uint64) error {
	var ids []merkle.NodeID
	for leaf := start; leaf < end; leaf++ {
		for level := range uint(merkle.Completed(leaf)) - 1 {
			ids = append(ids, merkle.NodeID{Level: level, Index: leaf>>level - 1}, merkle.NodeID{Level: level, Index: leaf >> level}, merkle.NodeID{Level: level + 1, Index: leaf >> (level + 1)})
		}
	}
	hashes, err := l.store.ReadHashes(ids)
	if errors.Is(err, boltfile.ErrDamaged) && end-start == 1 {
		return nil
	}
	for i := 0; i < len(ids) && err == nil; i += 3 {
		if merkle.NodeHash(hashes[i], hashes[i+1]) != hashes[i+2] {
			err = boltfile.ErrDamaged
		}
	}
	return err
}

func (l *Ledger) scrubNode(i uint64, entry []byte) error {
	action, _, _ := schema.SplitEntry(entry) // it has its leaf's hash
	return l.Read(i+1, func(h dag.History) error {
		n := h.Node(i)
		if found, _ := dag.Find(h, n.ID); found.Index != i || n.Hash != sha256.Sum256(action) {
			panic(boltfile.Damagef("a node is not that of its entry"))
		}
		return nil
	})
}

// scrubContent takes the entries from start on together, and singly those that were too long or one of which is damaged.
func (l *Ledger) scrubContent(d *Damage, start uint64, entries [][]byte) error {
	found, err := l.readContent(indexRange(start, start+uint64(len(entries))), new(schema.MaxContentSize))
	damaged := errors.Is(err, content.ErrDamaged)
	if err != nil && !damaged {
		return err
	}
	for i := range entries {
		switch index := start + uint64(i); {
		case len(entries) > 1 && (damaged || found[i].Stored && found[i].Content == nil):
			if err := l.scrubContent(d, index, entries[i:i+1]); err != nil {
				return err
			}
		case damaged || found[i].Content != nil && contentFits(index, entries[i], found[i].Content) != nil:
			d.Content = append(d.Content, index)
		}
	}
	return nil
}

// scrubSlowly takes a tile and a part of the index at each tick, and at most one pass a day.
// It begins anywhere, so that a server which is often restarted gets round too.
func (l *Ledger) scrubSlowly(ctx context.Context, every time.Duration) {
	for first := rand.Uint64(); ctx.Err() == nil; {
		var d Damage
		size, rested := l.Checkpoint().Size, time.After(24*time.Hour)
		tiles := (size + merkle.TileWidth - 1) / merkle.TileWidth
		for step := range max(tiles, index.ScrubParts) {
			select {
			case <-time.After(every):
			case <-ctx.Done():
				return
			}
			var err error
			before := d.count()
			if start := (first%tiles + step) % tiles * merkle.TileWidth; step < tiles {
				end := min(start+merkle.TileWidth, size)
				err = l.scrubEntries(&d, start, end)
				l.scrubbed.Add(end - start)
			}
			if step < index.ScrubParts && err == nil {
				err = d.inIndex(l.index.Scrub(int(step)))
			}
			if err != nil && !errors.Is(err, problem.Unavailable) || d.count() > before {
				l.damaged.Add(uint64(max(d.count()-before, 1)))
				l.logger.Error("the scrub has found damage; stop the server and run `poccd check`", "entries", firstFew(d.Entries), "content", firstFew(d.Content), "index", d.Index, "cause", err)
			}
		}
		l.scrubbedAt.Store(time.Now().Unix())
		select {
		case <-rested:
		case <-ctx.Done():
		}
	}
}

func (d Damage) count() int { return len(d.Entries) + len(d.Content) + map[bool]int{true: 1}[d.Index] }

func firstFew(indexes []uint64) []uint64 { return slices.Clone(indexes[:min(len(indexes), 10)]) }

// Stats are figures for an operator's monitoring.
type Stats struct {
	// IndexLag counts the entries that the index has only in memory.
	IndexLag uint64
	// Since the start, the scrub has read Scrubbed entries and found Damaged things. It last got
	// round at ScrubbedAt, in Unix seconds, or never if that is 0.
	Scrubbed, Damaged  uint64
	ScrubbedAt         int64
	Held, ClockInDoubt bool
	// KeyLost and Paused are two causes of a hold. Unprovable counts the entries that no checkpoint covers.
	KeyLost, Paused bool
	Unprovable      uint64
	// CutOff says that a node cannot follow its database, and Leads is [Ledger.Elected].
	CutOff, Leads bool
}

// Stats returns them as they are now.
func (l *Ledger) Stats() Stats {
	stats := Stats{
		IndexLag: l.index.Lag(l.Size()),
		Scrubbed: l.scrubbed.Load(), Damaged: l.damaged.Load(), ScrubbedAt: l.scrubbedAt.Load(),
		Held: l.Hold() != nil, ClockInDoubt: l.doubts(l.now()), KeyLost: l.keyHold != nil, Paused: l.pause() != nil,
		CutOff: l.node != nil && l.node.level.Load() == nil, Leads: l.Elected(),
	}
	if l.logKey == nil {
		provable := l.Checkpoint().Size // read first, since neither shrinks
		stats.Unprovable = l.Size() - provable
	}
	return stats
}
