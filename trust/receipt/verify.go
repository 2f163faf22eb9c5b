package receipt

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/internal/jcs"
)

// Verified is a receipt that has passed [Verify].
type Verified struct {
	Receipt
	// Checkpoint is the tree that holds all its steps.
	Checkpoint merkle.Checkpoint
	// Deadline is the one that the owner signed, or the zero Time.
	Deadline time.Time

	document []byte
}

// MarshalJSON returns the receipt as it was signed, to be handed on.
func (v Verified) MarshalJSON() ([]byte, error) { return v.document, nil }

// Late reports whether the log received the work after the deadline.
func (v Verified) Late() bool {
	return dag.Node{Deadline: v.Deadline}.IsPastDeadline(v.Log.Delivered.ReceivedAt.Time)
}

// ChangedKeys names the parties that ended their part with another key than they began it with. The receipt does not
// show whether the party rotated its key, or the operator gave its name to another.
func (v Verified) ChangedKeys() (parties []string) {
	if l := v.Log; l.Confirmed != nil && l.Confirmed.Key != l.Posted.Key {
		parties = append(parties, v.Owner.Name)
	}
	if v.Log.Delivered.Key != v.Log.Claimed.Key {
		parties = append(parties, v.Claimant.Name)
	}
	return parties
}

// SpeaksUntil returns the time of the newest entry that the receipt shows. It takes in every
// dispute and theft that was logged before then, and may lack any that came later.
func (v Verified) SpeaksUntil() time.Time {
	until := v.Log.Issued.ReceivedAt.Time
	for _, dispute := range v.Disputes {
		if dispute.ReceivedAt.After(until) {
			until = dispute.ReceivedAt.Time
		}
	}
	return until
}

// Verify checks a receipt with no network: that a log in the policy holds each step, that
// the owner and the claimant signed theirs, that the receipt says just what those do, and
// that the authority of that log signed it. The key in the receipt is never taken on trust.
//
// Which key a name had is the issuer's word, which an audit or a bundle checks.
func Verify(policy *merkle.Policy, document []byte) (Verified, error) {
	// The signature is over the RFC 8785 form, so that is what is read. On its way here the receipt
	// may have been spelled anew: A2A's Python SDK reorders members, and writes 533 as 533.0.
	canonical := jsontext.Value(slices.Clone(document))
	err := canonical.Canonicalize()
	v := Verified{document: canonical}
	if err == nil {
		err = json.Unmarshal(canonical, &v.Receipt)
	}
	if err != nil || v.Type != Type {
		return Verified{}, book.Falsef("not a %s of a poccd ledger: %w", Type, cmp.Or(err, errors.New("its type is another")))
	}
	s, err := v.readStory(policy)
	if err != nil {
		return Verified{}, err
	}
	unsigned, err := jcs.Without(canonical, "signature")
	if signature, misspelled := hex.DecodeString(v.Signature); err != nil || misspelled != nil || !s.issued.Issuer().Verify(unsigned, signature) {
		return Verified{}, book.Falsef("the receipt is not signed by the authority of %s: it was changed, or is another's work", v.Checkpoint.Origin)
	}
	if err := s.check(v.Checkpoint.Origin); err != nil {
		return Verified{}, book.Falsef("%w", err)
	}
	proved, err := s.receipt(v.Checkpoint.Origin, v.Checkpoint.Size)
	proved.Disputed, proved.Disputes, proved.StolenKey = v.Disputed, v.Disputes, v.StolenKey
	proved.Signature = v.Signature
	if err == nil {
		err = book.CheckSame(v.Receipt, proved)
	}
	if err != nil {
		return Verified{}, err
	}
	if deadline := s.posted.Action.Deadline; deadline != "" {
		v.Deadline = schema.Instant(deadline)
	}
	return v, nil
}

