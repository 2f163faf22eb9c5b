package recorder

import (
	"context"
	"errors"
	"sync"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// ownership finds out whether the recorder began its run. In a run that something else began, the end of the tool
// server says nothing of the whole, so the recorder must not close it as succeeded.
type ownership struct {
	mu    sync.Mutex
	known bool
	owns  bool
}

// check reports whether the run is known to be the recorder's. It asks the ledger until it has had an answer.
func (o *ownership) check(ctx context.Context, config Config) (bool, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if config.OwnsRun || o.known {
		return config.OwnsRun || o.owns, nil
	}
	ctx, cancel := context.WithTimeout(ctx, config.Patience)
	defer cancel()
	for first, err := range config.Ledger.WithoutContent().List(ctx, api.Filter{Run: config.RunID}) {
		if refusal, ok := errors.AsType[*problem.Error](err); ok && refusal.Code == problem.Forbidden {
			return false, errors.New("the token cannot read the run; give it the read scope, " +
				"or pass --owns-run if nothing else begins this run")
		}
		if err != nil {
			return false, err
		}
		o.known, o.owns = true, first.Action.Agent == config.Agent.ID() && isRecordedCall(first.Action)
		return o.owns, nil
	}
	return false, errors.New("none of the run's actions is in the log yet")
}

// isRecordedCall reports whether an action has the form that [journal.newCall] gives a session's first COMMIT. The
// agent alone does not tell, since an orchestrator may share its key with the recorder.
func isRecordedCall(action *schema.Signed) bool {
	conditions, _ := action.Conditions.(map[string]any)
	return action.Type == schema.Commit && len(conditions) == 1 && conditions["tool"] != nil &&
		action.LogBy != "" && action.Metadata == nil && len(action.Dependencies) == 0
}
