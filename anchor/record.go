package anchor

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
	"github.com/pocc-ledger/pocc/witness/clock"
)

// A Record says that the register has verified a bundle about an agent's key. It is
// public, and so names no action or run.
type Record struct {
	ID  string `json:"proof_record_id"`
	URI string `json:"proofregister_uri"`
	// Agent had Key, a did:key, in the log Origin at its size TreeSize.
	Agent string `json:"agent_id"`
	Key   string `json:"key"`
	// Register is the origin of the ledger that keeps the record, and Operator its authority.
	Register string `json:"register"`
	Operator string `json:"register_authority"`
	// AnchoredAt is when the register's log received the record.
	AnchoredAt api.Time `json:"anchor_timestamp"`
	Body
	// Score is always null: a ledger has no honest value for it.
	Score *float64 `json:"pes_score"`
	// StampID is the newest stamp of the register's operator for the key, if that is in
	// force. It is the register's word.
	StampID *string `json:"proofstamp_id"`
	book.Standing
}

// A Body is what a record's statement holds besides its id, agent and key.
type Body struct {
	// The first three are the submitter's word.
	Product     *string  `json:"product_name"`
	Version     *string  `json:"product_version"`
	Vendor      *string  `json:"vendor"`
	SubmittedAt api.Time `json:"submitted_at"`

	// The tree that the bundle was proved under. Checkpoint is its note, cosignatures and all.
	Origin     string `json:"origin"`
	TreeSize   uint64 `json:"tree_size"`
	RootHash   string `json:"root_hash"`
	Checkpoint string `json:"checkpoint"`
	// Witnesses are those whose cosignatures the register has verified.
	Witnesses []Witness `json:"witnesses"`
	// EvidenceTime is the latest time at which that tree is shown to have been the log's:
	// that of its last entry in the bundle, or of its earliest cosignature. A bundle can be
	// anchored long after it.
	EvidenceTime api.Time `json:"evidence_time"`

	// Kind is that of the bundle's subject. From and To are an agent's period.
	Kind         string   `json:"bundle_kind"`
	From         api.Time `json:"from,omitzero"`
	To           api.Time `json:"to,omitzero"`
	BundleHash   string   `json:"bundle_hash"`
	EvidenceHash string   `json:"evidence_hash"`

	// The record was made after NotBefore, and the bundle before NotAfter. Each is null
	// unless Time holds the evidence for it.
	PulseIndex  *uint64        `json:"nist_pulse_index"`
	PulseOutput *string        `json:"nist_output_value"`
	NotBefore   *api.Time      `json:"not_before"`
	NotAfter    *api.Time      `json:"not_after"`
	Time        clock.Evidence `json:"time"`
}

// A Witness has cosigned a record's checkpoint. Its name is the one in the register's policy.
type Witness struct {
	Name string   `json:"name"`
	Time api.Time `json:"time"`
}

// maxNote keeps a record, with its pulse and its timestamp, within the size of an action.
const maxNote = 8_000

// setTree keeps only signatures that have been verified, and as many as there is room for.
func (b *Body) setTree(of *bundle.Bundle) {
	kept := of.Checkpoint
	kept.Note, kept.Witnesses = kept.Bare(), nil
	names := 0
	var earliest time.Time
	for _, w := range of.Checkpoint.Witnesses {
		if with := kept.With(w); len(with.Note)+names+len(w.Witness) <= maxNote {
			kept, names = with, names+len(w.Witness)
			b.Witnesses = append(b.Witnesses, Witness{w.Witness, api.Time{Time: w.Time}})
		}
		if earliest.IsZero() || w.Time.Before(earliest) {
			earliest = w.Time
		}
	}
	b.Origin, b.TreeSize, b.RootHash, b.Checkpoint = of.Origin, of.TreeSize, of.RootHash, kept.Note
	b.EvidenceTime.Time = slices.MaxFunc([]time.Time{earliest, of.Entries[len(of.Entries)-1].ReceivedAt}, time.Time.Compare)
	if b.EvidenceTime.After(b.SubmittedAt.Time) { // another's clock must not keep a record fresh
		b.EvidenceTime = b.SubmittedAt
	}
}

