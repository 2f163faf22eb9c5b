package receipt

import (
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A Status says how far a task has got.
type Status string

// The statuses. A task is closed if it was cancelled, declined or failed.
const (
	Open      Status = "open"
	Claimed   Status = "claimed"
	Delivered Status = "delivered"
	Confirmed Status = "confirmed"
	Rejected  Status = "rejected"
	Closed    Status = "closed"
)

// Statuses lists every status.
var Statuses = []Status{Open, Claimed, Delivered, Confirmed, Rejected, Closed}

// A Task is an offer on the board. Its status and claimant are the ledger's word.
type Task struct {
	// ID is the index of the offer in the log.
	ID       uint64 `json:"task_id"`
	ActionID string `json:"action_id"`
	Owner    string `json:"owner"`
	schema.Posting
	PostedAt api.Time `json:"posted_at"`
	Deadline string   `json:"deadline,omitzero"`
	// Official says that the owner is the operator, so that a rule may confirm the work.
	Official    bool    `json:"official"`
	Status      Status  `json:"status"`
	Claimant    string  `json:"claimant,omitzero"`
	Deliverable *string `json:"deliverable_sha256,omitzero"`
	ReceiptID   string  `json:"receipt_id,omitzero"`

	// A single task comes with these, as far as the ledger has them and the caller may see them.
	Description *schema.ContentJSON `json:"description,omitzero"`
	Delivery    *schema.ContentJSON `json:"delivery,omitzero"`

	Proof         string `json:"proof"`
	DeliveryProof string `json:"delivery_proof,omitzero"`

	// The actions that a client has verified, with their content.
	offer, delivery *schema.Signed
}

// fill sets what the proved actions say. Delivery may be nil.
func (t *Task) fill(offer book.Proven, delivery *book.Proven) {
	t.ID, t.ActionID, t.Owner, t.PostedAt.Time, t.Deadline = offer.Index, offer.Action.ID, offer.Action.Agent, offer.ReceivedAt, offer.Action.Deadline
	t.Posting, _ = offer.Action.Posting()
	t.Karma, t.Proof, t.offer, t.Deliverable = new(t.MaxKarma()), offer.Proof, offer.Action, nil
	if delivery != nil {
		t.Claimant, t.Deliverable, t.DeliveryProof, t.delivery = delivery.Action.Agent, plainHash(delivery.Action), delivery.Proof, delivery.Action
	}
}

func (t *Task) verify(policy *merkle.Policy) error {
	answer := *t
	offer, _, err := book.VerifyProof(policy, t.Proof)
	if err != nil {
		return err
	}
	var delivery *book.Proven
	if t.DeliveryProof != "" {
		delivery = &book.Proven{}
		if *delivery, _, err = book.VerifyProof(policy, t.DeliveryProof); err != nil {
			return err
		}
	}
	if _, posted := offer.Action.Posting(); !posted || delivery != nil && delivery.Action.CommitmentID != offer.Action.ID {
		return book.Falsef("the proofs are not of an offer on the board and its delivery")
	}
	t.fill(offer, delivery)
	if t.offer, err = attach(t.offer, t.Description); err != nil {
		return err
	}
	if t.delivery, err = attach(t.delivery, t.Delivery); err != nil {
		return err
	}
	return book.CheckSame(answer, t)
}

func attach(action *schema.Signed, spelled *schema.ContentJSON) (*schema.Signed, error) {
	if spelled == nil {
		return action, nil
	}
	if content, refusal := spelled.Content(); refusal == nil && action != nil {
		if with, err := action.With(content); err == nil {
			return with, nil
		}
	}
	return nil, book.Falsef("the task comes with other content than its actions name")
}

// Text returns the description and the delivered work, each nil if it did not come with the task.
func (t Task) Text() (description, work []byte) { return dataOf(t.offer), dataOf(t.delivery) }

func dataOf(action *schema.Signed) []byte {
	if action == nil || action.Attached == nil {
		return nil
	}
	return action.Attached.Data
}

// An OfficialTask is the body of POST /api/tasks: a task of the operator's own.
type OfficialTask struct {
	// Its nonce is made by the ledger unless it is given. With one, it is safe to repeat.
	schema.Posting
	Description string `json:"description"`
	Deadline    string `json:"deadline,omitzero"`
}
