package handshake

// A Result is the verdict on a presentation. It is what the requester's ledger records.
type Result struct {
	// Proceed is the one thing to act on. If it is false, Reason says why.
	Proceed bool   `json:"proceed"`
	Reason  string `json:"reason,omitzero"`
	// Cause is the error behind Reason, if there is one. It may name the requester's
	// own addresses, and is not for the presenter.
	Cause string `json:"cause,omitzero"`

	// Core is the verdict of the protocol itself, and Exchange that of [ExchangeExtension].
	Core     Verdict `json:"core"`
	Exchange Verdict `json:"exchange"`

	// Tier is the one that was asked for.
	Tier Tier `json:"tier"`
	// Agent is who has been shown to present, in a form that means one agent: a name that the requester's own
	// ledger has bound to the key, NAME@ORIGIN for a name that a record of another ledger shows, and otherwise
	// the did:key.
	Agent string `json:"presenting_agent,omitzero"`
	// Claimed is what the presenter calls itself. Anyone can claim any name.
	Claimed string `json:"claimed_agent,omitzero"`
	// Key is the did:key that has signed the challenge. From T2 on, Register's Record shows it in the log Origin.
	Key      string `json:"key,omitzero"`
	Origin   string `json:"origin,omitzero"`
	Register string `json:"register,omitzero"`
	Record   string `json:"proof_record_id,omitzero"`
	Stamp    string `json:"proofstamp_id,omitzero"`
	// OperatorIs lists the parties, "presenter" and "requester", whose own operator keeps
	// the register. The record is then no independent evidence.
	OperatorIs []string `json:"register_operator_is"`
	// Unmet lists the items of the protocol's section 9 that the requester itself has not met.
	Unmet []string `json:"unmet"`

	Request      *Request      `json:"request,omitzero"`
	Presentation *Presentation `json:"presentation,omitzero"`
	// ActionID is that of the statement in the requester's ledger.
	ActionID string `json:"action_id,omitzero"`
}

// A Verdict is a part of a [Result].
type Verdict struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitzero"`

	cause    error
	distance int
}

// A Status says how a part of the check has gone.
type Status string

// The statuses. Only an extension can be absent.
const (
	Passed     Status = "passed"
	Failed     Status = "failed"
	Absent     Status = "absent"
	NotChecked Status = "not_checked"
)

var passed = Verdict{Status: Passed}

func failed(reason string, cause error) Verdict {
	return Verdict{Status: Failed, Reason: reason, cause: cause}
}

// refuse makes the result a failure for a verdict's reason, unless it has a reason already.
func (r *Result) refuse(v Verdict) {
	if r.Proceed = false; r.Reason != "" {
		return
	}
	if r.Reason = v.Reason; v.cause != nil {
		r.Cause = v.cause.Error()
	}
}
