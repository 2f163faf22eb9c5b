package api

import "github.com/pocc-ledger/pocc/dag"

// An ExceptionKind is something that a report lists.
type ExceptionKind string

// The kinds of exception.
const (
	Challenged       ExceptionKind = "challenge"
	OverdueTask      ExceptionKind = "overdue_task"
	LateTask         ExceptionKind = "late_task"
	FailedTask       ExceptionKind = "failed_task"
	RejectedTask     ExceptionKind = "rejected_task"
	TaskLeftOpen     ExceptionKind = "task_left_open"
	WorkAfterCancel  ExceptionKind = "work_after_cancel"
	FailedRun        ExceptionKind = "failed_run"
	UnfinishedRun    ExceptionKind = "unfinished_run"
	ClosedByOther    ExceptionKind = "closed_by_other"
	OperatorOverride ExceptionKind = "operator_override"
	ReportedAgent    ExceptionKind = "reported_agent"
	DelayedAction    ExceptionKind = "delayed_action"
	KeyRecovery      ExceptionKind = "key_recovery"
	Tainted          ExceptionKind = "tainted"
	StolenKey        ExceptionKind = "stolen_key"
	// LedgerOnHold is in every report of a ledger that may lack entries, whichever kind was asked for.
	LedgerOnHold ExceptionKind = "ledger_on_hold"
)

// ExceptionKinds lists every kind of exception.
var ExceptionKinds = []ExceptionKind{
	Challenged, OverdueTask, LateTask, FailedTask, RejectedTask, TaskLeftOpen, WorkAfterCancel,
	FailedRun, UnfinishedRun, ClosedByOther, OperatorOverride, ReportedAgent,
	DelayedAction, KeyRecovery, Tainted, StolenKey, LedgerOnHold,
}

// An Exception is a row of GET /v1/report.
type Exception struct {
	Kind ExceptionKind `json:"kind"`
	// ActionID, Index, Agent and Status are those of the action concerned.
	ActionID string     `json:"action_id"`
	Index    uint64     `json:"index"`
	Agent    string     `json:"agent_id"`
	Status   dag.Status `json:"status,omitzero"`
	// RunID is that action's run. For a challenge that names none, it is the run of what is challenged.
	RunID string `json:"run_id,omitzero"`
	// Cites are the ids of the other actions that make it an exception.
	Cites  []string `json:"cites"`
	Detail string   `json:"detail"`
	// Gist is that of the action, or for a challenge that of its target.
	Gist
	// Error is the start of what was said to be wrong: the text of a challenge, or the reason for a failure, a
	// rejection or an override. It takes the content scope.
	Error string `json:"error,omitzero"`
	// RecoveredBy, on a failed task, is a later try at the same work that was fulfilled.
	RecoveredBy string `json:"recovered_by,omitzero"`
	// Cause, on a tainted action, is the action in doubt that it rests on.
	Cause *Cause `json:"cause,omitzero"`
}

// FailsGate reports whether the exception should stop a release. Only a failure that was recovered does not.
func (e Exception) FailsGate() bool { return e.RecoveredBy == "" }

// A Gist tells people which action is meant. What only the content says takes the content scope.
type Gist struct {
	// Tool is the tool or function that the action calls or reports on.
	Tool string `json:"tool,omitzero"`
	// Text is the start of its content, on one line. For a call, it is the start of the arguments.
	Text string `json:"text,omitzero"`
}

// A Cause is an action that taints others.
type Cause struct {
	Why      dag.Taint `json:"why"`
	ActionID string    `json:"action_id"`
	Index    uint64    `json:"index"`
	Agent    string    `json:"agent_id"`
	RunID    string    `json:"run_id,omitzero"`
	Gist
}
