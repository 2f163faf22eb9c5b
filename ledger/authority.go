package ledger

import (
	"github.com/google/uuid"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (l *Ledger) authorityDefaults() schema.Action {
	return schema.Action{
		ID: uuid.Must(uuid.NewV7()).String(), Type: schema.Assert, Agent: l.charter.Authority,
		Timestamp: schema.FormatTime(l.timeAfter(l.published.Load())),
	}
}

// State signs the draft of a statement as the authority, and appends it like any
// other action. A draft that has its own action_id and timestamp comes out the same
// each time, so it is safe to retry.
func (l *Ledger) State(draft []byte) (api.Stated, error) {
	action, err := schema.SignJSON(draft, l.authorityDefaults(), l.authority, l.charter.Origin)
	if err != nil {
		return api.Stated{}, err
	}
	if action.Statement == nil || action.Agent != l.charter.Authority {
		return api.Stated{}, problem.At("/statement", problem.InvalidAction,
			`the authority signs only its own statements; send {"statement": {"type": …}} with no agent_id`)
	}
	appended, err := l.Append(action)
	return api.Stated{Appended: appended, Action: action.Bytes()}, err
}
