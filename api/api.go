// Package api holds the requests and answers of the HTTP interface, shared by
// the server and the client. Errors are those of package problem.
package api

import (
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// The number of items on a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// A Time is an instant on the ledger's clock, spelled as received_at is.
type Time struct{ time.Time }

func (t Time) String() string { return schema.FormatTime(t.Time) }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return jsontext.AppendQuote(nil, t.String()) }

// Ledger is the answer to GET /v1/ledger.
type Ledger struct {
	Origin         string `json:"origin"`
	LogKey         string `json:"log_key"`
	Authority      string `json:"authority"`
	MaxSkewSeconds int    `json:"max_skew_seconds"`
	Time           Time   `json:"time"`
	Limits         Limits `json:"limits"`
	// OnHold says that the log may have later entries than this ledger shows.
	OnHold bool `json:"on_hold,omitzero"`
}

// Limits are the sizes past which a request is refused.
type Limits struct {
	ActionBytes  int `json:"action_bytes"`
	Nesting      int `json:"nesting"`
	Dependencies int `json:"dependencies"`
	BatchActions int `json:"batch_actions"`
	RequestBytes int `json:"request_bytes"`
	PageItems    int `json:"page_items"`
	ContentBytes int `json:"content_bytes"`
}

// A Result says where the log holds an action.
type Result struct {
	ActionID   string `json:"action_id"`
	Index      uint64 `json:"index"`
	ReceivedAt Time   `json:"received_at"`
	// Duplicate: the log held this very action already.
	Duplicate bool `json:"duplicate,omitzero"`
	// Content says what became of content that was sent with the action.
	Content ContentStatus `json:"content,omitzero"`
	// Inclusion leads from the entry to the root of the answer's checkpoint.
	Inclusion []merkle.Hash `json:"inclusion,omitzero"`
}

// Proofs says which results of a batch get an inclusion proof.
type Proofs string

// A batch's new entries are consecutive, so the proofs of their ends prove them all.
const (
	NoProofs  Proofs = "false"
	AllProofs Proofs = "true"
	// EndProofs are those of the first and the last new entry, and of each duplicate.
	EndProofs Proofs = "ends"
)

// Pick returns the results that get a proof.
func (p Proofs) Pick(results []Result) (picked []*Result) {
	first, last := uint64(math.MaxUint64), uint64(0)
	for _, r := range results {
		if !r.Duplicate {
			first, last = min(first, r.Index), max(last, r.Index)
		}
	}
	for i := range results {
		if r := &results[i]; p == AllProofs || p == EndProofs && (r.Duplicate || r.Index == first || r.Index == last) {
			picked = append(picked, r)
		}
	}
	return picked
}

// Appended is the answer to POST /v1/actions.
type Appended struct {
	Result
	Checkpoint string `json:"checkpoint"`
}

// Stated is the answer to POST /v1/statements.
type Stated struct {
	Appended
	// Action is the statement as the authority signed it.
	Action jsontext.Value `json:"action"`
}

// Batch is the answer to POST /v1/actions/batch.
type Batch struct {
	Checkpoint string   `json:"checkpoint"`
	Results    []Result `json:"results"`
}

// An Item is a logged action and its state.
type Item struct {
	// Action is the action as logged, with every member that was signed.
	Action     jsontext.Value `json:"action"`
	Index      uint64         `json:"index"`
	ReceivedAt Time           `json:"received_at"`
	State      dag.State      `json:"state"`
	// Content is there for a token with the content scope.
	Content *Content `json:"content,omitzero"`
	// Inclusion leads from the entry to the root of the answer's checkpoint.
	Inclusion []merkle.Hash `json:"inclusion,omitzero"`
}

// A ContentStatus says whether the ledger has an action's content.
type ContentStatus string

// The statuses of content.
const (
	Stored      ContentStatus = "stored"
	Erased      ContentStatus = "erased"
	NeverStored ContentStatus = "never_stored"
)

// SaltHeader carries the salt, in hex, beside content that is a body of its own.
const SaltHeader = "Pocc-Salt"

// Content is an item's content, or why there is none.
type Content struct {
	Status ContentStatus `json:"status"`
	schema.ContentJSON
	// Omitted: the page had no room left for it, so it takes a request of its own.
	Omitted bool `json:"omitted,omitzero"`
	// ErasedBy is the id of an erasure that covers it.
	ErasedBy string `json:"erased_by,omitzero"`
	// PurgedAt takes the place of ErasedBy if the operator has purged it, which is not logged.
	PurgedAt Time `json:"purged_at,omitzero"`
}

// Found is the answer to GET /v1/actions/{id}. It has a checkpoint, and its item
// an inclusion proof, if proofs were asked for.
type Found struct {
	Item
	Checkpoint string `json:"checkpoint,omitzero"`
}

// Proof is the answer to GET /v1/proofs/inclusion and /v1/proofs/consistency.
type Proof struct {
	Hashes []merkle.Hash `json:"hashes"`
}

// Shown is the answer to POST /v1/checkpoints.
type Shown struct {
	// Known is false if the ledger does not have that tree. It is then on hold.
	Known bool `json:"known"`
}

// A Clock is the body of POST /v1/clock, and with the ledger's time its answer.
type Clock struct {
	Time Time `json:"time"`
}
