// Package problem is the one error type that the rules, the server and the
// client share. On the wire it is an RFC 9457 problem document.
//
// Test for a kind of refusal with [errors.Is], and read its particulars with
// [errors.As]:
//
//	var p *problem.Error
//	if errors.Is(err, problem.AlreadyClosed) && errors.As(err, &p) {
//		log.Printf("%s closed the task first", p.Winner)
//	}
package problem

import (
	"fmt"
	"slices"
)

// A Code names a kind of refusal. It is an error, so that it can be the target
// of [errors.Is].
type Code string

// Why an action is refused, in the order in which the checks run.
const (
	TooLarge          Code = "too_large"
	MalformedJSON     Code = "malformed_json"
	InvalidAction     Code = "invalid_action"
	UnknownAgent      Code = "unknown_agent"
	KeyRevoked        Code = "key_revoked"
	BadSignature      Code = "bad_signature"
	IDConflict        Code = "id_conflict"
	TimestampSkew     Code = "timestamp_skew"
	DependencyCycle   Code = "dependency_cycle"
	UnknownReference  Code = "unknown_reference"
	ReferenceMismatch Code = "reference_mismatch"
	TimestampOrder    Code = "timestamp_order"
	InvalidTransition Code = "invalid_transition"
	NotPermitted      Code = "not_permitted"
	AlreadySuperseded Code = "already_superseded"
	AlreadyClosed     Code = "already_closed"
	AlreadyClaimed    Code = "already_claimed"
)

// Why a request is refused, whatever actions it holds.
const (
	BadRequest       Code = "bad_request"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	NotFound         Code = "not_found"
	MethodNotAllowed Code = "method_not_allowed"
	RateLimited      Code = "rate_limited"
	Internal         Code = "internal"
	Unavailable      Code = "unavailable"
)

// Why content is not taken, or not given.
const (
	ContentMismatch  Code = "content_mismatch"
	ContentErased    Code = "content_erased"
	ContentNotStored Code = "content_not_stored"
)

// Why a service of the operator's refuses.
const (
	InvalidBundle Code = "invalid_bundle"
	// BadChallenge is a nonce that is not the ledger's, has expired or has been used.
	BadChallenge Code = "bad_challenge"
)

func (c Code) Error() string { return string(c) }

// Status is the HTTP status that goes with the code.
func (c Code) Status() int {
	switch c {
	case MalformedJSON, InvalidAction, BadRequest:
		return 400
	case Unauthorized:
		return 401
	case Forbidden:
		return 403
	case NotFound, ContentNotStored:
		return 404
	case MethodNotAllowed:
		return 405
	case IDConflict:
		return 409
	case ContentErased:
		return 410
	case TooLarge:
		return 413
	case RateLimited:
		return 429
	case Internal:
		return 500
	case Unavailable:
		return 503
	default:
		return 422
	}
}

// An Error says what was refused and how to put it right.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Field is a JSON pointer to the member at fault.
	Field string `json:"field,omitzero"`
	// Parameter is the query parameter at fault.
	Parameter string `json:"parameter,omitzero"`
	// Winner is the action that won the race, for the already_* codes.
	Winner string `json:"winner,omitzero"`
	// NotBefore is the earliest timestamp that would do, for timestamp_order.
	NotBefore string `json:"not_before,omitzero"`
	// Message is what the ledger expected to be signed, for bad_signature.
	Message string `json:"message,omitzero"`
	// Errors lists the members at fault in a refused batch.
	Errors []Member `json:"errors,omitzero"`
}

// A Member is one refused action of a batch.
type Member struct {
	// Position is the action's place in the request, from 0.
	Position int `json:"position"`
	Error
}

// New returns an Error whose detail is formatted as by [fmt.Sprintf].
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// At is [New] for a fault in the member at the JSON pointer field.
func At(field string, code Code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Field = field
	return e
}

// BadParameter reports a query parameter that cannot be used.
func BadParameter(name, format string, args ...any) *Error {
	e := New(BadRequest, "parameter %q %s", name, fmt.Sprintf(format, args...))
	e.Parameter = name
	return e
}

// Batch returns the refusal of a whole batch, which reads as its first
// failure. There must be at least one.
func Batch(failures []Member) *Error {
	slices.SortFunc(failures, func(a, b Member) int { return a.Position - b.Position })
	e := failures[0].Error
	e.Detail = fmt.Sprintf("nothing was appended; the action at position %d was refused: %s", failures[0].Position, e.Detail)
	e.Errors = failures
	return &e
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Detail }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }
