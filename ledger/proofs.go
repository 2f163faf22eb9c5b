package ledger

import (
	"slices"
	"sync"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// IndexOf returns where the log holds the action with an id.
func (l *Ledger) IndexOf(id string) (index uint64, _ error) {
	err := l.Read(l.Checkpoint().Size, func(h dag.History) error {
		n, err := find(h, id)
		index = n.Index
		return err
	})
	return index, err
}

// ProofFiles returns the proof files of entries under a checkpoint of this ledger.
func (l *Ledger) ProofFiles(under merkle.Checkpoint, indexes ...uint64) ([]merkle.ProofFile, error) {
	entries, err := l.store.ReadEntries(indexes)
	if err != nil {
		return nil, err
	}
	hashes, err := merkle.ProveInclusion(l.store, under.Size, indexes...)
	proofs := make([]merkle.ProofFile, len(hashes))
	for i := range proofs {
		proofs[i] = merkle.ProofFile{Entry: entries[i], Index: indexes[i], Hashes: hashes[i], Checkpoint: under.Note}
	}
	return proofs, err
}

// Include gives each result its inclusion proof in the tree of the given size.
func (l *Ledger) Include(size uint64, results []*api.Result) error {
	if len(results) == 0 {
		return nil
	}
	indexes := make([]uint64, len(results))
	for i, result := range results {
		indexes[i] = result.Index
	}
	proofs, err := merkle.ProveInclusion(l.store, size, indexes...)
	for i, proof := range proofs {
		results[i].Inclusion = proof
	}
	return err
}

// A span is the entries of one commit. To prove them all costs less than to prove a tenth of
// them one by one, so their appends share that work.
type span struct {
	first  uint64
	leaves []merkle.Hash

	once   sync.Once
	proofs [][]merkle.Hash
	err    error
}

// include is [Ledger.Include] for the tree that ends with the span.
func (s *span) include(l *Ledger, head merkle.Head, results []*api.Result) error {
	if len(results) == 0 || len(s.leaves) < 4 || len(results) == 2 || slices.ContainsFunc(results, func(r *api.Result) bool { return r.Index < s.first }) {
		return l.Include(head.Size, results)
	}
	s.once.Do(func() {
		var ends [][]merkle.Hash
		if ends, s.err = merkle.ProveInclusion(l.store, head.Size, s.first, head.Size-1); s.err == nil {
			s.proofs, s.err = merkle.ProveSpan(head, s.first, s.leaves, ends[0], ends[1])
		}
	})
	for i := 0; i < len(results) && s.err == nil; i++ {
		results[i].Inclusion = s.proofs[results[i].Index-s.first]
	}
	return s.err
}

// ProveInclusion proves the entry at index in the tree of the given size.
func (l *Ledger) ProveInclusion(index, size uint64) ([]merkle.Hash, error) {
	if err := l.checkSize("size", size); err != nil {
		return nil, err
	}
	if index >= size {
		return nil, problem.BadParameter("index", "must be below the size, %d", size)
	}
	proofs, err := merkle.ProveInclusion(l.store, size, index)
	if err != nil {
		return nil, err
	}
	return proofs[0], nil
}

// ProveConsistency proves that the tree of size to extends that of size from.
func (l *Ledger) ProveConsistency(from, to uint64) ([]merkle.Hash, error) {
	if err := l.checkSize("to", to); err != nil {
		return nil, err
	}
	if from > to {
		return nil, problem.BadParameter("from", "must be at most the size in to, %d", to)
	}
	return merkle.ProveConsistency(l.store, from, to)
}

func (l *Ledger) checkSize(parameter string, size uint64) error {
	if newest := l.Checkpoint().Size; size > newest {
		return problem.BadParameter(parameter, "is beyond the tree, which has %d entries", newest)
	}
	return nil
}

// ReadTile returns a tile of hashes, or a bundle of entries.
func (l *Ledger) ReadTile(t merkle.Tile) ([]byte, error) {
	if size := l.Checkpoint().Size; !t.In(size) {
		return nil, problem.New(problem.NotFound, "%s is beyond the tree, which has %d entries", t.Path(), size)
	}
	if t.Level != merkle.EntryLevel {
		return merkle.ReadTile(l.store, t)
	}
	entries, err := l.store.ReadEntries(indexRange(t.First(), t.First()+uint64(t.Width)))
	if err != nil {
		return nil, err
	}
	return merkle.MarshalBundle(entries), nil
}
