package modeltest

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const maxSkew = 300 * time.Second

// An action is what an agent sends, with what only its maker knows.
type action struct {
	schema.Action
	raw []byte
	// signer is the did:key that signed these very members for this ledger, if any.
	signer string
	// garbled is the code that the bytes earn, whatever the members say.
	garbled problem.Code
	// content is what lies behind its hash, if known. It is sent along if attached.
	content  *schema.Content
	attached bool
}

func (a *action) pin() string { return schema.HashOf(a.raw) }

var noStatement schema.Statement

func (a *action) statement() *schema.Statement { return cmp.Or(a.Statement, &noStatement) }

// subject is the id of what the action acts on, if anything.
func (a *action) subject() string {
	s := a.statement()
	return cmp.Or(a.TargetID, a.OriginalID, a.CommitmentID, a.ParentID, s.TaskID, s.TargetID, s.ChallengeID)
}

func (a *action) references() []string {
	if a.subject() == "" {
		return a.Dependencies
	}
	return append([]string{a.subject()}, a.Dependencies...)
}

func (a *action) isTask() bool { return a.Type == schema.Commit || a.Type == schema.Delegate }

func (a *action) isAssertion() bool { return a.Type == schema.Assert || a.Type == schema.Revise }

func (a *action) isChallenge() bool {
	return a.Type == schema.Challenge || a.statement().Type == schema.Dispute
}

func instant(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t
}

// An entry is a logged action, and what has become of it.
type entry struct {
	*action
	index      int
	receivedAt time.Time
	status     string
	performer  string
	challenges uint64 // those to it that are not withdrawn
	// The ids of the actions that changed it.
	revisedBy, answeredBy, closedBy, claimedBy, reviewedBy, receiptBy, revokedBy string
	// stored says that the ledger took its content, and erasures cover that.
	stored   bool
	erasures []string
}

// A verdict is the answer to one action. Without a code, it is in the log.
type verdict struct {
	code      problem.Code
	winner    string
	notBefore time.Time

	index      int
	receivedAt time.Time
	duplicate  bool
	content    api.ContentStatus
}

func refuse(code problem.Code) verdict { return verdict{code: code} }

// A model is a ledger as the protocol describes it.
type model struct {
	authority string
	log       []entry
	indexes   map[string]int // by id
	keys      []key
	// newestRules is the highest rules version that may be moved to.
	newestRules uint64
}

func newModel(authority string) *model {
	return &model{authority: authority, indexes: map[string]int{}, newestRules: 1}
}

func (m *model) clone() *model {
	c := *m
	c.log, c.indexes, c.keys = slices.Clone(m.log), maps.Clone(m.indexes), slices.Clone(m.keys)
	return &c
}

// upTo returns the ledger as it was at a size, by living through it again.
func (m *model) upTo(size int) *model {
	then := newModel(m.authority)
	for _, e := range m.log[:size] {
		then.apply(e.action, e.receivedAt)
	}
	return then
}

// where returns the entries that pass a test, in log order.
func (m *model) where(test func(*entry) bool) (passed []*entry) {
	for i := range m.log {
		if test(&m.log[i]) {
			passed = append(passed, &m.log[i])
		}
	}
	return passed
}

func (m *model) find(id string) *entry {
	if index, ok := m.indexes[id]; ok {
		return &m.log[index]
	}
	return nil
}

// time is the ledger's time when its clock reads clock.
func (m *model) time(clock time.Time) time.Time {
	clock = clock.Truncate(time.Millisecond)
	if last := m.log[len(m.log)-1].receivedAt; clock.Before(last) {
		return last
	}
	return clock
}

// submit judges an action at the ledger's time now, and logs it if it may.
func (m *model) submit(a *action, now time.Time) verdict { return m.submitMember(a, now, false) }

func (m *model) submitMember(a *action, now time.Time, onLoop bool) verdict {
	if code := misshapen(a); code != "" {
		return refuse(code)
	}
	if e := m.find(a.ID); e != nil && bytes.Equal(e.raw, a.raw) {
		return verdict{index: e.index, receivedAt: e.receivedAt, duplicate: true}
	}
	if v := m.judge(a, now, onLoop); v.code != "" {
		return v
	}
	m.apply(a, now)
	return verdict{index: len(m.log) - 1, receivedAt: now}
}

// submitBatch returns a verdict for each member, or else the refusals by position.
func (m *model) submitBatch(batch []*action, now time.Time) (results []verdict, refusals map[int]verdict) {
	refusals = map[int]verdict{}
	for position, a := range batch {
		if code := misshapen(a); code != "" {
			refusals[position] = refuse(code)
		}
	}
	if len(refusals) > 0 {
		return nil, refusals
	}
	trial, results := m.clone(), make([]verdict, len(batch))
	order, onLoop := m.order(batch)
	for _, position := range order {
		v := trial.submitMember(batch[position], now, onLoop[position])
		results[position] = v
		if v.code != "" && (v.code != problem.UnknownReference || !trial.lacksMember(batch[position], batch)) {
			refusals[position] = v
		}
	}
	if len(refusals) > 0 {
		return nil, refusals
	}
	*m = *trial
	return results, nil
}

// lacksMember reports whether the reference for which a is refused is to another
// member. Such a refusal is an effect, and only causes are listed.
func (m *model) lacksMember(a *action, batch []*action) bool {
	lacked := slices.IndexFunc(a.references(), func(id string) bool { return m.find(id) == nil })
	return positionOf(batch, a.references()[lacked]) >= 0
}

func positionOf(batch []*action, id string) int {
	return slices.IndexFunc(batch, func(a *action) bool { return a.ID == id })
}

// order takes, again and again, the first member that has nothing to wait for.
// A member on a loop with others would wait for ever, so it does not wait.
func (m *model) order(batch []*action) (order []int, onLoop []bool) {
	awaited := func(position int) (members []int) {
		for _, id := range batch[position].references() {
			if other := positionOf(batch, id); other >= 0 && other != position && m.find(id) == nil {
				members = append(members, other)
			}
		}
		return members
	}
	onLoop = make([]bool, len(batch))
	for position := range batch {
		reached := awaited(position)
		for i := 0; i < len(reached); i++ {
			reached = append(reached, without(awaited(reached[i]), reached)...)
		}
		onLoop[position] = slices.Contains(reached, position)
	}
	for len(order) < len(batch) {
		for position := range batch {
			if !slices.Contains(order, position) && (onLoop[position] || len(without(awaited(position), order)) == 0) {
				order = append(order, position)
				break
			}
		}
	}
	return order, onLoop
}

func without(all, unwanted []int) []int {
	return slices.DeleteFunc(all, func(n int) bool { return slices.Contains(unwanted, n) })
}
