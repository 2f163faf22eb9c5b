package ledger

import (
	"cmp"
	"encoding/hex"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

func (l *Ledger) authorityDefaults() schema.Action {
	return schema.Action{
		ID: uuid.Must(uuid.NewV7()).String(), Type: schema.Assert, Agent: l.charter.Authority,
		Timestamp: schema.FormatTime(l.timeAfter(l.published.Load())),
	}
}

// State has only an admin token's privilege, and refuses what that alone may not state. It signs the
// draft of a statement as the authority, and appends it like any other action. A draft that has its
// own action_id is safe to retry.
func (l *Ledger) State(draft []byte) (api.Stated, error) {
	stated, err := l.stateWithRetry(draft, checkTokenMayState, nil)
	return stated, l.pointToPurge(draft, err)
}

// StateIf has the authority's full privilege, so it is for the ledger's own services, and never for a
// draft that a caller has sent. It is otherwise like [Ledger.State], but appends nothing if only refuses
// the history that the statement would follow. That must give a [*problem.Error], and not wait.
func (l *Ledger) StateIf(draft []byte, only func(dag.History) error) (api.Stated, error) {
	return l.stateWithRetry(draft, func(*schema.Signed) error { return nil }, only)
}

// A permission refuses a statement that its sender may not have signed.
type permission func(*schema.Signed) error

// stateWithRetry signs a second time if the first was refused only for what the ledger had filled in.
func (l *Ledger) stateWithRetry(draft []byte, may permission, only func(dag.History) error) (api.Stated, error) {
	if l.keyHold != nil {
		return api.Stated{}, l.keyHold.Refusal()
	}
	defaults := l.authorityDefaults()
	stated, err := l.signAndAppend(draft, defaults, may, only)
	refusal, _ := errors.AsType[*problem.Error](err)
	switch {
	case errors.Is(err, problem.TimestampOrder): // the clock of an agent that it names is ahead
		defaults.Timestamp = refusal.NotBefore
	case errors.Is(err, problem.IDConflict): // it may differ only in what was filled in
		attempt, _ := schema.Parse(stated.Action) // it has just been signed
		logged, err := l.Action(attempt.ID)
		if err != nil {
			return api.Stated{}, err
		}
		defaults.Timestamp, draft = logged.Timestamp, l.withStoredSalt(draft, logged.ID)
	default:
		return stated, err
	}
	return l.signAndAppend(draft, defaults, may, only)
}

func (l *Ledger) signAndAppend(
	draft []byte, defaults schema.Action, may permission, only func(dag.History) error,
) (api.Stated, error) {
	action, err := schema.SignJSON(draft, defaults, l.authority, l.charter.Origin)
	refusal, _ := errors.AsType[*problem.Error](err)
	if refusal != nil && refusal.Field == "/content_hash" || err == nil && (action.Statement == nil || action.Agent != l.charter.Authority) {
		return api.Stated{}, problem.At("/statement", problem.InvalidAction,
			`the authority signs only its own statements; send {"statement": {"type": …}} with no agent_id or content_hash`)
	}
	if err == nil {
		err = cmp.Or(may(action), l.checkMeant(action.Statement))
	}
	if err != nil {
		return api.Stated{}, err
	}
	appended, err := l.appendIf(action, only)
	return api.Stated{Appended: appended, Action: action.Bytes()}, err
}

// checkMeant refuses an erasure that the rules allow, but that looks like a slip: a
// misspelt name would seem done, and a mistyped year would erase everything.
func (l *Ledger) checkMeant(s *schema.Statement) error {
	if schema.Instant(s.Before).After(l.Info().Time.Add(l.charter.MaxSkew)) {
		return problem.At("/statement/before", problem.BadRequest, "before is in the future, so it would erase all content; if you mean that, give the present time")
	}
	if s.Type != schema.ContentErase || s.RunID == "" && s.Agent == "" {
		return nil
	}
	_, err := l.resolve(api.Selection{Run: s.RunID, Agent: s.Agent})
	return err
}

// withStoredSalt gives a draft's content, if it has no salt, that of a logged action.
func (l *Ledger) withStoredSalt(draft []byte, id string) []byte {
	var envelope struct {
		Action  jsontext.Value      `json:"action"`
		Content *schema.ContentJSON `json:"content"`
	}
	stored, err := l.Content(id)
	if err != nil || json.Unmarshal(draft, &envelope, json.RejectUnknownMembers(true)) != nil || envelope.Content == nil {
		return draft
	}
	envelope.Content.Salt = cmp.Or(envelope.Content.Salt, hex.EncodeToString(stored.Salt))
	salted, _ := json.Marshal(envelope) // it has just been decoded
	return salted
}
