package merkle_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

const origin = "ledger.example.com/test"

var logKey = identity.KeyFromSeed([32]byte{1})

func entry(index uint64) []byte { return fmt.Appendf(nil, "entry %d", index) }

func leaf(index uint64) merkle.Hash { return merkle.LeafHash(entry(index)) }

// A store keeps what Append returned for each leaf, as a ledger does.
type store [][]merkle.Hash

var errNotStored = errors.New("no such hash")

func (s store) ReadHashes(ids []merkle.NodeID) ([]merkle.Hash, error) {
	hashes := make([]merkle.Hash, len(ids))
	for i, id := range ids {
		last := merkle.LastLeaf(id)
		if last >= uint64(len(s)) {
			return nil, errNotStored
		}
		hashes[i] = s[last][id.Level]
	}
	return hashes, nil
}

// grow returns a tree's hashes, and its head at each size from 0.
func grow(size uint64) (stored store, heads []merkle.Head) {
	tree := merkle.NewTree()
	for index := range size {
		heads = append(heads, tree.Head())
		stored = append(stored, tree.Append(leaf(index)))
	}
	return stored, append(heads, tree.Head())
}

func inclusion(t testing.TB, stored store, size, index uint64) []merkle.Hash {
	t.Helper()
	return must.Get(merkle.ProveInclusion(stored, size, index))(t)[0]
}

// An oracle is the same tree as x/mod's tlog builds it, from the entries alone.
type oracle []tlog.Hash

func (o oracle) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = o[index]
	}
	return hashes, nil
}

func growOracle(t *testing.T, size uint64) oracle {
	var o oracle
	for index := range size {
		o = append(o, must.Get(tlog.StoredHashes(int64(index), entry(index), o))(t)...)
	}
	return o
}

// newLog returns a log's signer, and the policy that trusts it alone.
func newLog(t testing.TB, name string, key *identity.Key) (*merkle.Signer, *merkle.Policy) {
	signer := must.Get(merkle.NewSigner(name, key))(t)
	return signer, must.Get(merkle.ParsePolicy(merkle.PolicyFile(signer.LogKey)))(t)
}

func wantError(t *testing.T, name string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", name, err, want)
	}
}