func (b *Body) date(evidence clock.Evidence, shown clock.Shown) {
	b.NotBefore, b.NotAfter = shown.Bounds()
	if b.Time = evidence; shown.Pulse != nil {
		b.PulseIndex, b.PulseOutput = &shown.Pulse.Index, &shown.Pulse.Output
	}
}

func recordOf(item book.Item) Record {
	s := item.Action.Statement
	return Record{
		ID: s.Serial, Agent: s.Agent, Key: s.Key, Register: item.Checkpoint.Origin, Operator: item.Action.Agent,
		AnchoredAt: api.Time{Time: item.ReceivedAt}, Body: book.Body[Body](item.Action), Standing: item.Standing(),
	}
}

// Verify checks with no network that the record is what a register in the policy has
// logged, and returns the register's checkpoint. That it is not revoked is the
// register's word, as of then.
func (r Record) Verify(policy *merkle.Policy) (merkle.Checkpoint, error) {
	item, err := book.VerifyItem(policy, schema.Records, r.Standing)
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	proved := recordOf(item)
	proved.URI, proved.StampID = r.URI, r.StampID
	return item.Checkpoint, book.CheckSame(r, proved)
}

// CheckTime says what the record's pulse and timestamp show to a verifier who trusts
// roots, or with nil the system's.
func (r Record) CheckTime(roots *x509.CertPool) (clock.Shown, error) {
	var digest [sha256.Size]byte
	raw, _ := hex.DecodeString(strings.TrimPrefix(r.BundleHash, "sha256:")) // no timestamp is for a wrong hash
	copy(digest[:], raw)
	shown, err := r.Time.Check(digest, roots)
	if err != nil {
		return shown, book.Falsef("the time of %s: %w", r.ID, err)
	}
	claimed, traced := r.Body, r.Body
	if traced.date(r.Time, shown); shown.Pulse == nil { // what cannot be traced is reported as not shown
		traced.NotBefore = claimed.NotBefore
	}
	if traced.NotAfter == nil {
		traced.NotAfter = claimed.NotAfter
	}
	if book.CheckSame(claimed, traced) != nil {
		return shown, book.Falsef("the time of %s is not that of its pulse and timestamp", r.ID)
	}
	return shown, nil
}

// A Verdict is the answer to GET /api/v1/records/{id}/verify.
type Verdict struct {
	// Valid says that the record is in force and its root hash holds. If not, Reason says why.
	Valid  bool   `json:"valid"`
	Reason string `json:"reason,omitzero"`
	Record
}

// Problem says why the record is not in force with a root hash, or is empty if it is. No
// root hash stands for any.
func (r Record) Problem(rootHash string) string {
	origin, head, err := merkle.Claims(r.Checkpoint)
	switch {
	case r.KeyRevoked && r.Status != book.Revoked:
		return "the key that the record names has been revoked or replaced"
	case r.Status != book.Active:
		return r.Lapse("record")
	case err != nil || origin != r.Origin || head.Size != r.TreeSize || bundle.RootHash(head) != r.RootHash:
		return "the record's tree is not that of its checkpoint"
	case r.Time.Beacon != clock.Obtained && (r.NotBefore != nil || r.PulseIndex != nil || r.PulseOutput != nil),
		r.Time.Authority != clock.Obtained && r.NotAfter != nil:
		return "the record has a time from outside, and no evidence for it"
	case rootHash != "" && rootHash != r.RootHash:
		return "the record has another root hash"
	}
	return ""
}

// A Page is the answer to GET /api/v1/records.
type Page = book.Page[Record]

func first(p Page) *Record {
	if len(p.Items) == 0 {
		return nil
	}
	return &p.Items[0]
}
