package book

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A revocation for cause suspends its agent in that series, until an agent.clear. The action id of a
// revocation says whether it is one:
//
//	pocc:cause:SERIAL:…   for cause
//	pocc:…                of that serial alone: by its holder, by the ledger itself, or by an admin who said so
//	any other id          for cause, unless its reason is one of unmarkedAutomaticReasons
const onlyPrefix = dag.ReservedPrefix + "only:"

// unmarkedAutomaticReasons tell a ledger's own revocations of passports from an admin's, in logs where both
// have plain action ids. They are in those logs for ever, so this list must not change.
var unmarkedAutomaticReasons = []string{
	"its key has been revoked or replaced",
	"its trust score is below 3",
	"3 or more registered agents have reported it",
	"a detector has reported payment fraud",
	"a detector has reported a sandbox violation",
}

// A Holder is an agent to which something is issued. A name alone is not enough, since a book may serve agents
// of other ledgers.
type Holder struct {
	Agent, Key string
	// Origin is the agent's ledger, in a series that records it.
	Origin string
}

// isNamedHere reports whether this ledger has given the holder its name.
func (o Holder) isNamedHere(h dag.History) bool {
	return dag.StateOfKey(h, o.Key).Binding.Party == o.Agent
}

// A Suspension is a revocation for cause that has not been cleared.
type Suspension struct {
	// Serial is what was revoked.
	Serial string
	// ClearAs is the agent_id that an agent.clear must have: a name of this ledger, or else the did:key.
	ClearAs string
}

// Refusal returns the error for a request to issue something to the suspended agent.
func (s Suspension) Refusal() error {
	return problem.New(problem.NotPermitted,
		"the operator has revoked %s, and the agent gets no other until the operator runs `poccd agent clear %s`",
		s.Serial, s.ClearAs)
}

// A cause pairs the entry that revoked something for cause with the entry that had issued it.
type cause struct{ revoked, issued uint64 }

// A causeIndex is a cache of one series' revocations for cause. It is safe for concurrent use.
type causeIndex struct {
	ledger Ledger
	series *schema.Series

	// updating is held while the log is read, and guards size, below which every entry has been read.
	updating sync.Mutex
	size     uint64
	// mu guards byAgent, whose lists are in log order.
	mu      sync.RWMutex
	byAgent map[string][]cause
}

