// Package merkle is the RFC 6962 tree behind a ledger, and the C2SP formats in
// which it is published: checkpoints (tlog-checkpoint), tiles and entry bundles
// (tlog-tiles), proof files (tlog-proof), cosignatures (tlog-cosignature) and the
// verifier's trust policy (tlog-policy).
//
// It does no I/O. Stored hashes come in through a [HashReader].
package merkle

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"math/bits"
	"slices"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"
)

// HashSize is the length of a [Hash] in bytes.
const HashSize = sha256.Size

// A Hash is a node of the tree. As text it is standard base64.
type Hash [HashSize]byte

func (h Hash) String() string { return base64.StdEncoding.EncodeToString(h[:]) }

// AppendText implements [encoding.TextAppender].
func (h Hash) AppendText(b []byte) ([]byte, error) {
	return base64.StdEncoding.AppendEncode(b, h[:]), nil
}

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return h.AppendText(nil) }

var strictBase64 = base64.StdEncoding.Strict()

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	raw, err := strictBase64.AppendDecode(make([]byte, 0, HashSize+1), text)
	// Even the strict decoder skips line breaks.
	if err != nil || len(raw) != HashSize || len(text) != strictBase64.EncodedLen(HashSize) {
		return errors.New("not 32 bytes in standard base64")
	}
	*h = Hash(raw)
	return nil
}

var (
	hasher = nodeHasher{rfc6962.DefaultHasher}
	ranges = &compact.RangeFactory{Hash: hasher.HashChildren}
)

// LeafHash returns the hash of the leaf that holds entry.
func LeafHash(entry []byte) Hash {
	return sha256.Sum256(append(append(make([]byte, 0, 1024), rfc6962.RFC6962LeafHashPrefix), entry...))
}

// NodeHash returns the hash of the node that has two children.
func NodeHash(left, right Hash) Hash { return Hash(hasher.HashChildren(left[:], right[:])) }

// nodeHasher is the library's hasher, without a new digest on the heap for each node.
type nodeHasher struct{ *rfc6962.Hasher }

func (nodeHasher) HashChildren(left, right []byte) []byte {
	sum := sha256.Sum256(append(append(append(make([]byte, 0, 1+2*HashSize), rfc6962.RFC6962NodeHashPrefix), left...), right...))
	return sum[:]
}

// A Head identifies a tree: how many leaves it has, and their root hash.
type Head struct {
	Size uint64 `json:"size"`
	Root Hash   `json:"root"`
}

// A NodeID locates the root of a complete subtree. Level 0 holds the leaves.
type NodeID = compact.NodeID

// A HashReader returns stored hashes, one for each id and in the same order.
type HashReader interface {
	ReadHashes(ids []NodeID) ([]Hash, error)
}

// LastLeaf returns the leaf whose [Tree.Append] returned the node's hash. The
// node's level is its place in that result.
func LastLeaf(id NodeID) uint64 {
	_, end := id.Coverage()
	return end - 1
}

// Completed returns how many hashes [Tree.Append] returns for the given leaf.
func Completed(leaf uint64) int { return 1 + bits.TrailingZeros64(^leaf) }

// A Tree is the right edge of a tree: enough to extend it and to find its root.
type Tree struct{ edge *compact.Range }

// NewTree returns an empty tree.
func NewTree() *Tree { return &Tree{ranges.NewEmptyRange(0)} }

// LoadTree returns the tree of the first size leaves in r.
func LoadTree(r HashReader, size uint64) (*Tree, error) {
	hashes, err := r.ReadHashes(compact.RangeNodes(0, size, nil))
	if err != nil {
		return nil, err
	}
	edge, err := ranges.NewRange(0, size, slicesOf(hashes))
	if err != nil {
		return nil, err
	}
	return &Tree{edge}, nil
}

// Append adds a leaf, and returns the hashes to store: the leaf's own, then the
// root of each subtree that it completes, from the lowest level up.
func (t *Tree) Append(leaf Hash) []Hash {
	completed := make([]Hash, 0, Completed(t.Size()))
	// Appending fails only for a range whose hashes do not fit its bounds,
	// which neither constructor returns.
	_ = t.edge.Append(leaf[:], func(_ NodeID, hash []byte) { completed = append(completed, Hash(hash)) })
	return completed
}

// Clone returns a tree that grows apart from t.
func (t *Tree) Clone() *Tree {
	edge, _ := ranges.NewRange(0, t.Size(), slices.Clone(t.edge.Hashes())) // they fit those bounds
	return &Tree{edge}
}

// Size returns the number of leaves.
func (t *Tree) Size() uint64 { return t.edge.End() }

// Head returns the tree's size and root.
func (t *Tree) Head() Head {
	if t.Size() == 0 {
		return Head{Root: Hash(hasher.EmptyRoot())}
	}
	root, _ := t.edge.GetRootHash(nil) // fails only for a range that does not begin at 0
	return Head{Size: t.Size(), Root: Hash(root)}
}

func slicesOf(hashes []Hash) [][]byte {
	raw := make([][]byte, len(hashes))
	for i := range hashes {
		raw[i] = hashes[i][:]
	}
	return raw
}
