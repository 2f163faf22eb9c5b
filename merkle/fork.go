package merkle

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/transparency-dev/merkle/proof"

	"github.com/pocc-ledger/pocc/internal/textfile"
)

const forkSchema = "pocc-fork/v1"

// A Fork shows that a log has signed two histories: the newer checkpoint's tree
// begins with another tree than the older one's.
type Fork struct {
	Schema string `json:"schema"`
	// Older and Newer are signed notes. They may have the same size.
	Older string `json:"older"`
	Newer string `json:"newer"`
	// Hashes prove that the newer tree had the root Prefix at the older's size.
	Prefix Hash   `json:"prefix"`
	Hashes []Hash `json:"hashes"`
}

// ForkFrom returns the fork that a consistency proof gives away, if it does. A proof
// that merely fails shows nothing, since nobody signs a proof; it has to be sound, and
// lead from another root. From a size that is a power of two a proof leaves that root
// out, so it has to be put in front.
func ForkFrom(older, newer Checkpoint, hashes []Hash) *Fork {
	if older.Size == newer.Size {
		return newFork(older, newer, newer.Root, nil)
	}
	if bits.OnesCount64(older.Size) == 1 && len(hashes) > 0 {
		return newFork(older, newer, hashes[0], hashes[1:])
	}
	err := proof.VerifyConsistency(hasher, older.Size, newer.Size, slicesOf(hashes), older.Root[:], newer.Root[:])
	if mismatch, ok := errors.AsType[proof.RootMismatchError](err); ok {
		return newFork(older, newer, Hash(mismatch.CalculatedRoot), hashes)
	}
	return nil
}

// Compare holds two checkpoints of a log against each other, with the hashes of the
// larger one's tree. It returns nil if they are of one history, and an error if the
// hashes do not settle it.
func Compare(r HashReader, older, newer Checkpoint) (*Fork, error) {
	if older.Size == newer.Size {
		return ForkFrom(older, newer, nil), nil
	}
	prefix, err := LoadTree(r, older.Size)
	if err != nil {
		return nil, err
	}
	hashes, err := ProveConsistency(r, older.Size, newer.Size)
	if err != nil {
		return nil, err
	}
	if CheckConsistency(prefix.Head(), newer.Head, hashes) != nil {
		return nil, fmt.Errorf("the log's tiles do not add up to the root that it signed for %d entries", newer.Size)
	}
	return newFork(older, newer, prefix.Head().Root, hashes), nil
}

func newFork(older, newer Checkpoint, prefix Hash, hashes []Hash) *Fork {
	if f := (&Fork{Schema: forkSchema, Older: older.Note, Newer: newer.Note, Prefix: prefix, Hashes: hashes}); f.holds(older, newer) {
		return f
	}
	return nil
}

func (f *Fork) holds(older, newer Checkpoint) bool {
	return older.Origin == newer.Origin && older.Root != f.Prefix && CheckConsistency(Head{older.Size, f.Prefix}, newer.Head, f.Hashes) == nil
}

// Check returns the two checkpoints, if the policy's log signed both and they conflict.
// No witness is needed for that.
func (f *Fork) Check(policy *Policy) (older, newer Checkpoint, err error) {
	if older, err = policy.WithoutQuorum().Open(f.Older); err != nil {
		return older, newer, fmt.Errorf("the older checkpoint: %w", err)
	}
	if newer, err = policy.WithoutQuorum().Open(f.Newer); err != nil {
		return older, newer, fmt.Errorf("the newer checkpoint: %w", err)
	}
	if !f.holds(older, newer) {
		err = errors.New("the file does not show that its two checkpoints conflict")
	}
	return older, newer, err
}

// Marshal returns the fork as a file.
func (f *Fork) Marshal() []byte {
	file, _ := json.Marshal(f, jsontext.Multiline(true)) // notes are UTF-8
	return append(file, '\n')
}

// ParseFork reads what [Fork.Marshal] wrote.
func ParseFork(file []byte) (*Fork, error) {
	var f Fork
	if err := json.Unmarshal([]byte(textfile.Trim(file)), &f); err != nil {
		return nil, fmt.Errorf("not the evidence of a fork: %w", err)
	}
	if f.Schema != forkSchema {
		return nil, fmt.Errorf("JSON, but not the evidence of a fork, whose schema is %s", forkSchema)
	}
	return &f, nil
}
