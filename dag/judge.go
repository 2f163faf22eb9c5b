package dag

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A Candidate is an action to be judged, with what is known of it beforehand.
type Candidate struct {
	*schema.Signed
	// CheckedKey, unless zero, is a key against which the signature has been
	// checked, with the result Valid. Judge checks again only if the agent's key
	// turns out to be another, so the costly part can be done early, on any core.
	CheckedKey identity.PublicKey
	Valid      bool
	// KeyAsOf, unless 0, is the size of a history in which [KeyOf] gave CheckedKey.
	// Judge looks the key up again only if some key has changed since.
	KeyAsOf uint64
	// Trusted skips the signature check, for a ledger that rereads its own log.
	Trusted bool
	// inLoop is set by Order.
	inLoop bool
}

// A Duplicate is the error for an action that the log already holds. A server
// answers it with the first entry; in a log it is a fault.
type Duplicate struct{ Node }

func (d *Duplicate) Error() string { return fmt.Sprintf("repeats entry %d", d.Index) }

// A trial is the judging of one action.
type trial struct {
	Charter
	history History
	last    Node
	action  *Candidate
	refs    []schema.Reference
	// named holds the node of each reference, once they are known to exist.
	named  []Node
	record *Record
}

// Judge decides whether an action may be the next entry of h, received at the
// given time. If not, the error is a [*Duplicate] or a [*problem.Error] for the
// first check that fails.
func (c Charter) Judge(h History, a *Candidate, receivedAt time.Time) (*Record, error) {
	id := withID(a.ID)
	holder, taken := first(h, id, 0)
	if taken && holder.Hash == a.Hash() {
		return nil, &Duplicate{holder}
	}
	t := trial{Charter: c, history: h, last: c.newest(h), action: a, refs: a.References()}
	t.record = &Record{
		Node: Node{
			Index: h.Size(), ID: a.ID, Agent: a.Agent, Type: a.Type, Hash: a.Hash(),
			Timestamp: a.Time(), ReceivedAt: receivedAt, Rules: t.last.Rules, Rekeyed: t.last.Rekeyed,
		},
		Topics: append(make([]Topic, 0, 2), id),
	}
	if refusal := t.checkSignature(); refusal != nil {
		return nil, refusal
	}
	if taken {
		return nil, problem.At("/action_id", problem.IDConflict,
			"entry %d is another action with the id %q; give this one a new id, and retry an action only with the very bytes that were signed", holder.Index, a.ID)
	}
	for _, check := range [...]func(*trial) *problem.Error{
		(*trial).checkSkew, (*trial).checkCycle, (*trial).findReferences, (*trial).checkPins, (*trial).checkOrder, (*trial).checkTransition,
	} {
		if refusal := check(&t); refusal != nil {
			return nil, refusal
		}
	}
	t.noteReferences()
	return t.record, nil
}

func (t *trial) checkSignature() *problem.Error {
	a := t.action
	if a.Valid && a.KeyAsOf > t.last.Rekeyed {
		return nil
	}
	key, refusal := KeyOf(t.history, a.Agent)
	if refusal != nil || a.Trusted {
		return refusal
	}
	if key != a.CheckedKey {
		a.CheckedKey, a.Valid, a.KeyAsOf = key, a.SignedBy(key, t.Origin), 0
	}
	if a.Valid {
		return nil
	}
	refusal = problem.At("/signature", problem.BadSignature,
		`the agent's key did not sign this action for the ledger %s; sign "pocc-action/v1\n" + origin + "\n" + the RFC 8785 form of the action without its signature`, t.Origin)
	refusal.Message = string(a.Message(t.Origin))
	return refusal
}

func (t *trial) checkSkew() *problem.Error {
	now, ahead := t.record.ReceivedAt, t.record.Timestamp.Sub(t.record.ReceivedAt)
	switch {
	case ahead > t.MaxSkew:
		return problem.At("/timestamp", problem.TimestampSkew,
			"the timestamp is more than %.0f seconds ahead of the ledger's time, %s; check the clock and its offset from UTC", t.MaxSkew.Seconds(), schema.FormatTime(now))
	case ahead < -t.MaxSkew && now.After(schema.Instant(t.action.LogBy)):
		return problem.At("/timestamp", problem.TimestampSkew,
			"the timestamp is more than %.0f seconds behind the ledger's time, %s; sign again with the current time, or with a log_by that has not passed", t.MaxSkew.Seconds(), schema.FormatTime(now))
	}
	return nil
}

