package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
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
	// Content says whether the ledger has the action's content, and is empty if the
	// token may not know. What it has is in Action.Attached, checked against the hash.
	Content api.ContentStatus
	// ErasedBy is the id of the erasure, for content that was erased.
	ErasedBy string
	// PurgedAt takes its place if the operator has purged the content, which is not logged.
	PurgedAt api.Time

	inclusion []merkle.Hash
}

func (r *Record) entry() []byte {
	return schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}.Bytes()
}

// Data returns the record's content, or an error that says why there is none:
// [problem.ContentErased], [problem.ContentNotStored] or [problem.Forbidden].
func (r *Record) Data() ([]byte, error) {
	switch {
	case r.Content == api.Erased:
		return nil, r.Item().Content.ErasedError(r.Action.ID)
	case r.Action.Attached != nil:
		return r.Action.Attached.Data, nil
	case r.Content == "":
		return nil, problem.New(problem.Forbidden, "the content of %q was not read; that takes a token with the scope %s, and a read that asks for it", r.Action.ID, api.ScopeContent)
	}
	return nil, problem.New(problem.ContentNotStored, "the ledger holds no content for %q", r.Action.ID)
}

// Item returns the record as the HTTP interface spells it, without its proof.
func (r *Record) Item() api.Item {
	item := api.Item{Action: r.Action.Bytes(), Index: r.Index, ReceivedAt: api.Time{Time: r.ReceivedAt}, State: r.State}
	if r.Content != "" {
		item.Content = &api.Content{Status: r.Content, ErasedBy: r.ErasedBy, PurgedAt: r.PurgedAt}
	}
	if r.Content == api.Stored && r.Action.Attached != nil {
		item.Content.ContentJSON = r.Action.Attached.JSON()
	}
	return item
}

// MarshalJSON encodes [Record.Item].
func (r *Record) MarshalJSON() ([]byte, error) { return json.Marshal(r.Item()) }

// Proof returns the evidence for the record, which [VerifyProof] checks offline.
func (r *Record) Proof() merkle.ProofFile {
	return merkle.ProofFile{Entry: r.entry(), Index: r.Index, Hashes: r.inclusion, Checkpoint: r.Checkpoint.Note}
}

func (r *Record) leafUnder(c merkle.Checkpoint) merkle.Hash {
	r.Checkpoint, r.ReceivedAt = c, r.ReceivedAt.Truncate(time.Millisecond) // no more of it is in the entry
	return merkle.LeafHash(schema.Entry{Action: r.Action, ReceivedAt: r.ReceivedAt}.Append(make([]byte, 0, 1024)))
}

// proveAll checks that records are in a tree. Of a batch's new entries, only the ends come
// with a proof, and the others are given theirs.
func proveAll(c merkle.Checkpoint, records []*Record) error {
	spanned := len(records) > 2 && slices.ContainsFunc(records, func(r *Record) bool { return r.inclusion == nil })
	var span []*Record
	for _, r := range records {
		if spanned && !r.Duplicate {
			span = append(span, r)
		} else if err := merkle.CheckInclusion(c.Head, r.Index, r.leafUnder(c), r.inclusion); err != nil {
			return fmt.Errorf("action %q: %w", r.Action.ID, err)
		}
	}
	if span == nil {
		return nil
	}
	slices.SortFunc(span, func(a, b *Record) int { return cmp.Compare(a.Index, b.Index) })
	leaves := make([]merkle.Hash, len(span))
	for i, r := range span {
		if leaves[i] = r.leafUnder(c); r.Index != span[0].Index+uint64(i) {
			return fmt.Errorf("action %q has no proof, and does not follow one that has", r.Action.ID)
		}
	}
	proofs, err := merkle.ProveSpan(c.Head, span[0].Index, leaves, span[0].inclusion, span[len(span)-1].inclusion)
	for i, proof := range proofs {
		span[i].inclusion = proof
	}
	return err
}

var verifier = sync.OnceValue(identity.NewVerifier)

// checkAuthor checks the signature of an action by a did:key. The key behind a
// name depends on the log before it, which only an audit replays.
func checkAuthor(action *schema.Signed, origin string) error {
	if !identity.IsDID(action.Agent) {
		return nil
	}
	key, _ := identity.ParseDID(action.Agent) // the schema has checked it
	checks := []identity.Check{{Key: key, Message: action.Message(origin), Signature: action.Signature()}}
	if verifier().Verify(checks); !checks[0].Valid {
		return errors.New("the log holds the action, but its agent did not sign it")
	}
	return nil
}

// VerifyProof checks a saved proof file with no network: that policy accepts its
// checkpoint, that its entry is in that tree, and that a did:key agent signed the
// action. Its error is an [*EvidenceError], or matches [ErrUnreadable] or [ErrNewerFormat].
func VerifyProof(policy *merkle.Policy, file []byte) (*Record, error) {
	proof, err := merkle.ParseProofFile(file)
	if err != nil {
		return nil, cmp.Or(checkWholeProof(file), evidence(err))
	}
	checkpoint, err := proof.Check(policy)
	if err != nil {
		return nil, cmp.Or(checkWholeProof(file), evidence(err))
	}
	entry, err := schema.ParseEntry(proof.Entry)
	if err != nil && isUnknownAction(proof.Entry) {
		return nil, errUnknownAction(proof.Index, err)
	}
	if err == nil {
		err = checkAuthor(entry.Action, checkpoint.Origin)
	}
	if err != nil {
		return nil, evidence(fmt.Errorf("entry %d: %w", proof.Index, err))
	}
	return &Record{Action: entry.Action, Index: proof.Index, ReceivedAt: entry.ReceivedAt, Checkpoint: checkpoint, inclusion: proof.Hashes}, nil
}
