package modeltest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// misshapen returns the code of a fault that shows without the log.
func misshapen(a *action) problem.Code {
	if a.garbled != "" {
		return a.garbled
	}
	invalid := a.DelegateID == a.Agent || a.BeneficiaryID == a.Agent ||
		a.ChallengerID != "" && a.ChallengerID != a.Agent ||
		a.LogBy != "" && instant(a.LogBy).Sub(instant(a.Timestamp)) > 30*24*time.Hour ||
		a.statement().Type == schema.RunClose && a.RunID == "" ||
		a.statement().Type == schema.ContentErase && selectors(a.Statement) != 1
	for id := range a.Pins {
		invalid = invalid || !slices.Contains(a.references(), id)
	}
	if invalid {
		return problem.InvalidAction
	}
	return ""
}

// judge runs the checks that follow the one for a duplicate, in their order.
func (m *model) judge(a *action, now time.Time, onLoop bool) verdict {
	stamp := instant(a.Timestamp)
	mayBeLate := a.LogBy != "" && !now.After(instant(a.LogBy))
	var unknown, mispinned bool
	var latest time.Time
	for _, id := range a.references() {
		e := m.find(id)
		if e == nil {
			unknown = true
			continue
		}
		if pin, ok := a.Pins[id]; ok && pin != e.pin() {
			mispinned = true
		}
		if instant(e.Timestamp).After(latest) {
			latest = instant(e.Timestamp)
		}
	}
	switch did := m.keyOf(a.Agent); {
	case did == "":
		return refuse(problem.UnknownAgent)
	case !m.active(a.Agent):
		return refuse(problem.KeyRevoked)
	case a.signer != did:
		return refuse(problem.BadSignature)
	case m.find(a.ID) != nil:
		return refuse(problem.IDConflict)
	case stamp.Sub(now) > maxSkew, now.Sub(stamp) > maxSkew && !mayBeLate:
		return refuse(problem.TimestampSkew)
	case onLoop, slices.Contains(a.references(), a.ID):
		return refuse(problem.DependencyCycle)
	case unknown:
		return refuse(problem.UnknownReference)
	case mispinned:
		return refuse(problem.ReferenceMismatch)
	case stamp.Before(latest):
		return verdict{code: problem.TimestampOrder, notBefore: latest.UTC()}
	}
	r := m.row(a, m.find(a.subject()))
	switch {
	case !r.exists, m.retired():
		return refuse(problem.InvalidTransition)
	case !r.permitted, strings.HasPrefix(a.ID, "pocc:") && a.Agent != m.authority:
		return refuse(problem.NotPermitted)
	case r.winner != "":
		return verdict{code: r.race, winner: r.winner}
	}
	return verdict{}
}

// A row is what the protocol's two tables say about an action.
type row struct {
	exists, permitted bool
	// race is the code to give if there is a winner.
	race   problem.Code
	winner string
}

// row looks a up in the tables. It acts on e, if on anything.
func (m *model) row(a *action, e *entry) row {
	switch {
	case a.Statement != nil:
		return m.statementRow(a, e)
	case a.Type == schema.Challenge:
		return row{exists: e.isAssertion() || e.Type == schema.Commit, permitted: true}
	case a.Type == schema.Revise:
		return row{e.isAssertion() && e.Statement == nil, e.Agent == a.Agent, problem.AlreadySuperseded, m.lastRevision(e)}
	case a.Type == schema.Fulfill:
		return row{e.isTask(), e.performer == a.Agent, problem.AlreadyClosed, e.closedBy}
	case a.Type == schema.Delegate && e != nil:
		inTime := e.Deadline == "" || a.Deadline != "" && !instant(a.Deadline).After(instant(e.Deadline))
		return row{e.Type == schema.Delegate && inTime && len(m.chain(e)) < 32, e.performer == a.Agent, problem.AlreadyClosed, e.closedBy}
	}
	return row{exists: true, permitted: true}
}