// checkCycle is all it takes to keep the graph acyclic: an entry can name only
// entries that were there before it.
func (t *trial) checkCycle() *problem.Error {
	for _, ref := range t.refs {
		if ref.ID == t.action.ID {
			return problem.At(ref.Field(), problem.DependencyCycle, "the action refers to itself; remove that reference")
		}
	}
	if t.action.inLoop {
		return problem.New(problem.DependencyCycle, "%q is part of a loop of references within the batch; remove one of them", t.action.ID)
	}
	return nil
}

func (t *trial) findReferences() *problem.Error {
	t.named = make([]Node, len(t.refs))
	for i, ref := range t.refs {
		var ok bool
		if t.named[i], ok = Find(t.history, ref.ID); !ok {
			return problem.At(ref.Field(), problem.UnknownReference, "%q is not in the log; append it first, or in the same batch", ref.ID)
		}
	}
	return nil
}

func (t *trial) checkPins() *problem.Error {
	for i := range t.named {
		n := &t.named[i]
		if pin, ok := t.action.Pins[n.ID]; ok && pin != string(hex.AppendEncode(make([]byte, 0, 64), n.Hash[:])) {
			return problem.At(schema.Pointer("pins", n.ID), problem.ReferenceMismatch,
				"the log's %q hashes to %x, so it is not the action that was pinned; read it from the log before relying on it", n.ID, n.Hash)
		}
	}
	return nil
}

func (t *trial) checkOrder() *problem.Error {
	latest := &t.record.Node
	for i := range t.named {
		if t.named[i].Timestamp.After(latest.Timestamp) {
			latest = &t.named[i]
		}
	}
	if latest == &t.record.Node {
		return nil
	}
	notBefore := schema.FormatTime(latest.Timestamp)
	refusal := problem.At("/timestamp", problem.TimestampOrder, "the action is dated before %q, to which it refers; sign it again with a timestamp of %s or later", latest.ID, notBefore)
	refusal.NotBefore = notBefore
	return refusal
}

func (t *trial) checkTransition() *problem.Error {
	if t.last.Statement == schema.LedgerRetire {
		return problem.New(problem.InvalidTransition, "the ledger was retired by %q and takes no more actions; that statement names its successor, if it has one", t.last.ID)
	}
	refusal := t.transition()
	// An id that is not the agent's to use ranks below a missing row, and above
	// a lost race.
	if (refusal == nil || refusal.Winner != "") && strings.HasPrefix(t.action.ID, ReservedPrefix) && t.action.Agent != t.Authority {
		return problem.At("/action_id", problem.NotPermitted, "ids that begin with %q belong to the ledger's authority; choose another", ReservedPrefix)
	}
	return refusal
}

// noteReferences records what the action refers to, and files it as an answer to
// each challenge among its dependencies that accuses its author.
func (t *trial) noteReferences() {
	t.record.referred = make([]uint64, len(t.refs))
	for i, ref := range t.refs {
		n := &t.named[i]
		t.record.referred[i] = n.Index
		if ref.IsDependency() && t.record.IsAssertion() && n.IsChallenge() && n.Party == t.action.Agent {
			t.file(answersTo(n.Index))
		}
	}
}

func (t *trial) file(topic Topic) { t.record.Topics = append(t.record.Topics, topic) }

// A subject is the entry that an action acts on, and the member that names it.
type subject struct {
	Node
	field string
}

// actOn makes the reference in the given member the record's subject.
func (t *trial) actOn(field string) subject {
	i := 0
	for t.refs[i].Field() != field { // the schema requires the member, and it comes before any dependency
		i++
	}
	t.record.Subject = t.named[i].Index
	return subject{t.named[i], field}
}

// noRow refuses a transition that neither table has.
func (s subject) noRow(format string, args ...any) *problem.Error {
	return problem.At(s.field, problem.InvalidTransition, format, args...)
}

// wrongKind is noRow for a subject of a type that the action cannot act on.
func (s subject) wrongKind(rule string) *problem.Error {
	return s.noRow("%q is of type %s; %s", s.ID, s.Kind(), rule)
}

// notPermitted refuses a transition that the tables keep for another agent.
func notPermitted(format string, args ...any) *problem.Error {
	return problem.At("/agent_id", problem.NotPermitted, format, args...)
}

// lost refuses an action that winner has beaten to its subject.
func (s subject) lost(code problem.Code, winner Node, what, advice string) *problem.Error {
	refusal := problem.At(s.field, code, "%q has already been %s by %q; %s", s.ID, what, winner.ID, advice)
	refusal.Winner = winner.ID
	return refusal
}
