package client

import (
	"errors"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// An Option adds to an action. Whatever it adds is permanent.
type Option func(*draft)

// DependsOn names the actions that this one relied on.
func DependsOn(refs ...Ref) Option {
	return func(d *draft) {
		for _, r := range refs {
			if id := d.refer(r); !slices.Contains(d.Dependencies, id) {
				d.Dependencies = append(d.Dependencies, id)
			}
		}
	}
}

// InRun groups the action with the others of one job.
func InRun(id string) Option { return func(d *draft) { d.RunID = id } }

// WithID gives the action an id of the caller's own.
func WithID(id string) Option { return func(d *draft) { d.ID = id } }

// Label gives the agent a readable name. Nothing vouches for it.
func Label(name string) Option { return func(d *draft) { d.AgentLabel = name } }

// Reporting says that the words are those of a party without a key: a "human",
// "tool" or "system" of that name.
func Reporting(kind, name string) Option {
	return func(d *draft) { d.Source = &schema.Source{Kind: kind, Name: name} }
}

// Trace adds a W3C trace id and span id.
func Trace(traceID, spanID string) Option {
	return func(d *draft) { d.TraceID, d.SpanID = traceID, spanID }
}

// Metadata adds an object that the ledger does not judge. It can never be
// erased, so it is no place for a payload.
func Metadata(metadata map[string]any) Option { return func(d *draft) { d.Metadata = metadata } }

// LogWithin lets the action reach the ledger up to that long after it is signed.
func LogWithin(wait time.Duration) Option { return func(d *draft) { d.logWithin = wait } }

// Because gives a statement its reason.
func Because(reason Content) Option {
	return func(d *draft) {
		if d.content.send || d.content.hash != "" {
			d.err = errors.New("the option Because is for statements; this action has its content already")
		}
		d.content = reason
	}
}

// Deadline says when a COMMIT or DELEGATE is due.
func Deadline(due time.Time) Option { return func(d *draft) { d.Deadline = schema.FormatTime(due) } }

// Beneficiary names the agent to whom a COMMIT is owed.
func Beneficiary(agent string) Option { return func(d *draft) { d.BeneficiaryID = agent } }

// Under makes a DELEGATE part of a delegation that the agent has received. If the
// parent is held and has a deadline, that is the default for this one.
func Under(parent Ref) Option {
	return func(d *draft) {
		if d.ParentID = d.refer(parent); d.err != nil {
			return
		}
		if _, held := parent.ref(); held != nil && d.Deadline == "" {
			d.Deadline = held.Deadline
		}
	}
}

// Edit changes any member that has no option of its own, such as scope, poc or
// extensions. The timestamp and the content's hash are filled in afterwards.
func Edit(change func(*schema.Action)) Option { return func(d *draft) { change(&d.Action) } }
