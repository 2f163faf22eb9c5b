package passport

import (
	"fmt"
	"sync"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// reportsToRevoke is how many distinct registered agents it takes.
const reportsToRevoke = 3

// A dossier is what the log says of one agent, as far as it has been read. It is only a
// cache, which keeps an agent with a long history as quick to check as a new one.
type dossier struct {
	// swept belongs to the sweep, and mu guards the rest. A history is opened under it, so
	// each is no shorter than the last.
	swept sweep
	mu    sync.Mutex
	tally
	// reporters and detected are of the reports from entry cleared to entry read.
	cleared, read uint64
	reporters     map[string]bool
	detected      schema.Outcome
}

// A standing is whether an agent may hold a passport.
type standing struct {
	score Score
	// bar says why not, or is empty. It is public, so it names no other agent.
	bar string
}

// standing must be given the same agent each time, and no smaller history.
func (d *dossier) standing(h dag.History, agent string) standing {
	if lastRevocation(h) != d.revoked {
		d.reporters = nil
	}
	s := standing{score: d.score(h, agent)}
	switch d.readReports(h, agent); {
	case d.detected == schema.PaymentFraud:
		s.bar = "a detector has reported payment fraud"
	case d.detected == schema.SandboxViolation:
		s.bar = "a detector has reported a sandbox violation"
	case len(d.reporters) >= reportsToRevoke:
		s.bar = fmt.Sprintf("%d or more registered agents have reported it", reportsToRevoke)
	case s.score.Score < RevocationLine:
		s.bar = fmt.Sprintf("its trust score is below %d", RevocationLine)
	}
	return s
}

func (d *dossier) readReports(h dag.History, agent string) {
	if cleared, _ := h.Last(dag.WithSubject(schema.AgentClear, "agent_id", agent), h.Size()); cleared != d.cleared || d.reporters == nil {
		d.cleared, d.read, d.reporters, d.detected = cleared, cleared, map[string]bool{}, ""
	}
	thefts := dag.NewThefts()
	for index := range dag.Under(h, dag.WithSubject(schema.AgentReport, "agent_id", agent), d.read) {
		report := h.Node(index)
		if thefts.Signed(h, report) {
			continue
		}
		if !identity.IsDID(report.Agent) && report.Agent != agent {
			d.reporters[report.Agent] = true
		}
		if d.detected == "" && isDetector(h, report) {
			d.detected = report.Outcome
		}
	}
	d.read = h.Size()
}

// isDetector reports whether the author of a report was appointed for its category by then.
func isDetector(h dag.History, report dag.Node) bool {
	last := func(t schema.StatementType) uint64 {
		index, _ := dag.LastUnder(h, report.Index, dag.WithSubject(t, "agent_id", report.Agent), dag.WithSubject(t, "category", string(report.Outcome)))
		return index
	}
	return last(schema.DetectorAppoint) > last(schema.DetectorDismiss)
}
