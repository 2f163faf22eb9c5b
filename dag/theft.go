package dag

import (
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// Thefts finds what was signed with stolen keys. It must be given the same history each time.
type Thefts struct {
	robbed     map[string]bool
	byRotation map[uint64]KeyState
}

// NewThefts returns a Thefts that has looked nothing up yet.
func NewThefts() Thefts { return Thefts{map[string]bool{}, map[uint64]KeyState{}} }

// Robbed reports whether any key of an agent has been revoked as stolen.
func (t Thefts) Robbed(h History, agent string) bool {
	robbed, known := t.robbed[agent]
	if !known {
		robbed = slices.ContainsFunc(KeyStatements(h, agent), func(index uint64) bool { return !h.Node(index).Deadline.IsZero() })
		t.robbed[agent] = robbed
	}
	return robbed
}

// Behind returns the stolen key that signed n, if one did. A thief's first move
// is to rotate, so a key is as suspect as the rotation that brought it in. It goes by
// received_at, since a thief could backdate a timestamp.
func (t Thefts) Behind(h History, n Node) (_ KeyState, stolen bool) {
	if !t.Robbed(h, n.Agent) {
		return KeyState{}, false
	}
	key := StateOfKey(h, KeyAt(h, n.Agent, n.Index))
	if !key.StolenSince.IsZero() && !n.ReceivedAt.Before(key.StolenSince) {
		return key, true
	}
	rotation := key.Binding
	if rotation.Statement != schema.KeyRotate || rotation.Party != n.Agent {
		return KeyState{}, false
	}
	key, known := t.byRotation[rotation.Index]
	if !known {
		key, _ = t.Behind(h, rotation)
		t.byRotation[rotation.Index] = key
	}
	return key, !key.StolenSince.IsZero()
}

// Signed reports whether a stolen key signed n.
func (t Thefts) Signed(h History, n Node) bool {
	_, stolen := t.Behind(h, n)
	return stolen
}

// LastBreach returns when the log last heard that an agent had lost a key, through a theft
// or a recovery, or the zero Time.
func LastBreach(h History, agent string) (at time.Time) {
	for _, index := range KeyStatements(h, agent) {
		if n := h.Node(index); n.ReceivedAt.After(at) && (!n.Deadline.IsZero() || IsRecovery(h, n)) {
			at = n.ReceivedAt
		}
	}
	return at
}