func (m *model) statementRow(a *action, e *entry) row {
	s, isAuthority := a.Statement, a.Agent == m.authority
	switch s.Type {
	case schema.LedgerGenesis:
		return row{exists: len(m.log) == 0, permitted: isAuthority}
	case schema.LedgerRules:
		// Only the authority gets as far as to find that a version is too new.
		return row{exists: s.Rules > 1 && (s.Rules <= m.newestRules || !isAuthority), permitted: isAuthority}
	case schema.LedgerRetire, schema.ContentErase:
		return row{exists: true, permitted: isAuthority}
	case schema.KeyBind:
		return row{exists: m.fresh(s.Key) && possessed(s, s.Name), permitted: isAuthority}
	case schema.KeyRotate:
		// A did:key has no name of which to prove possession.
		return row{exists: m.fresh(s.Key) && (isDID(a.Agent) || possessed(s, a.Agent)), permitted: !isDID(a.Agent)}
	case schema.KeyRevoke:
		return row{exists: s.Key != m.authority, permitted: isAuthority || a.Agent == s.Key || a.Agent == m.key(s.Key).Name}
	case schema.ChallengeResolve:
		if !e.isChallenge() {
			return row{}
		}
		accused := m.find(e.subject()).Agent
		return row{true, a.Agent == e.Agent || isAuthority && a.Agent != accused, problem.AlreadyClosed, e.closedBy}
	case schema.TaskClaim:
		if e.claimedBy != "" {
			return row{true, a.Agent != e.Agent, problem.AlreadyClaimed, e.claimedBy}
		}
		return row{e.DelegateID == "*", a.Agent != e.Agent, problem.AlreadyClosed, e.closedBy}
	case schema.TaskClose:
		if s.Outcome == schema.Cancelled {
			return row{e.isTask(), a.Agent == e.orderer() || isAuthority, problem.AlreadyClosed, e.closedBy}
		}
		return row{e.Type == schema.Delegate || e.isTask() && s.Outcome == schema.Failed, a.Agent == e.performer, problem.AlreadyClosed, e.closedBy}
	case schema.TaskReview:
		return row{e.status == "fulfilled", a.Agent == e.orderer(), problem.AlreadyClosed, cmp.Or(e.receiptBy, e.reviewedBy)}
	case schema.ReceiptIssue:
		confirmed := e.Agent == m.authority && e.reviewedBy == ""
		if s.ConfirmedBy == schema.ByOwner {
			confirmed = e.reviewedBy != "" && m.find(e.reviewedBy).Statement.Verdict == schema.Accepted
		}
		return row{e.claimedBy != "" && e.status == "fulfilled" && confirmed, isAuthority, problem.AlreadyClosed, e.receiptBy}
	case schema.RecordIssue, schema.StampIssue, schema.PassportIssue:
		return row{exists: s.Serial == m.nextSerial(s.Type, instant(a.Timestamp)), permitted: isAuthority}
	case schema.RecordRevoke, schema.StampRevoke, schema.PassportRevoke:
		issue := serialIssues[slices.Index(serialRevocations, s.Type)]
		return row{e.statement().Type == issue && e.Statement.Serial == s.Serial, isAuthority, problem.AlreadyClosed, e.revokedBy}
	case schema.AgentAlive, schema.AgentClear, schema.DetectorAppoint, schema.DetectorDismiss:
		return row{exists: true, permitted: isAuthority}
	case schema.Dispute, schema.RunClose, schema.HandshakeResult, schema.AgentReport, schema.AgentProfile:
		return row{exists: true, permitted: true}
	default:
		panic("the model has no rule for " + s.Type)
	}
}

// The statements that issue and revoke each series, and its prefix, stand at the same place in these.
var (
	serialIssues      = []schema.StatementType{schema.RecordIssue, schema.StampIssue, schema.PassportIssue}
	serialRevocations = []schema.StatementType{schema.RecordRevoke, schema.StampRevoke, schema.PassportRevoke}
	serialPrefixes    = []string{"PR", "PS", "AP"}
)

func (m *model) nextSerial(issue schema.StatementType, timestamp time.Time) string {
	year := timestamp.UTC().Year()
	issued := m.where(func(e *entry) bool { return e.statement().Type == issue && instant(e.Timestamp).UTC().Year() == year })
	return fmt.Sprintf("%s-%d-%05d", serialPrefixes[slices.Index(serialIssues, issue)], year, len(issued)+1)
}

func (e *entry) orderer() string {
	if e.Type == schema.Commit {
		return e.BeneficiaryID
	}
	return e.Agent
}

// chain returns a delegation and all those above it.
func (m *model) chain(e *entry) []*entry {
	if e.ParentID == "" {
		return []*entry{e}
	}
	return append(m.chain(m.find(e.ParentID)), e)
}

func (m *model) retired() bool {
	return slices.ContainsFunc(m.log, func(e entry) bool { return e.statement().Type == schema.LedgerRetire })
}
