package dag

import (
	"slices"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// IsKeyStatement reports whether a statement of type t binds or revokes a key.
func IsKeyStatement(t schema.StatementType) bool {
	return t == schema.KeyBind || t == schema.KeyRotate || t == schema.KeyRevoke
}

// KeyStatements returns all that bound or revoked an agent's keys, in no order.
func KeyStatements(h History, agent string) []uint64 {
	indexes := slices.Collect(Under(h, usesOf(agent), 0))
	for binding := range Under(h, KeysOf(agent), 0) {
		indexes = slices.AppendSeq(indexes, Under(h, usesOf(h.Node(binding).Key), 0))
	}
	return indexes
}

// A Keyring applies the rules for keys to a part of a log. It is right about an agent if
// it has had that agent's [KeyStatements], and those of the agents in them.
type Keyring struct {
	charter Charter
	history *Memory
}

// NewKeyring returns the keyring of a ledger that has no key statement yet.
func (c Charter) NewKeyring() *Keyring { return &Keyring{c, NewMemory(0)} }

// KeyOf returns the key with which an agent must sign after the statements so far.
func (k *Keyring) KeyOf(agent string) (identity.PublicKey, *problem.Error) {
	return KeyOf(k.history, agent)
}

// IsDistrusted is [IsDistrusted] after the statements so far.
func (k *Keyring) IsDistrusted(did string) bool { return IsDistrusted(k.history, did) }

// Add takes the next key statement. Its signature is the caller's to check.
func (k *Keyring) Add(e schema.Entry) *problem.Error {
	a := e.Action
	record := &Record{Node: Node{Index: k.history.Size(), ID: a.ID, Agent: a.Agent, Type: a.Type}}
	record.ReceivedAt = e.ReceivedAt
	t := trial{Charter: k.charter, history: k.history, action: &Candidate{Signed: a}, record: record}
	refusal := t.statement(a.Statement)
	if refusal == nil {
		k.history.Add(record)
	}
	return refusal
}
