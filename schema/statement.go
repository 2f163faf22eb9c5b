package schema

// A StatementType says what an ASSERT tells the ledger itself.
type StatementType string

// The statement types of rules version 1.
const (
	LedgerGenesis    StatementType = "ledger.genesis"
	LedgerRules      StatementType = "ledger.rules"
	LedgerRetire     StatementType = "ledger.retire"
	Dispute          StatementType = "dispute"
	ChallengeResolve StatementType = "challenge.resolve"
	TaskClaim        StatementType = "task.claim"
	TaskClose        StatementType = "task.close"
	TaskReview       StatementType = "task.review"
	RunClose         StatementType = "run.close"
)

// An Outcome is how a statement says that something ended.
type Outcome string

// The outcomes, and the verdicts of a review.
const (
	Upheld    Outcome = "upheld"    // challenge.resolve
	Withdrawn Outcome = "withdrawn" // challenge.resolve
	Failed    Outcome = "failed"    // task.close, run.close
	Declined  Outcome = "declined"  // task.close
	Cancelled Outcome = "cancelled" // task.close
	Succeeded Outcome = "succeeded" // run.close
	Accepted  Outcome = "accepted"  // task.review
	Rejected  Outcome = "rejected"  // task.review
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

	Origin         string `json:"origin,omitzero"`
	LogKey         string `json:"log_key,omitzero"`
	Rules          uint64 `json:"rules,omitzero"`
	MaxSkewSeconds uint64 `json:"max_skew_seconds,omitzero"`
	Successor      string `json:"successor,omitzero"`
}
