package api

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A Moment is the state of the ledger that an answer describes.
type Moment struct {
	Size uint64 `json:"size"`
	Time Time   `json:"time"`
}

// A Paged is one page of a longer answer. It may be short, or empty, and still
// have a NextCursor.
type Paged[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor,omitzero"`
	AsOf       Moment `json:"as_of"`
	// Checkpoint is there if proofs were asked for.
	Checkpoint string `json:"checkpoint,omitzero"`
}

// A Page is the answer to GET /v1/actions.
type Page = Paged[Item]

// A Story is the answer to GET /v1/actions/{id}/state. Each page that has a
// NextCursor goes on at GET /v1/actions, with its filter from [StoryFilters].
type Story struct {
	Found
	// Revisions is the whole chain of an assertion, itself included. A statement has none.
	Revisions  Page `json:"revisions"`
	Challenges Page `json:"challenges"`
	// Responses is all that is about the action: challenges too, and a task's
	// claim, parts, ending and review.
	Responses Page `json:"responses"`
	// Delegations are those above a DELEGATE, from the first down.
	Delegations Page `json:"delegations"`
}

// StoryFilters returns the filters of a story's pages.
func StoryFilters(id string, asOf AsOf) (revisions, challenges, responses Filter) {
	return Filter{Chain: id, AsOf: asOf}, Filter{About: id, Type: schema.Challenge, AsOf: asOf}, Filter{About: id, AsOf: asOf}
}

// An Inbox is the answer to GET /v1/agents/{id}/inbox. Each page that has a
// NextCursor goes on at GET /v1/actions, with its filter from [InboxFilters].
type Inbox struct {
	// Owes holds the agent's open tasks.
	Owes Page `json:"owes"`
	// Challenges holds those to its actions that are still open.
	Challenges Page `json:"challenges"`
	// Reviews holds the fulfilled tasks that it ordered and has not reviewed.
	Reviews Page `json:"reviews"`
}

// InboxFilters returns the filters of an inbox's pages.
func InboxFilters(agent string, asOf AsOf) (owes, challenges, reviews Filter) {
	return Filter{Performer: agent, Status: dag.Open, AsOf: asOf}, Filter{Accused: agent, Status: dag.Open, AsOf: asOf},
		Filter{Orderer: agent, Unreviewed: true, AsOf: asOf}
}

// A Step is an action of a lineage or an impact.
type Step struct {
	Item
	// Depth counts the references on a shortest way from the start, which is at 0,
	// and Via is the id of the action before this one on that way.
	Depth uint64 `json:"depth"`
	Via   string `json:"via,omitzero"`
}

// A Walk is the answer to GET /v1/actions/{id}/lineage and /impact: steps in order
// of depth.
type Walk struct {
	Paged[Step]
	// Deeper, on the last page, says that more lies beyond the depth asked for.
	Deeper bool `json:"deeper"`
}

// A Run sums up the actions that share a run_id.
type Run struct {
	ID string `json:"run_id"`
	// Agents are in the order of their first actions.
	Agents  []string               `json:"agents"`
	Actions uint64                 `json:"actions"`
	ByType  map[schema.Type]uint64 `json:"by_type"`
	// First and Last are times of receipt.
	First     Time   `json:"first"`
	Last      Time   `json:"last"`
	OpenTasks uint64 `json:"open_tasks"`
	// OpenChallenges counts those in the run and those to its actions, whichever run they name.
	OpenChallenges uint64 `json:"open_challenges"`
	// Outcome is succeeded, failed or unfinished, by the closings that count.
	Outcome schema.Outcome `json:"outcome"`
	// Closings are its run.close statements. Anyone may make one.
	Closings []Closing `json:"closings"`
}

// A Closing says who closed a run, and how.
type Closing struct {
	ActionID string         `json:"action_id"`
	Agent    string         `json:"agent_id"`
	Outcome  schema.Outcome `json:"outcome"`
	// Counts is false for a closing as succeeded by a stolen key, or by an agent that is neither the run's first author
	// nor one of the reader's closers.
	Counts bool `json:"counts"`
}

// A RunItem is an action of a run.
type RunItem struct {
	Item
	// Covered says that it is a closing of the run, or in the lineage of one.
	Covered bool `json:"covered"`
}

// A Timeline is the answer to GET /v1/runs/{id}.
type Timeline struct {
	Run Run `json:"run"`
	// Uncovered counts the run's actions that no closing covers.
	Uncovered uint64 `json:"uncovered"`
	Paged[RunItem]
}

// An Agent is the answer to GET /v1/agents/{id}.
type Agent struct {
	ID string `json:"agent_id"`
	// Active says that the last of its keys may sign.
	Active bool `json:"active"`
	// Keys are oldest first. A did:key has one.
	Keys []Key `json:"keys"`
}

// A Key is one of an agent's keys.
type Key struct {
	Key string `json:"key"`
	// BoundBy is the statement that gave it to Name, at Index.
	Name    string `json:"name,omitzero"`
	BoundBy string `json:"bound_by,omitzero"`
	Index   uint64 `json:"index,omitzero"`
	// Recovery says that the authority bound it in place of an earlier key.
	Recovery    bool   `json:"recovery,omitzero"`
	RevokedBy   string `json:"revoked_by,omitzero"`
	StolenSince Time   `json:"stolen_since,omitzero"`
}

// Witnesses is the answer to GET /v1/witnesses. It is the ledger's word.
type Witnesses struct {
	// Quorum says that the policy has one, and Size is that of the newest tree to have had it.
	Quorum bool      `json:"quorum"`
	Size   uint64    `json:"witnessed_size"`
	Items  []Witness `json:"items"`
}

// A Witness is how one of the ledger's witnesses is doing.
type Witness struct {
	Name string `json:"name"`
	// Size and Time are those of its last cosignature since the ledger started.
	Size uint64 `json:"tree_size,omitzero"`
	Time Time   `json:"time,omitzero"`
	// Failing says that it did not cosign when it was last asked.
	Failing bool `json:"failing"`
}
