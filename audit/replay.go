package audit

import (
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A replay passes a log's entries through the rules, in order.
type replay struct {
	report       Report
	history      *dag.Memory
	names        keyHints
	rules        uint64
	lastReceived time.Time
}

func newReplay(checkpoint merkle.Checkpoint) *replay {
	return &replay{report: Report{Checkpoint: checkpoint, Actions: map[schema.Type]uint64{}}, history: dag.NewMemory(0)}
}

// judge returns why e may not be the next entry. Under rules that are too new to
// know, it passes everything.
func (r *replay) judge(e *entry) error {
	if r.history.Size() == 0 && r.rules == 0 && e.err == nil {
		if err := r.begin(e.action.Signed); err != nil {
			return err
		}
	}
	switch {
	case r.rules > dag.RulesVersion:
		return nil
	case e.err != nil:
		return e.err
	case e.receivedAt.Before(r.lastReceived):
		return fmt.Errorf("received_at goes back, from %s to %s", schema.FormatTime(r.lastReceived), schema.FormatTime(e.receivedAt))
	}
	record, err := r.report.Charter.Judge(r.history, &e.action, e.receivedAt)
	if err != nil {
		return err
	}
	r.history.Add(record)
	if record.Statement == schema.KeyBind || record.Statement == schema.KeyRotate {
		r.names.Store(record.Party, record.Key)
	}
	r.rules, r.lastReceived = record.Rules, e.receivedAt
	r.report.Actions[record.Type]++
	r.report.Retired = record.Statement == schema.LedgerRetire
	return nil
}

// begin reads the charter, which must be that of the log whose key the policy
// trusts.
func (r *replay) begin(genesis *schema.Signed) error {
	charter, err := dag.ReadCharter(genesis)
	if err != nil {
		return err
	}
	if trusted := r.report.Checkpoint; charter.Origin != trusted.Origin || charter.LogKey != trusted.LogKey {
		return fmt.Errorf("the genesis is that of the log %q with the key %q, not of the one in the policy", charter.Origin, charter.LogKey)
	}
	r.report.Charter, r.rules = charter, charter.Rules
	return nil
}

func (r *replay) finish() (Report, error) {
	if judged := r.history.Size(); judged < r.report.Checkpoint.Size {
		return r.report, fmt.Errorf("%w: version %d holds from entry %d, and from there only hashes were checked; upgrade poccd", ErrNewerRules, r.rules, judged)
	}
	return r.report, nil
}
