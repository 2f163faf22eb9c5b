package merkle_test

import (
	"errors"
	"math/bits"
	"reflect"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
	"github.com/pocc-ledger/pocc/merkle"
)

const forkSizes = 17

// A branch is a history, signed at every size from 0.
type branch struct {
	store
	at []merkle.Checkpoint
}

// newBranch has the usual entries, but for the one at odd.
func newBranch(signer *merkle.Signer, size, odd uint64) branch {
	tree := merkle.NewTree()
	b := branch{at: []merkle.Checkpoint{signer.Sign(tree.Head())}}
	for index := range size {
		hash := leaf(index)
		if index == odd {
			hash = flipped(hash)
		}
		b.store = append(b.store, tree.Append(hash))
		b.at = append(b.at, signer.Sign(tree.Head()))
	}
	return b
}

func tilesOf(stored store, size uint64) merkle.Tiles {
	return merkle.Tiles{Size: size, Fetch: func(tile merkle.Tile) ([][]byte, error) {
		data, err := merkle.ReadTile(stored, tile)
		if err != nil {
			return nil, err
		}
		return tile.Split(data)
	}}
}

func TestAForkIsProvedAtEveryPairOfSizes(t *testing.T) {
	signer, policy := newLog(t, origin, logKey)
	ours := newBranch(signer, forkSizes, forkSizes)
	for _, odd := range []uint64{0, 3, 8} {
		theirs := newBranch(signer, forkSizes, odd)
		for n := range uint64(forkSizes + 1) {
			for m := range n + 1 {
				fork := must.Get(merkle.Compare(tilesOf(theirs.store, n), ours.at[m], theirs.at[n]))(t)
				proof := must.Get(merkle.ProveConsistency(theirs, m, n))(t)
				if bits.OnesCount64(m) == 1 && m < n {
					proof = slices.Insert(proof, 0, theirs.at[m].Root)
				}
				given := merkle.ForkFrom(ours.at[m], theirs.at[n], proof)
				if (fork != nil) != (m > odd) || (given != nil) != (m > odd) {
					t.Fatalf("%d and %d, which differ at %d: Compare gives %v, and ForkFrom %v", m, n, odd, fork, given)
				}
				if fork == nil {
					continue
				}
				older, newer, err := must.Get(merkle.ParseFork(given.Marshal()))(t).Check(policy)
				if err != nil || older.Size != m || newer.Size != n || !slices.Equal(fork.Marshal(), given.Marshal()) {
					t.Fatalf("%d and %d, which differ at %d: %v\n%s%s", m, n, odd, err, fork.Marshal(), given.Marshal())
				}
			}
		}
	}
}

func TestAnHonestLogCannotBeFramed(t *testing.T) {
	signer, _ := newLog(t, origin, logKey)
	log := newBranch(signer, forkSizes, forkSizes)
	for n := range uint64(forkSizes + 1) {
		// Sound proofs from other sizes are the best forgeries, with or without their roots.
		var proofs [][]merkle.Hash
		for m := range n + 1 {
			proof := must.Get(merkle.ProveConsistency(log, m, n))(t)
			proofs = append(proofs, proof, slices.Concat([]merkle.Hash{log.at[m].Root}, proof))
		}
		for m := range uint64(forkSizes + 1) {
			own := min(m, n) * 2
			for _, proof := range slices.Concat(proofs, damaged(proofs[own]), damaged(proofs[own+1])) {
				if fork := merkle.ForkFrom(log.at[m], log.at[n], proof); fork != nil {
					t.Fatalf("%d and %d: %s", m, n, fork.Marshal())
				}
			}
		}
	}
}

