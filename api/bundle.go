package api

import (
	"fmt"
	"net/url"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A Subject is what an evidence bundle is about: an action with its lineage, a run, or
// an agent's actions that were received from From (inclusive) to To (exclusive).
type Subject struct {
	Action string `json:"action_id,omitzero"`
	Run    string `json:"run_id,omitzero"`
	Agent  string `json:"agent_id,omitzero"`
	From   Time   `json:"from,omitzero"`
	To     Time   `json:"to,omitzero"`
}

// Kind returns "action", "run" or "agent".
func (s Subject) Kind() string {
	switch {
	case s.Action != "":
		return "action"
	case s.Run != "":
		return "run"
	}
	return "agent"
}

// Check refuses a subject that is not exactly one of the three.
func (s Subject) Check() error {
	if named := len(s.Action + s.Run + s.Agent); named == 0 || named != max(len(s.Action), len(s.Run), len(s.Agent)) {
		return problem.New(problem.BadRequest, "a bundle is about exactly one of an action, a run and an agent")
	}
	if s.Agent == "" && (!s.From.IsZero() || !s.To.IsZero()) {
		return problem.New(problem.BadRequest, "from and to go only with an agent")
	}
	if err := schema.CheckAgent(s.Agent); s.Agent != "" && err != nil { // it is printed without quotes
		return problem.BadParameter("agent", "%v", err)
	}
	if !s.To.IsZero() && s.To.Before(s.From.Time) {
		return problem.BadParameter("to", "is earlier than from, so nothing could match; swap them")
	}
	return nil
}

func (s Subject) String() string {
	switch {
	case s.Action != "":
		return fmt.Sprintf("the action %q and its lineage", s.Action)
	case s.Run != "":
		return fmt.Sprintf("the run %q", s.Run)
	}
	text := "the agent " + s.Agent
	if !s.From.IsZero() {
		text += " from " + s.From.String()
	}
	if !s.To.IsZero() {
		text += " until " + s.To.String()
	}
	return text
}

// The schemas of a bundle.
const (
	BundleV1 = "pocc-bundle/v1"
	BundleV2 = "pocc-bundle/v2"
)

// A BundleQuery is the parameters of GET /v1/bundle.
type BundleQuery struct {
	Subject
	// Content adds the content that the ledger has stored.
	Content bool
	// Witnessed waits for a checkpoint that has the ledger's quorum.
	Witnessed bool
	// Checkpoint, if set, is an earlier checkpoint of the ledger to use instead.
	Checkpoint string
	// Schema, if set, is the schema to use instead of the newest. An older one gives the evidence
	// that an older record stands for.
	Schema string
}

// ReadBundleQuery reads the parameters.
func ReadBundleQuery(p *Params) BundleQuery {
	return BundleQuery{
		Subject: Subject{
			Action: p.Shaped("action", "action_id"), Run: p.Shaped("run", "run_id"), Agent: p.Shaped("agent", "agent_id"),
			From: Time{p.Time("from")}, To: Time{p.Time("to")},
		},
		Content: p.Flag("content"), Witnessed: p.Flag("witnessed"), Checkpoint: p.Text("checkpoint"),
		Schema: Choice(p, "schema", []string{BundleV1, BundleV2}),
	}
}

// Values is the inverse of [ReadBundleQuery].
func (q BundleQuery) Values() url.Values {
	return ValuesOf(map[string]string{
		"action": q.Action, "run": q.Run, "agent": q.Agent, "from": TimeText(q.From.Time), "to": TimeText(q.To.Time),
		"content": FlagText(q.Content), "witnessed": FlagText(q.Witnessed), "checkpoint": q.Checkpoint,
		"schema": q.Schema,
	})
}
