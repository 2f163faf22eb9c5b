package schema

import (
	"encoding/hex"

	"github.com/pocc-ledger/pocc/identity"
)

// A StatementType says what an ASSERT tells the ledger itself.
type StatementType string

// The statement types of rules version 1.
const (
	LedgerGenesis    StatementType = "ledger.genesis"
	LedgerRules      StatementType = "ledger.rules"
	LedgerRetire     StatementType = "ledger.retire"
	KeyBind          StatementType = "key.bind"
	KeyRotate        StatementType = "key.rotate"
	KeyRevoke        StatementType = "key.revoke"
	ContentErase     StatementType = "content.erase"
	Dispute          StatementType = "dispute"
	ChallengeResolve StatementType = "challenge.resolve"
	TaskClaim        StatementType = "task.claim"
	TaskClose        StatementType = "task.close"
	TaskReview       StatementType = "task.review"
	RunClose         StatementType = "run.close"
	RecordIssue      StatementType = "record.issue"
	RecordRevoke     StatementType = "record.revoke"
	StampIssue       StatementType = "stamp.issue"
	StampRevoke      StatementType = "stamp.revoke"
	PassportIssue    StatementType = "passport.issue"
	PassportRevoke   StatementType = "passport.revoke"
	HandshakeResult  StatementType = "handshake.result"
	AgentReport      StatementType = "agent.report"
	AgentClear       StatementType = "agent.clear"
	AgentAlive       StatementType = "agent.alive"
	AgentProfile     StatementType = "agent.profile"
	DetectorAppoint  StatementType = "detector.appoint"
	DetectorDismiss  StatementType = "detector.dismiss"
	ReceiptIssue     StatementType = "receipt.issue"
)

// StatementTypes lists the statement types.
var StatementTypes = []StatementType{
	LedgerGenesis, LedgerRules, LedgerRetire, KeyBind, KeyRotate, KeyRevoke, ContentErase,
	Dispute, ChallengeResolve, TaskClaim, TaskClose, TaskReview, RunClose,
	RecordIssue, RecordRevoke, StampIssue, StampRevoke, PassportIssue, PassportRevoke, HandshakeResult,
	AgentReport, AgentClear, AgentAlive, AgentProfile, DetectorAppoint, DetectorDismiss, ReceiptIssue,
}

// An Outcome is how a statement says that something ended.
type Outcome string

// The outcomes, and the verdicts of a review.
const (
	Upheld    Outcome = "upheld"    // challenge.resolve
	Withdrawn Outcome = "withdrawn" // challenge.resolve
	Failed    Outcome = "failed"    // task.close, run.close, handshake.result
	Declined  Outcome = "declined"  // task.close
	Cancelled Outcome = "cancelled" // task.close
	Succeeded Outcome = "succeeded" // run.close, handshake.result
	Accepted  Outcome = "accepted"  // task.review
	Rejected  Outcome = "rejected"  // task.review
)

// Who has confirmed the work in a receipt.
const (
	ByOwner Outcome = "owner"
	ByRule  Outcome = "rule"
)

// The categories of a report. Detectors are appointed for the last two.
const (
	Malicious        Outcome = "malicious"
	PaymentFraud     Outcome = "payment_fraud"
	SandboxViolation Outcome = "sandbox_violation"
)

// A Statement is the content of an ASSERT that the rules act on. The ASSERT's
// content_hash is the SHA-256 of the statement's RFC 8785 form.
type Statement struct {
	Type       StatementType `json:"type"`
	ReasonHash string        `json:"reason_hash,omitzero"`

	TaskID      string  `json:"task_id,omitzero"`
	TargetID    string  `json:"target_action_id,omitzero"`
	ChallengeID string  `json:"challenge_id,omitzero"`
	Outcome     Outcome `json:"outcome,omitzero"`
	Verdict     Outcome `json:"verdict,omitzero"`

	Name        string `json:"name,omitzero"`
	Key         string `json:"key,omitzero"`
	Possession  string `json:"possession,omitzero"`
	StolenSince string `json:"stolen_since,omitzero"`

	// An erasure has one of these, or TargetID.
	RunID  string `json:"run_id,omitzero"`
	Agent  string `json:"agent_id,omitzero"`
	Before string `json:"before,omitzero"`

	// What a [Series] issues has a Serial, an Agent, a Key and a Body. Its revocation
	// has the Serial, a TargetID and a Reason, which is public and permanent.
	Serial string `json:"serial,omitzero"`
	Body   any    `json:"body,omitzero"`
	Reason string `json:"reason,omitzero"`

	Category    Outcome `json:"category,omitzero"`
	ConfirmedBy Outcome `json:"confirmed_by,omitzero"`
	Karma       *uint64 `json:"karma,omitzero"`
	Tier        string  `json:"tier,omitzero"`

	Origin         string `json:"origin,omitzero"`
	LogKey         string `json:"log_key,omitzero"`
	Rules          uint64 `json:"rules,omitzero"`
	MaxSkewSeconds uint64 `json:"max_skew_seconds,omitzero"`
	Successor      string `json:"successor,omitzero"`
}

// PossessionMessage returns what a key signs to agree to being bound to a name.
// Without that, a name could claim a stranger's key, and so bar it.
func PossessionMessage(origin, name, key string) []byte {
	return []byte("pocc-key/v1\n" + origin + "\n" + name + "\n" + key)
}

// Possession returns the possession member with which key is bound to name.
func Possession(origin, name string, key *identity.Key) string {
	return hex.EncodeToString(key.Sign(PossessionMessage(origin, name, key.DID())))
}

// Possessed reports whether the statement's key has agreed to be bound to name.
func (s *Statement) Possessed(origin, name string) bool {
	key, _ := identity.ParseDID(s.Key) // no key verifies nothing
	signature, _ := hex.DecodeString(s.Possession)
	return key.Verify(PossessionMessage(origin, name, s.Key), signature)
}
