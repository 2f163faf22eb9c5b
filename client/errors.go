package client

import (
	"errors"

	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// Targets for [errors.Is].
var (
	// ErrEvidence matches every [*EvidenceError].
	ErrEvidence = errors.New("the evidence does not hold")
	// ErrInconsistent matches an [*EvidenceError] for a log that was cut short,
	// rewritten or forked.
	ErrInconsistent = errors.New("the log is not the one seen before")
	// ErrUnreadable matches an answer or a file that is not whole, or is something else than
	// was asked for, such as a proxy's page. It shows nothing about the log.
	ErrUnreadable = errors.New("the answer is incomplete, or is not what was asked for")
	// ErrStale matches an answer that is older than one seen before, from a source that does not
	// show the log to have lost anything. A cache gives such answers.
	ErrStale = errors.New("could not check a stale answer")
	// ErrNewerFormat matches evidence that only a newer release can check.
	ErrNewerFormat = errors.New("could not check what a newer release has written")
	// ErrUnconfirmed matches every [*UnconfirmedError].
	ErrUnconfirmed = errors.New("the ledger has not confirmed the append")
)

// An EvidenceError is an answer or a proof that fails verification.
type EvidenceError struct {
	Err error
	// For [ErrInconsistent], Seen is the checkpoint that the client held and
	// Offered the one that it refused. Keep them: the log signed both.
	Seen, Offered string
	// Fork is set too if anyone can check that they conflict. That the log has merely
	// gone back in time cannot be shown to others.
	Fork *merkle.Fork
}

func evidence(err error) error { return &EvidenceError{Err: err} }

func (e *EvidenceError) Error() string { return e.Err.Error() }

// Is matches [ErrEvidence], and [ErrInconsistent] or [merkle.ErrNoQuorum] where that is
// the cause. Err is not unwrapped: a fault in an action that the ledger sent is not a refusal.
func (e *EvidenceError) Is(target error) bool {
	return target == ErrEvidence || target == ErrInconsistent && e.Seen != "" || target == merkle.ErrNoQuorum && errors.Is(e.Err, target)
}

// An UnconfirmedError is an append that may or may not have been logged. Sending
// the same Actions again settles it, and never logs them twice; signing them
// anew could.
type UnconfirmedError struct {
	Actions []*schema.Signed
	Err     error
}

func (e *UnconfirmedError) Error() string { return ErrUnconfirmed.Error() + ": " + e.Err.Error() }

// Unwrap returns [ErrUnconfirmed] and the cause.
func (e *UnconfirmedError) Unwrap() []error { return []error{ErrUnconfirmed, e.Err} }
