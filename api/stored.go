package api

import (
	"net/url"
	"time"

	"github.com/pocc-ledger/pocc/problem"
)

// A Selection picks actions as an erasure does, by one of its members. The zero value picks them all.
type Selection struct {
	Action, Run, Agent string
	// Before picks the actions that were received before a time.
	Before *time.Time
}

// ReadSelection reads the parameters of GET /v1/content.
func ReadSelection(p *Params) Selection {
	s := Selection{
		Action: p.Shaped("action", "action_id"), Run: p.Shaped("run", "run_id"), Agent: p.Shaped("agent", "agent_id"),
	}
	if p.Text("before") != "" {
		s.Before = new(p.Time("before"))
	}
	return s
}

// Values is the inverse of [ReadSelection].
func (s Selection) Values() url.Values {
	members := map[string]string{"action": s.Action, "run": s.Run, "agent": s.Agent}
	if s.Before != nil {
		members["before"] = Time{*s.Before}.String()
	}
	return ValuesOf(members)
}

// Check refuses a selection with several members, since an erasure has only one.
func (s Selection) Check() error {
	if len(s.Values()) > 1 {
		return problem.New(problem.BadRequest, "give only one of action, run, agent and before, as for an erasure")
	}
	return nil
}

// StoredContent is the answer to GET /v1/content: what an erasure of a [Selection] would destroy.
type StoredContent struct {
	// Pieces counts the actions whose content is stored, and is neither erased nor purged.
	Pieces uint64 `json:"pieces"`
	// Oldest and Newest say when the first and the last of those actions were received.
	Oldest Time       `json:"oldest,omitzero"`
	Newest Time       `json:"newest,omitzero"`
	Agents NameSample `json:"agents"`
	Runs   NameSample `json:"runs"`
	// BytesRemain says that the ledger is in PostgreSQL, whose files keep the bytes for a while after an erasure.
	BytesRemain bool `json:"bytes_remain,omitzero"`
}

const (
	// MaxNames is how many names a [NameSample] spells out.
	MaxNames = 10
	// MaxCountedNames is how many it counts, which bounds the memory that counting takes.
	MaxCountedNames = 10_000
)

// A NameSample counts different names, and has the first [MaxNames] of them in log order.
type NameSample struct {
	Count int      `json:"count"`
	First []string `json:"first"`
	// More says that there are more than Count, which is then [MaxCountedNames].
	More bool `json:"more,omitzero"`
}

// ErasedError is the answer to a request for the erased content of the action with an id.
func (c Content) ErasedError(id string) error {
	if !c.PurgedAt.IsZero() {
		return problem.New(problem.ContentErased,
			"the content of %q was purged by the operator at %s, which the log does not show", id, c.PurgedAt)
	}
	return problem.New(problem.ContentErased, "the content of %q was erased by %q", id, c.ErasedBy)
}
