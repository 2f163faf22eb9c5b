package audit

import (
	"fmt"
	"maps"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// A replay passes a log's entries through the rules, in order.
type replay struct {
	report  Report
	genesis *schema.Signed
	history *dag.Memory
	// forQueries files what bundles are selected by, which takes more memory.
	forQueries   bool
	names        keyHints
	rules        uint64
	lastReceived time.Time
}

func newReplay() *replay {
	return &replay{report: Report{Actions: map[schema.Type]uint64{}}, history: dag.NewMemory(0)}
}

// judge returns the record of e, or why it may not be the next entry. Under rules that
// are too new to know, it passes everything and returns no record.
func (r *replay) judge(e *entry) (*dag.Record, error) {
	if r.genesis == nil && r.rules == 0 && e.err == nil {
		if err := r.begin(e.action.Signed); err != nil {
			return nil, err
		}
	}
	if r.genesis == nil && e.newerRules > 0 {
		r.rules = e.newerRules
	}
	switch {
	case r.rules > dag.RulesVersion:
		return nil, nil
	case e.err != nil:
		return nil, e.err
	case e.receivedAt.Before(r.lastReceived):
		return nil, fmt.Errorf("received_at goes back, from %s to %s", schema.FormatTime(r.lastReceived), schema.FormatTime(e.receivedAt))
	}
	record, err := r.report.Charter.Judge(r.history, &e.action, e.receivedAt)
	if err != nil {
		return nil, err
	}
	if r.forQueries {
		record.FileForQueries(r.history, e.action.Signed)
	}
	r.add(record)
	return record, nil
}

// add takes a record that has passed the rules.
func (r *replay) add(record *dag.Record) {
	r.history.Add(record)
	if record.Statement == schema.KeyBind || record.Statement == schema.KeyRotate {
		r.names.Store(record.Party, record.Key)
	}
	r.rules, r.lastReceived = record.Rules, record.ReceivedAt
	r.report.Actions[record.Type]++
	r.report.Retired = record.Statement == schema.LedgerRetire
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
	r.genesis, r.report.Charter, r.rules = genesis, charter, charter.Rules
	return nil
}

func (r *replay) finish() (Report, error) {
	report := r.report
	report.Actions, report.LastReceived = maps.Clone(report.Actions), r.lastReceived
	if judged := r.history.Size(); judged < report.Checkpoint.Size {
		return report, fmt.Errorf("%w: version %d holds from entry %d, and from there only hashes were checked; upgrade poccd", ErrNewerRules, r.rules, judged)
	}
	return report, nil
}