func TestADamagedForkFails(t *testing.T) {
	signer, policy := newLog(t, origin, logKey)
	impostor, _ := newLog(t, origin, identity.KeyFromSeed([32]byte{2}))
	other, otherPolicy := newLog(t, "a.example.com", identity.KeyFromSeed([32]byte{3}))
	policy = merkle.Logs(policy, otherPolicy)
	ours, theirs := newBranch(signer, forkSizes, forkSizes), newBranch(signer, forkSizes, 0)
	for _, sizes := range [][2]uint64{{1, 1}, {1, 2}, {4, 13}, {6, 8}, {7, 7}, {11, 17}} {
		m, n := sizes[0], sizes[1]
		good := must.Get(merkle.Compare(theirs, ours.at[m], theirs.at[n]))(t)
		changes := []func(*merkle.Fork){
			func(f *merkle.Fork) { f.Older = "" },
			func(f *merkle.Fork) { f.Older = theirs.at[m].Note },
			func(f *merkle.Fork) { f.Older = ours.at[m-1].Note },
			func(f *merkle.Fork) { f.Older = impostor.Sign(ours.at[m].Head).Note },
			func(f *merkle.Fork) { f.Older = other.Sign(ours.at[m].Head).Note },
			func(f *merkle.Fork) { f.Newer = ours.at[n].Note },
			func(f *merkle.Fork) { f.Newer = impostor.Sign(theirs.at[n].Head).Note },
			func(f *merkle.Fork) { f.Older, f.Newer = f.Newer, f.Older },
			func(f *merkle.Fork) { f.Prefix = flipped(f.Prefix) },
			func(f *merkle.Fork) { f.Prefix = ours.at[m].Root },
		}
		for _, hashes := range damaged(good.Hashes) {
			changes = append(changes, func(f *merkle.Fork) { f.Hashes = hashes })
		}
		for i, change := range changes {
			fork := *good
			change(&fork)
			if _, _, err := fork.Check(policy); err == nil {
				t.Errorf("%d and %d hold after change %d", m, n, i)
			}
		}
	}
}

func TestAForkFileNeedsNoWitnessAndReadsHoweverSaved(t *testing.T) {
	c := newCast(t)
	signer, _ := newLog(t, origin, logKey)
	fork := merkle.ForkFrom(signer.Sign(someHead), signer.Sign(otherRoot(someHead)), nil)
	for form, file := range textfiletest.Forms(string(fork.Marshal())) {
		if _, _, err := must.Get(merkle.ParseFork(file))(t).Check(c.policy(t, fourWitnesses+"quorum A")); err != nil {
			t.Errorf("%s: %v", form, err)
		}
	}
	for _, file := range []string{"", "{}", `{"schema":"pocc-fork/v2"}`, `{"schema":"pocc-fork/v1","prefix":"AA=="}`} {
		_, err := merkle.ParseFork([]byte(file))
		wantError(t, file, err, "not the evidence of a fork")
	}
}

func TestCompareSettlesNothingWithTheWrongHashes(t *testing.T) {
	signer, _ := newLog(t, origin, logKey)
	ours, theirs := newBranch(signer, 9, 9), newBranch(signer, 9, 0)
	for name, tt := range map[string]struct {
		hashes       merkle.HashReader
		older, newer int
	}{
		"another tree's":  {theirs, 3, 9},
		"missing":         {tilesOf(ours.store[:5], 9), 3, 9},
		"too few tiles":   {tilesOf(ours.store, 5), 3, 9},
		"the wrong order": {tilesOf(ours.store, 3), 9, 3},
	} {
		if fork, err := merkle.Compare(tt.hashes, ours.at[tt.older], ours.at[tt.newer]); fork != nil || err == nil {
			t.Errorf("%s: got %v, %v", name, fork, err)
		}
	}
}

func TestTilesGiveEveryNode(t *testing.T) {
	stored, _ := grow(2*merkle.TileWidth + 3)
	for _, size := range []uint64{1, 255, 256, 257, 512, 515} {
		var ids []merkle.NodeID
		for level := range uint(bits.Len64(size)) {
			for index := range size >> level {
				ids = append(ids, merkle.NodeID{Level: level, Index: index})
			}
		}
		if got, err := tilesOf(stored, size).ReadHashes(ids); err != nil || !reflect.DeepEqual(got, must.Get(stored.ReadHashes(ids))(t)) {
			t.Errorf("size %d: the hashes differ, or %v", size, err)
		}
	}
	if _, err := tilesOf(nil, 1).ReadHashes([]merkle.NodeID{{}}); !errors.Is(err, errNotStored) {
		t.Errorf("with no tile: %v", err)
	}
}
