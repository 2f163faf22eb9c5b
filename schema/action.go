// Package schema says what an action, a statement and a log entry are.
//
// An action is a JSON object that fits one of the embedded JSON Schemas. Its
// canonical bytes are its RFC 8785 form, and its signature is Ed25519 over
//
//	"pocc-action/v1\n" + origin + "\n" + RFC8785(action without "signature")
//
// An entry, the leaf of the log's tree, is
//
//	{"action":RFC8785(action),"received_at":"2027-01-02T07:04:18.123Z"}
//
// An [Action] is a draft, or a view of a [Signed] action. Only the bytes of the
// Signed are ever hashed, stored or sent, so members that this package does not
// know are never lost.
package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"time"
)

// The limits on input.
const (
	MaxActionSize   = 48_000 // canonical bytes; other people's proof readers stop just above it
	MaxNesting      = 32     // the action itself is level 1
	MaxDependencies = 256
	MaxIDSize       = 256 // bytes in an id or a label
	MaxBatch        = 1000
	MaxRequestSize  = 16 << 20
	MaxContentSize  = 8 << 20
	MaxLogBy        = 30 * 24 * time.Hour // from timestamp to log_by
)

// A Type is one of PoCC's seven atomic actions.
type Type string

// The action types.
const (
	Assert    Type = "ASSERT"
	Challenge Type = "CHALLENGE"
	Revise    Type = "REVISE"
	Commit    Type = "COMMIT"
	Delegate  Type = "DELEGATE"
	Fulfill   Type = "FULFILL"
	Reason    Type = "REASON"
)

// Types lists the action types.
var Types = []Type{Assert, Challenge, Revise, Commit, Delegate, Fulfill, Reason}

// Offer is the DelegateID of a task that any agent may claim.
const Offer = "*"

// An Action holds the members of an action, all but its signature. Times are
// kept as written.
type Action struct {
	ID        string `json:"action_id,omitzero"`
	Type      Type   `json:"action_type,omitzero"`
	Agent     string `json:"agent_id,omitzero"`
	Timestamp string `json:"timestamp,omitzero"`

	// ASSERT
	ContentHash string     `json:"content_hash,omitzero"`
	Statement   *Statement `json:"statement,omitzero"`
	// CHALLENGE
	TargetID     string `json:"target_action_id,omitzero"`
	ReasonHash   string `json:"reason_hash,omitzero"`
	ChallengerID string `json:"challenger_id,omitzero"`
	// REVISE
	OriginalID     string `json:"original_action_id,omitzero"`
	NewContentHash string `json:"new_content_hash,omitzero"`
	// COMMIT
	CommitmentHash string `json:"commitment_hash,omitzero"`
	Conditions     any    `json:"conditions,omitzero"`
	BeneficiaryID  string `json:"beneficiary_id,omitzero"`
	// COMMIT and DELEGATE
	Deadline string `json:"deadline,omitzero"`
	// DELEGATE
	DelegateID string         `json:"delegate_id,omitzero"`
	TaskHash   string         `json:"task_hash,omitzero"`
	Scope      map[string]any `json:"scope,omitzero"`
	ParentID   string         `json:"parent_delegation_id,omitzero"`
	// FULFILL
	CommitmentID string `json:"commitment_id,omitzero"`
	EvidenceHash string `json:"evidence_hash,omitzero"`
	// REASON
	ReasoningHash string         `json:"reasoning_hash,omitzero"`
	PoC           map[string]any `json:"poc,omitzero"`

	Dependencies []string          `json:"dependencies,omitzero"`
	Pins         map[string]string `json:"pins,omitzero"`
	RunID        string            `json:"run_id,omitzero"`
	LogBy        string            `json:"log_by,omitzero"`
	Salted       bool              `json:"salted,omitzero"`
	Source       *Source           `json:"source,omitzero"`
	AgentLabel   string            `json:"agent_label,omitzero"`
	TraceID      string            `json:"trace_id,omitzero"`
	SpanID       string            `json:"span_id,omitzero"`
	Metadata     map[string]any    `json:"metadata,omitzero"`
	Extensions   map[string]any    `json:"extensions,omitzero"`
}

// A Source is a party without a key, whose words an agent reports.
type Source struct {
	Kind string `json:"kind"` // human, tool or system
	Name string `json:"name"`
}

// HashOf returns the SHA-256 of content, spelled as in an action.
func HashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Content returns the member that holds the hash of the action's content: its
// one hash, or for a statement its reason's.
func (a *Action) Content() *string {
	if a.Statement != nil {
		return &a.Statement.ReasonHash
	}
	switch a.Type {
	case Challenge:
		return &a.ReasonHash
	case Revise:
		return &a.NewContentHash
	case Commit:
		return &a.CommitmentHash
	case Delegate:
		return &a.TaskHash
	case Fulfill:
		return &a.EvidenceHash
	case Reason:
		return &a.ReasoningHash
	default:
		return &a.ContentHash
	}
}

// A Reference is one place where an action names another.
type Reference struct {
	ID string
	// member is the JSON pointer of the place, or of the list that has it at item.
	member string
	item   int
}

const dependenciesField = "/dependencies"

// IsDependency reports whether the reference is one of the dependencies.
func (r Reference) IsDependency() bool { return r.member == dependenciesField }

// Member returns the name of the member that holds the reference.
func (r Reference) Member() string { return path.Base(r.member) }

// Field returns the JSON pointer of the reference.
func (r Reference) Field() string {
	if r.IsDependency() {
		return r.member + "/" + strconv.Itoa(r.item)
	}
	return r.member
}

// noStatement stands in for the statement of an action that has none.
var noStatement = &Statement{}

// References returns every place where the action names another. What it acts
// on comes before what it merely depends on.
func (a *Action) References() []Reference {
	s := cmp.Or(a.Statement, noStatement)
	refs := make([]Reference, 0, len(a.Dependencies)+1)
	for _, ref := range [...]Reference{
		{ID: a.TargetID, member: "/target_action_id"},
		{ID: a.OriginalID, member: "/original_action_id"},
		{ID: a.CommitmentID, member: "/commitment_id"},
		{ID: a.ParentID, member: "/parent_delegation_id"},
		{ID: s.TaskID, member: "/statement/task_id"},
		{ID: s.TargetID, member: "/statement/target_action_id"},
		{ID: s.ChallengeID, member: "/statement/challenge_id"},
	} {
		if ref.ID != "" {
			refs = append(refs, ref)
		}
	}
	for i, id := range a.Dependencies {
		refs = append(refs, Reference{ID: id, member: dependenciesField, item: i})
	}
	return refs
}

func refersTo(refs []Reference, id string) bool {
	return slices.ContainsFunc(refs, func(r Reference) bool { return r.ID == id })
}
