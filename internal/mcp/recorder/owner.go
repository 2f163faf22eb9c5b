package recorder

import (
	"context"
	"sync"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// ownership finds out whether the recorder began its run. In a run that something else began, the end of the tool
// server says nothing of the whole, so the recorder does not close it as succeeded.
type ownership struct {
	mu     sync.Mutex
	known  bool
	joined bool
}

// hasJoined reports whether something else is known to have begun the run. It asks the ledger until it has had an
// answer. If the token cannot read, the report still refuses a closing that is not by the run's first author.
func (o *ownership) hasJoined(ctx context.Context, config Config) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if config.NewRun || o.known {
		return o.joined
	}
	ctx, cancel := context.WithTimeout(ctx, config.Patience)
	defer cancel()
	for first, err := range config.Ledger.WithoutContent().List(ctx, api.Filter{Run: config.RunID}) {
		o.known = err == nil
		o.joined = o.known && (first.Action.Agent != config.Agent.ID() || !isRecordedCall(first.Action))
		break
	}
	return o.joined
}

// isRecordedCall reports whether an action has the form that [journal.newCall] gives a session's first COMMIT. The
// agent alone does not tell, since an orchestrator may share its key with the recorder.
func isRecordedCall(action *schema.Signed) bool {
	conditions, _ := action.Conditions.(map[string]any)
	return action.Type == schema.Commit && len(conditions) == 1 && conditions["tool"] != nil &&
		action.LogBy != "" && action.Metadata == nil && len(action.Dependencies) == 0
}
