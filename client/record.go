package client

import (
	"errors"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A Record is an action that has been proved to be in the log.
type Record struct {
	Action     *schema.Signed
	Index      uint64
	ReceivedAt time.Time
	// Checkpoint is the signed tree that holds it.
	Checkpoint merkle.Checkpoint
	// Duplicate: an append found the action in the log already.
	Duplicate bool
	// State is set by reads. It is the ledger's word, not part of the proof.
	State dag.State

	inclusion []merkle.Hash
}

func (r *Record) entry() []byte {
	return schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}.Bytes()
}

// Proof returns the evidence for the record, which [VerifyProof] checks offline.
func (r *Record) Proof() merkle.ProofFile {
	return merkle.ProofFile{Entry: r.entry(), Index: r.Index, Hashes: r.inclusion, Checkpoint: r.Checkpoint.Note}
}

func (r *Record) provenIn(c merkle.Checkpoint) error {
	r.Checkpoint, r.ReceivedAt = c, r.ReceivedAt.Truncate(time.Millisecond) // no more of it is in the entry
	return merkle.CheckInclusion(c.Head, r.Index, merkle.LeafHash(r.entry()), r.inclusion)
}

// checkAuthor checks the signature of an action by a did:key. The key behind a
// name depends on the log before it, which only an audit replays.
func checkAuthor(action *schema.Signed, origin string) error {
	if key, err := identity.ParseDID(action.Agent); err == nil && !action.SignedBy(key, origin) {
		return errors.New("the log holds the action, but its agent did not sign it")
	}
	return nil
}

// VerifyProof checks a saved proof file with no network: that policy accepts its
// checkpoint, that its entry is in that tree, and that a did:key agent signed the
// action. Its error is an [*EvidenceError].
func VerifyProof(policy *merkle.Policy, file []byte) (*Record, error) {
	proof, err := merkle.ParseProofFile(file)
	if err != nil {
		return nil, evidence(err)
	}
	checkpoint, err := proof.Check(policy)
	if err != nil {
		return nil, evidence(err)
	}
	entry, err := schema.ParseEntry(proof.Entry)
	if err == nil {
		err = checkAuthor(entry.Action, checkpoint.Origin)
	}
	if err != nil {
		return nil, evidence(fmt.Errorf("entry %d: %w", proof.Index, err))
	}
	return &Record{Action: entry.Action, Index: proof.Index, ReceivedAt: entry.ReceivedAt, Checkpoint: checkpoint, inclusion: proof.Hashes}, nil
}
