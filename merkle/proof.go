package merkle

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/transparency-dev/merkle/proof"
)

// ProveInclusion returns, for each of the given leaves, the hashes that lead
// from it to the root of the tree of the given size, leaf end first. Nodes that
// the proofs share are read once.
func ProveInclusion(r HashReader, size uint64, leaves ...uint64) ([][]Hash, error) {
	plans := make([]proof.Nodes, len(leaves))
	for i, leaf := range leaves {
		var err error
		if plans[i], err = proof.Inclusion(leaf, size); err != nil {
			return nil, err
		}
	}
	return prove(r, plans)
}

// CheckInclusion checks that leaf is at index in the tree with the given head.
func CheckInclusion(head Head, index uint64, leaf Hash, hashes []Hash) error {
	if index >= head.Size {
		return fmt.Errorf("entry %d lies beyond a tree of %d entries", index, head.Size)
	}
	if proof.VerifyInclusion(hasher, index, head.Size, leaf[:], slicesOf(hashes), head.Root[:]) != nil {
		return fmt.Errorf("the proof does not lead from this entry, at index %d, to the signed root", index)
	}
	return nil
}

// ProveConsistency returns the hashes which show that the tree of size to
// extends the tree of size from.
func ProveConsistency(r HashReader, from, to uint64) ([]Hash, error) {
	plan, err := proof.Consistency(from, to)
	if err != nil {
		return nil, err
	}
	proofs, err := prove(r, []proof.Nodes{plan})
	if err != nil {
		return nil, err
	}
	return proofs[0], nil
}

// CheckConsistency checks that the tree newer extends the tree older.
func CheckConsistency(older, newer Head, hashes []Hash) error {
	// The library looks at neither root when the older tree is empty.
	if older.Size == 0 && older != NewTree().Head() {
		return errors.New("a tree of no entries has a root that is not the empty root")
	}
	if proof.VerifyConsistency(hasher, older.Size, newer.Size, slicesOf(hashes), older.Root[:], newer.Root[:]) != nil {
		return fmt.Errorf("the tree of %d entries with root %s does not extend the tree of %d entries with root %s",
			newer.Size, newer.Root, older.Size, older.Root)
	}
	return nil
}

// HeadBefore returns the head that a tree had just before the leaf at index was
// added. It is read off that leaf's inclusion proof in the tree of the given
// size, which must have passed [CheckInclusion]: the proof's left-hand hashes
// are the whole right edge of the earlier tree.
func HeadBefore(size, index uint64, hashes []Hash) Head {
	inner := bits.Len64(index ^ (size - 1))
	head := NewTree().Head()
	for level, hash := range hashes {
		if level < inner && index>>level&1 == 0 {
			continue
		}
		if head.Size > 0 {
			hash = Hash(hasher.HashChildren(hash[:], head.Root[:]))
		}
		head = Head{Size: index, Root: hash}
	}
	return head
}

func prove(r HashReader, plans []proof.Nodes) ([][]Hash, error) {
	var ids []NodeID
	place := map[NodeID]int{}
	for _, plan := range plans {
		for _, id := range plan.IDs {
			if _, ok := place[id]; !ok {
				place[id] = len(ids)
				ids = append(ids, id)
			}
		}
	}
	stored, err := r.ReadHashes(ids)
	if err != nil {
		return nil, err
	}
	proofs := make([][]Hash, len(plans))
	var raw [][]byte
	for i, plan := range plans {
		raw = raw[:0]
		for _, id := range plan.IDs {
			raw = append(raw, stored[place[id]][:])
		}
		if raw, err = plan.Rehash(raw, hasher.HashChildren); err != nil {
			return nil, err
		}
		proofs[i] = make([]Hash, len(raw))
		for j, hash := range raw {
			proofs[i][j] = Hash(hash)
		}
	}
	return proofs, nil
}