// update reads the log up to a size at least.
func (c *causeIndex) update(size uint64) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	if size <= c.size {
		return nil
	}
	under := c.ledger.Checkpoint()
	found, agents := []cause(nil), map[uint64]string{}
	var unmarked []uint64
	err := c.ledger.Read(under.Size, func(h dag.History) error {
		entries := dag.NewCursor(h, dag.OfStatement(c.series.Revoke), dag.OfStatement(schema.AgentReport))
		for index := entries.Seek(c.size); index < h.Size(); index = entries.Seek(index + 1) {
			n := h.Node(index)
			issued, ok := c.targetOf(h, n)
			if !ok {
				continue
			}
			found = append(found, cause{revoked: index, issued: issued.Index})
			agents[index] = issued.Party
			if c.series == schema.Passports && !strings.HasPrefix(n.ID, dag.ReservedPrefix) {
				unmarked = append(unmarked, index)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	automatic, err := c.automaticAmong(under, unmarked)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, each := range found {
		if !automatic[each.revoked] {
			agent := agents[each.revoked]
			c.byAgent[agent] = append(c.byAgent[agent], each)
		}
	}
	c.size = under.Size
	return nil
}

// targetOf returns what a revocation or a report is about, if its id allows it to be a cause in this series.
func (c *causeIndex) targetOf(h dag.History, n dag.Node) (issued dag.Node, ok bool) {
	rest, marked := strings.CutPrefix(n.ID, dag.CausePrefix)
	if n.Statement == c.series.Revoke {
		return h.Node(n.Subject), marked || !strings.HasPrefix(n.ID, dag.ReservedPrefix)
	}
	if !marked { // only the authority may use the prefix, so no agent's report gets past here
		return dag.Node{}, false
	}
	serial, _, _ := strings.Cut(rest, ":")
	issued, _ = dag.FindSerial(h, serial)
	return issued, issued.Statement == c.series.Issue
}

// automaticAmong reads the reasons of revocations, which the index does not have.
func (c *causeIndex) automaticAmong(under merkle.Checkpoint, indexes []uint64) (map[uint64]bool, error) {
	automatic := map[uint64]bool{}
	for some := range slices.Chunk(indexes, api.MaxPageSize) {
		revocations, err := Prove(c.ledger, under, some...)
		if err != nil {
			return nil, err
		}
		for _, r := range revocations {
			automatic[r.Index] = slices.Contains(unmarkedAutomaticReasons, r.Action.Statement.Reason)
		}
	}
	return automatic, nil
}

// A View is a history together with the revocations for cause in it.
type View struct {
	dag.History
	causes *causeIndex
}

// View calls use with the entries below a size.
func (b *Book) View(size uint64, use func(View) error) error {
	if err := b.causes.update(size); err != nil {
		return err
	}
	return b.ledger.Read(size, func(h dag.History) error { return use(View{h, b.causes}) })
}

// Until returns the view of the entries below a size.
func (v View) Until(size uint64) View { return View{dag.Until(v.History, size), v.causes} }

// Suspension returns why a holder is suspended, if it is.
func (v View) Suspension(holder Holder) (_ Suspension, suspended bool) {
	v.causes.mu.RLock()
	causes := v.causes.byAgent[holder.Agent]
	v.causes.mu.RUnlock()
	for _, c := range slices.Backward(causes) {
		if c.revoked >= v.Size() {
			continue
		}
		issued := v.Node(c.issued)
		revoked := Holder{Agent: issued.Party, Key: issued.Key}
		s := Suspension{Serial: issued.Serial, ClearAs: dag.HolderOf(v, issued)}
		namedHere := revoked.isNamedHere(v)
		same := issued.Key == holder.Key || namedHere && holder.isNamedHere(v) || v.hasOrigin(issued, holder.Origin)
		cleared, _ := v.Last(dag.WithSubject(schema.AgentClear, "agent_id", s.ClearAs), v.Size())
		if same && cleared < c.revoked {
			return s, true
		}
	}
	return Suspension{}, false
}

func (v View) hasOrigin(issued dag.Node, origin string) bool {
	index, ok := v.Last(dag.WithSubject(issued.Statement, "origin", origin), issued.Index+1)
	return ok && index == issued.Index
}

// CheckNotSuspended refuses a holder that is suspended now.
func (b *Book) CheckNotSuspended(holder Holder) error {
	return b.View(b.ledger.Checkpoint().Size, func(v View) error {
		if s, suspended := v.Suspension(holder); suspended {
			return s.Refusal()
		}
		return nil
	})
}

// Revoke is an admin's revocation. It is for cause, unless only is set.
func (b *Book) Revoke(serial, reason string, only bool) error {
	if only {
		return b.RevokeOnly(serial, reason)
	}
	item, err := b.Get(b.ledger.Checkpoint(), serial)
	if err != nil {
		return err
	}
	actionID := fmt.Sprintf("%s%s:%s", dag.CausePrefix, serial, client.NewID())
	if err := b.RevokeAs(actionID, serial, reason); err != nil {
		return err
	}
	if err := b.CheckNotSuspended(item.holder()); errors.Is(err, problem.NotPermitted) {
		return nil
	} else if err != nil {
		return err
	}
	// The serial had been revoked already, perhaps by its holder, and the rules allow no second revocation.
	// A report stands in for it.
	var accused string
	err = Read(b.ledger, func(h dag.History) error {
		issued, _ := dag.FindSerial(h, serial)
		accused = dag.HolderOf(h, issued)
		return nil
	})
	if err != nil {
		return err
	}
	_, err = State(b.ledger, schema.Action{ID: actionID + ":report", Statement: &schema.Statement{
		Type: schema.AgentReport, Agent: accused, Category: schema.Malicious, Reason: reason,
	}})
	return err
}

// RevokeOnly revokes a serial, and leaves its agent as it is.
func (b *Book) RevokeOnly(serial, reason string) error {
	return b.RevokeAs(onlyPrefix+client.NewID(), serial, reason)
}