func (v *Verified) readStory(policy *merkle.Policy) (s story, err error) {
	l := v.Log
	if l.Posted == nil || l.Claimed == nil || l.Delivered == nil || l.Issued == nil {
		return s, book.Falsef("the receipt has no proofs, so nothing but its own key vouches for it")
	}
	s.issued = &signedStep{key: l.Issued.Key}
	if s.issued.Proven, v.Checkpoint, err = book.VerifyStatement(policy, l.Issued.Proof, schema.ReceiptIssue); err != nil {
		return s, fmt.Errorf("the receipt's own proof: %w", err)
	}
	for _, part := range []struct {
		name string
		step *Step
		into **signedStep
	}{{"posted", l.Posted, &s.posted}, {"claimed", l.Claimed, &s.claimed}, {"delivered", l.Delivered, &s.delivered}, {"confirmed", l.Confirmed, &s.confirmed}} {
		if part.step == nil {
			continue
		}
		proven, under, err := book.VerifyProof(policy, part.step.Proof)
		if err == nil && (under.Origin != v.Checkpoint.Origin || under.Head != v.Checkpoint.Head) {
			err = book.Falsef("it is under another tree than the receipt's own")
		}
		if err != nil {
			return s, fmt.Errorf("the proof in log/%s: %w", part.name, err)
		}
		*part.into = &signedStep{proven, part.step.Key}
	}
	return s, nil
}

// check holds the entries against each other, so that not even the issuer can put a receipt
// together from the parts of different tasks.
func (s story) check(origin string) error {
	task, issued := s.posted.Action, s.issued.Action.Statement
	posting, posted := task.Posting()
	states := func(step *signedStep, t schema.StatementType) bool {
		return step.Action.Statement != nil && step.Action.Statement.Type == t && step.Action.Statement.TaskID == task.ID
	}
	byOwner := s.confirmed != nil
	switch {
	case !posted || issued.TaskID != task.ID:
		return errors.New("log/posted is not the offer that the receipt is for")
	case !states(s.claimed, schema.TaskClaim) || s.claimed.Action.Agent == task.Agent:
		return errors.New("log/claimed is not another agent's claim of the task")
	case s.delivered.Action.CommitmentID != task.ID || s.delivered.Action.Agent != s.claimed.Action.Agent:
		return errors.New("log/delivered is not the claimant's delivery of the task")
	case byOwner != (issued.ConfirmedBy == schema.ByOwner):
		return errors.New("log/confirmed does not fit confirmed_by")
	case byOwner && (!states(s.confirmed, schema.TaskReview) || s.confirmed.Action.Agent != task.Agent || s.confirmed.Action.Statement.Verdict != schema.Accepted):
		return errors.New("log/confirmed is not the owner's acceptance of the work")
	case byOwner && *issued.Karma != s.confirmed.Action.Award(posting), !byOwner && *issued.Karma != posting.MaxKarma():
		return errors.New("the karma is not what the owner has signed")
	case !byOwner && (task.Agent != s.issued.Action.Agent || s.issued.ReceivedAt.Before(s.delivered.ReceivedAt.Add(posting.Grace()))):
		return errors.New("a rule may confirm only the operator's own task, after its grace period")
	}
	var before []*signedStep
	for _, step := range []*signedStep{s.posted, s.claimed, s.delivered, s.confirmed, s.issued} {
		if step == nil {
			continue
		}
		if err := step.check(origin, before); err != nil {
			return fmt.Errorf("entry %d %w", step.Index, err)
		}
		before = append(before, step)
	}
	return nil
}

func (s *signedStep) check(origin string, before []*signedStep) error {
	key, _ := identity.ParseDID(s.key) // no key verifies nothing
	if !s.Action.SignedBy(key, origin) || identity.IsDID(s.Action.Agent) && s.Action.Agent != s.key {
		return errors.New("is not signed by the key that the receipt gives for it")
	}
	for _, earlier := range before {
		if earlier.Index >= s.Index {
			return fmt.Errorf("should come after entry %d", earlier.Index)
		}
		if pin, pinned := s.Action.Pins[earlier.Action.ID]; pinned && pin != earlier.Action.Pin() {
			return fmt.Errorf("was signed for another action than entry %d", earlier.Index)
		}
	}
	return nil
}
