package dag

import (
	"cmp"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A key is judged by its place in the log, never by a time that anyone claims. It
// signs for a name from the entry after the one that binds it, until one that
// replaces or revokes it. It is bound once, ever, and once bound or revoked it no
// longer signs as its own did:key.

const keyField = "/statement/key"

// KeyOf returns the key with which an agent must sign the entry that follows h.
func KeyOf(h History, agent string) (identity.PublicKey, *problem.Error) {
	did := KeyAt(h, agent, h.Size())
	if did == "" {
		return identity.PublicKey{}, problem.At("/agent_id", problem.UnknownAgent,
			"no key is bound to the name %q; have the operator run `poccd agent add`, or use the signing key's did:key as agent_id", agent)
	}
	switch use, used := last(h, usesOf(did), h.Size()); {
	case use.Statement == schema.KeyRevoke:
		return identity.PublicKey{}, problem.At("/agent_id", problem.KeyRevoked,
			"the key of %s was revoked by %q; use a new key, which for a name the operator binds with `poccd agent add`", agent, use.ID)
	case used && did == agent:
		return identity.PublicKey{}, problem.At("/agent_id", problem.KeyRevoked, "this key was bound to the name %q, and no longer acts as a did:key; act as that name", use.Party)
	}
	key, _ := identity.ParseDID(did) // the schema has checked it
	return key, nil
}

// KeyAt returns the did:key that stood for an agent at an index, revoked or not,
// or "" for a name that had none.
func KeyAt(h History, agent string, index uint64) string {
	if identity.IsDID(agent) {
		return agent
	}
	binding, _ := last(h, KeysOf(agent), index)
	return binding.Key
}

// IsRecovery reports whether n binds a name that had a key already.
func IsRecovery(h History, n Node) bool {
	return n.Statement == schema.KeyBind && KeyAt(h, n.Party, n.Index) != ""
}

// A KeyState is what the log says of one key.
type KeyState struct {
	// Binding and Revocation have no ID if there is none. Of several revocations,
	// this is the first.
	Binding, Revocation Node
	// Theft is the revocation with the earliest stolen_since, which is StolenSince.
	Theft       Node
	StolenSince time.Time
}

// StateOfKey returns what the log says of the key with a did:key.
func StateOfKey(h History, did string) KeyState {
	var s KeyState
	for index := range Under(h, usesOf(did), 0) {
		n := h.Node(index)
		if n.Statement != schema.KeyRevoke {
			s.Binding = n
		} else if s.Revocation.ID == "" {
			s.Revocation = n
		}
		if !n.Deadline.IsZero() && (s.StolenSince.IsZero() || n.Deadline.Before(s.StolenSince)) {
			s.Theft, s.StolenSince = n, n.Deadline
		}
	}
	return s
}

// IsRetired reports whether a key has been revoked, or replaced as the key of its name.
func IsRetired(h History, did string) bool {
	s := StateOfKey(h, did)
	return s.Revocation.ID != "" || s.Binding.ID != "" && KeyAt(h, s.Binding.Party, h.Size()) != did
}

// bind gives a name the statement's key.
func (t *trial) bind(s *schema.Statement, name string) *problem.Error {
	if refusal := t.checkFresh(s.Key); refusal != nil {
		return refusal
	}
	if !s.Possessed(t.Origin, name) {
		return problem.At("/statement/possession", problem.InvalidTransition,
			"possession must be the new key's signature over %q", schema.PossessionMessage(t.Origin, name, s.Key))
	}
	t.record.Party = name
	t.file(KeysOf(name))
	t.rekey(s.Key)
	return nil
}

// rekey records that a key has been bound or revoked.
func (t *trial) rekey(key string) {
	t.record.Key, t.record.Rekeyed = key, t.record.Index
	t.file(usesOf(key))
}

func (t *trial) checkFresh(key string) *problem.Error {
	if key == t.Authority {
		return problem.At(keyField, problem.InvalidTransition, "the authority's key cannot be bound to a name; use a new key")
	}
	if use, used := first(t.history, usesOf(key), 0); used {
		return problem.At(keyField, problem.InvalidTransition, "this key was bound or revoked by %q, and is never bound again; use a new key", use.ID)
	}
	return nil
}

func (t *trial) rotate(s *schema.Statement) *problem.Error {
	if !identity.IsDID(t.action.Agent) {
		return t.bind(s, t.action.Agent)
	}
	return cmp.Or(t.checkFresh(s.Key), notPermitted("a did:key is its key, and cannot change it; have the operator bind a name with `poccd agent add`"))
}

// revoke allows a key to be revoked again, since a theft may come to light later.
func (t *trial) revoke(s *schema.Statement) *problem.Error {
	if s.Key == t.Authority {
		return problem.At(keyField, problem.InvalidTransition, "the authority's key cannot be revoked; retire the ledger instead")
	}
	binding, _ := first(t.history, usesOf(s.Key), 0)
	if agent := t.action.Agent; agent != s.Key && agent != binding.Party && agent != t.Authority {
		return notPermitted("only its holder or the ledger's authority may revoke a key")
	}
	t.record.Deadline = schema.Instant(s.StolenSince)
	t.rekey(s.Key)
	return nil
}
