package ledger

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// Prove returns the proof file of an action, under the newest checkpoint.
func (l *Ledger) Prove(id string) (merkle.ProofFile, error) {
	checkpoint := l.Checkpoint()
	var n dag.Node
	err := l.read(checkpoint.Size, func(h dag.History) (err error) {
		n, err = find(h, id)
		return err
	})
	if err != nil {
		return merkle.ProofFile{}, err
	}
	entries, err := l.store.ReadEntries([]uint64{n.Index})
	if err != nil {
		return merkle.ProofFile{}, err
	}
	hashes, err := l.ProveInclusion(n.Index, checkpoint.Size)
	return merkle.ProofFile{Entry: entries[0], Index: n.Index, Hashes: hashes, Checkpoint: checkpoint.Note}, err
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
