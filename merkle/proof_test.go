package merkle_test

import (
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

const smallSizes = 33

func flipped(hash merkle.Hash) merkle.Hash {
	hash[len(hash)-1] ^= 1
	return hash
}

func otherRoot(head merkle.Head) merkle.Head {
	return merkle.Head{Size: head.Size, Root: flipped(head.Root)}
}

// damaged returns the proof with each hash in turn changed, dropped and doubled,
// and with one too many.
func damaged(proof []merkle.Hash) [][]merkle.Hash {
	all := [][]merkle.Hash{append(slices.Clone(proof), merkle.Hash{})}
	for i, hash := range proof {
		for _, instead := range [][]merkle.Hash{{flipped(hash)}, {}, {hash, hash}} {
			all = append(all, slices.Concat(proof[:i], instead, proof[i+1:]))
		}
	}
	return all
}

func TestADamagedInclusionProofFails(t *testing.T) {
	stored, heads := grow(smallSizes)
	for _, head := range heads {
		for index := range head.Size {
			proof := inclusion(t, stored, head.Size, index)
			must.Do(t, merkle.CheckInclusion(head, index, leaf(index), proof))
			verdicts := []error{
				merkle.CheckInclusion(otherRoot(head), index, leaf(index), proof),
				merkle.CheckInclusion(heads[head.Size-1], index, leaf(index), proof),
				merkle.CheckInclusion(head, index, flipped(leaf(index)), proof),
				merkle.CheckInclusion(head, index+1, leaf(index), proof),
				merkle.CheckInclusion(head, index-1, leaf(index), proof),
			}
			for _, other := range damaged(proof) {
				verdicts = append(verdicts, merkle.CheckInclusion(head, index, leaf(index), other))
			}
			if i := slices.Index(verdicts, nil); i >= 0 {
				t.Fatalf("leaf %d of %d: damage number %d passes", index, head.Size, i)
			}
		}
	}
}

func TestADamagedConsistencyProofFails(t *testing.T) {
	stored, heads := grow(smallSizes)
	for _, newer := range heads {
		for _, older := range heads[:newer.Size+1] {
			proof := must.Get(merkle.ProveConsistency(stored, older.Size, newer.Size))(t)
			must.Do(t, merkle.CheckConsistency(older, newer, proof))
			verdicts := []error{merkle.CheckConsistency(otherRoot(older), newer, proof)}
			if older.Size > 0 || newer.Size == 0 { // any tree extends the empty one
				verdicts = append(verdicts, merkle.CheckConsistency(older, otherRoot(newer), proof))
			}
			if older != newer {
				verdicts = append(verdicts, merkle.CheckConsistency(newer, older, proof), merkle.CheckConsistency(newer, older, nil))
			}
			for _, other := range damaged(proof) {
				verdicts = append(verdicts, merkle.CheckConsistency(older, newer, other))
			}
			if i := slices.Index(verdicts, nil); i >= 0 {
				t.Fatalf("from %d to %d: damage number %d passes", older.Size, newer.Size, i)
			}
		}
	}
}

func TestSizeZeroProvesNothing(t *testing.T) {
	_, heads := grow(5)
	posing := merkle.Head{Root: heads[1].Root}
	wantError(t, "an unset head", merkle.CheckConsistency(merkle.Head{}, heads[5], nil), "not the empty root")
	wantError(t, "two equal false heads", merkle.CheckConsistency(posing, posing, nil), "not the empty root")
	wantError(t, "an emptied log", merkle.CheckConsistency(heads[5], heads[0], nil), "does not extend")
	wantError(t, "a leaf that is the root", merkle.CheckInclusion(posing, 0, posing.Root, nil), "beyond a tree of 0")
}

func TestNothingIsProvedBeyondTheTree(t *testing.T) {
	stored, _ := grow(8)
	for _, size := range []uint64{0, 1, 5} {
		if proofs, err := merkle.ProveInclusion(stored, size, 0, size); err == nil {
			t.Errorf("leaf %d of %d: got %v", size, size, proofs)
		}
		if proof, err := merkle.ProveConsistency(stored, size+1, size); err == nil {
			t.Errorf("from %d to %d: got %v", size+1, size, proof)
		}
	}
}

func TestHeadBeforeIsReadOffAnyInclusionProof(t *testing.T) {
	stored, heads := grow(130)
	for _, head := range heads {
		for index := range head.Size {
			if got := merkle.HeadBefore(head.Size, index, inclusion(t, stored, head.Size, index)); got != heads[index] {
				t.Fatalf("leaf %d of %d: got %v, want %v", index, head.Size, got, heads[index])
			}
		}
	}
}
