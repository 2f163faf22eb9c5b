package passport

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// reportsToRevoke is how many distinct registered agents it takes.
const reportsToRevoke = 3

// A dossier is what the log says of one agent, as far as it has been read. It is only a
// cache, which keeps an agent with a long history as quick to check as a new one.
type dossier struct {
	// mu guards the rest. A history is opened under it, so each is no shorter than the last.
	mu sync.Mutex
	tally
	reports reports
	// size is how far lifted and live have been read.
	size   uint64
	lifted liftedBar
	// live are the statements of the passports that are neither revoked nor expired, oldest first.
	live []dag.Node
}

// A liftedBar is the last agent.clear that found the agent barred. The passports from before it are due for
// revocation all the same, so a clear can never overtake that, however it reaches the log.
type liftedBar struct {
	index uint64
	bar   string
}

// A standing is whether an agent may hold a passport.
type standing struct {
	score Score
	// bar says why not, or is empty. It is public, so it names no other agent.
	bar string
	// due are the live passports whose revocation has yet to be logged, oldest first.
	due []Revocation
}

// dueReason says why a passport's revocation is due, or is empty.
func (s standing) dueReason(id string) string {
	if i := slices.IndexFunc(s.due, func(r Revocation) bool { return r.ID == id }); i >= 0 {
		return s.due[i].Reason
	}
	return ""
}

// standing must be given the same agent each time, and no smaller history.
func (d *dossier) standing(v book.View, agent string, now time.Time) standing {
	if lastRevocation(v) != d.revoked { // a theft voids the reports that the key has made
		d.reports = reports{}
	}
	s := standing{score: d.score(v, agent), bar: clearableBar(v, agent, &d.reports)}
	if s.bar == "" && s.score.Score < RevocationLine {
		s.bar = fmt.Sprintf("its trust score is below %d", RevocationLine)
	}
	d.readClears(v, agent)
	d.readLive(v, agent, now)
	d.size = v.Size()
	s.due = d.due(v, s.bar)
	return s
}

// forget drops all that has been read.
func (d *dossier) forget() {
	d.tally, d.reports, d.size, d.lifted, d.live = tally{}, reports{}, 0, liftedBar{}, nil
}

func (d *dossier) readClears(v book.View, agent string) {
	for index := range dag.Under(v, dag.WithSubject(schema.AgentClear, "agent_id", agent), d.size) {
		if bar := clearableBar(v.Until(index), agent, &reports{}); bar != "" {
			d.lifted = liftedBar{index, bar}
		}
	}
}

func (d *dossier) readLive(h dag.History, agent string, now time.Time) {
	from := d.size
	if from == 0 {
		from = dag.SizeAt(h, now.Add(-LongestLifetime))
	}
	for index := range dag.Under(h, dag.WithSubject(schema.PassportIssue, "agent_id", agent), from) {
		d.live = append(d.live, h.Node(index))
	}
	d.live = slices.DeleteFunc(d.live, func(n dag.Node) bool {
		_, revoked := dag.RevocationOf(h, n.Index)
		return revoked || !n.Deadline.After(now)
	})
}

// due returns the revocations that the live passports are due for, given the agent's present bar.
func (d *dossier) due(h dag.History, bar string) (due []Revocation) {
	kept := 0
	for _, n := range slices.Backward(d.live) {
		var reason string
		switch {
		case dag.IsDistrusted(h, n.Key):
			reason = keyRetired
		case bar != "":
			reason = bar
		case n.Index < d.lifted.index:
			reason = d.lifted.bar
		case kept == MaxLive:
			reason = fmt.Sprintf("its agent has %d newer passports", MaxLive)
		default:
			kept++
			continue
		}
		due = append(due, Revocation{ID: n.Serial, Reason: reason})
	}
	slices.Reverse(due)
	return due
}

// clearableBar returns the bar that an agent.clear would lift, or "".
func clearableBar(v book.View, agent string, r *reports) string {
	r.read(v, agent)
	_, suspended := v.Suspension(book.Holder{Agent: agent, Key: dag.KeyAt(v, agent, v.Size())})
	switch {
	case r.detected == schema.PaymentFraud:
		return "a detector has reported payment fraud"
	case r.detected == schema.SandboxViolation:
		return "a detector has reported a sandbox violation"
	case len(r.reporters) >= reportsToRevoke:
		return fmt.Sprintf("%d or more registered agents have reported it", reportsToRevoke)
	case suspended:
		return "the operator has revoked one of the agent's passports, which holds until `poccd agent clear`"
	}
	return ""
}

// reports sums up the reports against an agent, from its last agent.clear to the entry next.
type reports struct {
	cleared, next uint64
	reporters     map[string]bool
	detected      schema.Outcome
}

func (r *reports) read(h dag.History, agent string) {
	cleared, _ := h.Last(dag.WithSubject(schema.AgentClear, "agent_id", agent), h.Size())
	if cleared != r.cleared || r.reporters == nil {
		*r = reports{cleared: cleared, next: cleared, reporters: map[string]bool{}}
	}
	thefts := dag.NewThefts()
	for index := range dag.Under(h, dag.WithSubject(schema.AgentReport, "agent_id", agent), r.next) {
		report := h.Node(index)
		if thefts.Signed(h, report) {
			continue
		}
		if !identity.IsDID(report.Agent) && report.Agent != agent {
			r.reporters[report.Agent] = true
		}
		if r.detected == "" && isDetector(h, report) {
			r.detected = report.Outcome
		}
	}
	r.next = h.Size()
}

// isDetector reports whether the author of a report was appointed for its category by then.
func isDetector(h dag.History, report dag.Node) bool {
	last := func(t schema.StatementType) uint64 {
		index, _ := dag.LastUnder(h, report.Index, dag.WithSubject(t, "agent_id", report.Agent), dag.WithSubject(t, "category", string(report.Outcome)))
		return index
	}
	return last(schema.DetectorAppoint) > last(schema.DetectorDismiss)
}
