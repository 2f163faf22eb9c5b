// Package receipt is a task board made of PoCC actions, and the receipts for its tasks.
//
//	post     a DELEGATE to "*" with a [schema.Posting], which holds the owner's nonce
//	claim    a task.claim; the first wins
//	deliver  a FULFILL under the plain SHA-256 of the work
//	confirm  a task.review that accepts it
//
// A [Board] then logs one receipt. The issuer's signature on it shows little by itself, so
// a [Receipt] carries those four actions as their authors signed them, each with its proof.
package receipt

import (
	"encoding/hex"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

const (
	// Type is the value of a receipt's type.
	Type = "TaskCompletionReceipt"
	// ownerKarma is what an owner gets for judging the work.
	ownerKarma = 1
	// minDelivery is how many characters a delivery must exceed for the rule to confirm it.
	minDelivery = 20
)

var rule = fmt.Sprintf("nobody judged the work: a registered agent delivered over %d characters, which nobody challenged within the grace period", minDelivery)

// A Receipt says that a task was delivered and confirmed. All of it is fixed once it is
// issued, except the disputes, StolenKey and the tree that its proofs are under.
type Receipt struct {
	Type    string `json:"type"`
	Version string `json:"version"`
	// ID is that of its statement. A dispute or a CHALLENGE can target it.
	ID string `json:"receipt_id"`
	// TaskID is the index of the offer in the log.
	TaskID   uint64 `json:"task_id"`
	Title    string `json:"title"`
	Claimant Party  `json:"claimant"`
	Owner    Party  `json:"owner"`
	// Nonce is the owner's, from before the work began.
	Nonce string `json:"nonce"`
	// Deliverable is the SHA-256 of the work. It is null if the claimant salted its hash.
	Deliverable *string `json:"deliverable_sha256"`

	// ConfirmedBy is "owner", with OwnerSignature, or "rule", with Rule.
	ConfirmedBy    schema.Outcome `json:"confirmed_by"`
	ConfirmedAt    api.Time       `json:"confirmed_at"`
	OwnerSignature *string        `json:"owner_signature"`
	Rule           *string        `json:"confirmation_rule"`
	Karma          Karma          `json:"karma_reward"`
	// Payment is what the owner offered. Nothing says that it was paid.
	Payment jsontext.Value `json:"payment"`

	Log Log `json:"log"`
	// Disputed counts the challenges to the receipt, the claim, the delivery or its confirmation that their authors have not
	// withdrawn, and Disputes holds the newest. That there are no more is the issuer's word.
	Disputed uint64    `json:"disputed"`
	Disputes []Dispute `json:"disputes"`
	// StolenKey says that the key which delivered or confirmed the work had been stolen by then, as
	// the log has since been told.
	StolenKey bool `json:"stolen_key,omitzero"`

	// IssuerKey is the hex of the SPKI form. It counts only if the verifier trusts it.
	IssuerKey string `json:"issuer_pubkey"`
	Signature string `json:"signature,omitzero"`
}

// A Party is an agent, and the did:key with which it last acted in the task.
type Party struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Karma is what the work has earned.
type Karma struct {
	Claimant uint64 `json:"claimant"`
	Owner    uint64 `json:"owner"`
}

// A Log says where the ledger holds each step. Confirmed is null if a rule stood in for it.
type Log struct {
	Origin    string `json:"origin"`
	TreeSize  uint64 `json:"tree_size"`
	Posted    *Step  `json:"posted"`
	Claimed   *Step  `json:"claimed"`
	Delivered *Step  `json:"delivered"`
	Confirmed *Step  `json:"confirmed"`
	Issued    *Step  `json:"issued"`
}

// A Step is an action, within its proof file.
type Step struct {
	Index      uint64   `json:"index"`
	ReceivedAt api.Time `json:"received_at"`
	// Key is the did:key that signed it.
	Key   string `json:"key"`
	Proof string `json:"proof"`
}

// A Dispute is a challenge to a receipt, or to its delivery.
type Dispute struct {
	ActionID   string     `json:"action_id"`
	Agent      string     `json:"agent_id"`
	Index      uint64     `json:"index"`
	ReceivedAt api.Time   `json:"received_at"`
	Status     dag.Status `json:"status"`
	// Dismissed says that the operator or a stolen key withdrew it, and not its author. It then still stands.
	Dismissed bool `json:"dismissed,omitzero"`
}

// A signedStep is an entry, and the did:key that is said to have signed it.
type signedStep struct {
	book.Proven
	key string
}

func (s *signedStep) step() *Step {
	if s == nil {
		return nil
	}
	return &Step{Index: s.Index, ReceivedAt: api.Time{Time: s.ReceivedAt}, Key: s.key, Proof: s.Proof}
}

// A story is the entries behind a receipt. Confirmed may be nil.
type story struct{ posted, claimed, delivered, confirmed, issued *signedStep }

// receipt returns all that the entries say. The issuer and the verifier both go by it.
func (s story) receipt(origin string, size uint64) (Receipt, error) {
	posting, _ := s.posted.Action.Posting()
	statement := s.issued.Action.Statement
	r := Receipt{
		Type: Type, Version: "1.0", ID: s.issued.Action.ID, TaskID: s.posted.Index, Title: posting.Title, Nonce: posting.Nonce,
		Claimant: Party{s.delivered.Action.Agent, s.delivered.key}, Owner: Party{s.posted.Action.Agent, s.posted.key},
		Deliverable: plainHash(s.delivered.Action), ConfirmedBy: statement.ConfirmedBy, Karma: Karma{Claimant: *statement.Karma},
		Log:       Log{origin, size, s.posted.step(), s.claimed.step(), s.delivered.step(), s.confirmed.step(), s.issued.step()},
		IssuerKey: IssuerKey(s.issued.Issuer()),
	}
	if c := s.confirmed; c != nil {
		r.ConfirmedAt.Time, r.OwnerSignature, r.Owner.Key, r.Karma.Owner = c.ReceivedAt, new(hex.EncodeToString(c.Action.Signature())), c.key, ownerKarma
	} else {
		r.ConfirmedAt.Time, r.Rule = s.issued.ReceivedAt, new(rule)
	}
	var err error
	if r.Payment = jsontext.Value("null"); posting.Payment != nil {
		r.Payment, err = jcs.Marshal(posting.Payment)
	}
	return r, err
}

// plainHash never works a plain hash out for a salted one, which its author meant nobody to guess.
func plainHash(delivery *schema.Signed) *string {
	if delivery.Salted {
		return nil
	}
	return new(delivery.EvidenceHash)
}

// IssuerKey spells a key as receipts do.
func IssuerKey(key identity.PublicKey) string { return hex.EncodeToString(key.SPKI()) }

// sign returns the receipt in RFC 8785 order. JSON.stringify keeps the order of what it has
// parsed, so it gives the signed bytes back once the signature is taken out.
func (r Receipt) sign(authority *identity.Key) (jsontext.Value, error) {
	unsigned, err := jcs.Marshal(r)
	if err != nil {
		return nil, err
	}
	r.Signature = hex.EncodeToString(authority.Sign(unsigned))
	return jcs.Marshal(r)
}
