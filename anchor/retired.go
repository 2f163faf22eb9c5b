package anchor

import (
	"slices"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A register hears from its bundles that another ledger has revoked or replaced a key, or has been retired.
// It then revokes the newest record that this concerns, under an action id that marks all the others too.
// It does not revoke the key in its own log: one ledger has no say over another's agents.

// wholeLedger stands for every key of a ledger.
const wholeLedger = ""

func retirementID(origin, key string) string {
	return "pocc:" + string(schema.RecordRevoke) + ":" + schema.HashOf([]byte(origin+" "+key))
}

func isRetiredIn(h dag.History, origin, key string) bool {
	n, _ := dag.Find(h, retirementID(origin, key))
	return n.Statement == schema.RecordRevoke
}

// IsKeyRevoked reports whether the register's own ledger has revoked or replaced a key. For a key that is
// not bound there, it also goes by what the register has heard from the ledgers that it serves.
func (r *Register) IsKeyRevoked(h dag.History, key string) bool {
	if dag.IsDistrusted(h, key) {
		return true
	}
	if dag.StateOfKey(h, key).Binding.ID != "" {
		return false
	}
	for _, policy := range r.options.Policies {
		if slices.ContainsFunc(policy.Origins(), func(origin string) bool { return isRetiredIn(h, origin, key) }) {
			return true
		}
	}
	return false
}

func (r *Register) learnRetired(b *bundle.Bundle) error {
	r.learning.Lock()
	defer r.learning.Unlock()
	for _, key := range b.DistrustedKeys() {
		if err := r.markRetired(b.Origin, key, "Its ledger has revoked or replaced the key"); err != nil {
			return err
		}
	}
	// Nothing follows a retirement, so it can only be the last entry.
	if last := b.Entries[len(b.Entries)-1].Action.Statement; last != nil && last.Type == schema.LedgerRetire {
		return r.markRetired(b.Origin, wholeLedger, "Its ledger has been retired")
	}
	return nil
}

func (r *Register) markRetired(origin, key, reason string) error {
	under := r.ledger.Checkpoint()
	if origin == under.Origin { // its own log says so already
		return nil
	}
	var known bool
	err := r.ledger.Read(under.Size, func(h dag.History) error {
		known = isRetiredIn(h, origin, key)
		return nil
	})
	if err != nil || known {
		return err
	}
	q := Query{Origin: origin, Key: key, Status: book.Active, Limit: 1}.inBook()
	for {
		items, next, err := r.book.List(under, q)
		switch {
		case err != nil:
			return err
		case len(items) > 0:
			return r.book.RevokeAs(retirementID(origin, key), items[0].Action.Statement.Serial, reason)
		case next == "":
			return nil
		}
		q.Cursor = next
	}
}
