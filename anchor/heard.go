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

// keyRevokedID is the action id of the revocation which marks a key of another ledger as revoked or replaced.
// These ids are in logs for ever, so they must not change.
func keyRevokedID(origin, key string) string {
	return dag.ReservedPrefix + string(schema.RecordRevoke) + ":" + schema.HashOf([]byte(origin+" "+key))
}

// ledgerRetiredID is the action id of the revocation which marks another ledger as retired.
func ledgerRetiredID(origin string) string { return keyRevokedID(origin, "") }

func isMarked(h dag.History, actionID string) bool {
	n, _ := dag.Find(h, actionID)
	return n.Statement == schema.RecordRevoke
}

func heardKeyRevoked(h dag.History, origin, key string) bool {
	return isMarked(h, keyRevokedID(origin, key))
}

func heardLedgerRetired(h dag.History, origin string) bool {
	return isMarked(h, ledgerRetiredID(origin))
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
		if slices.ContainsFunc(policy.Origins(), func(origin string) bool { return heardKeyRevoked(h, origin, key) }) {
			return true
		}
	}
	return false
}

// learnFrom marks the revoked keys and the retirement that a bundle shows.
func (r *Register) learnFrom(b *bundle.Bundle) error {
	r.learning.Lock()
	defer r.learning.Unlock()
	for _, key := range b.DistrustedKeys() {
		records := Query{Origin: b.Origin, Key: key}
		err := r.mark(keyRevokedID(b.Origin, key), records, "Its ledger has revoked or replaced the key")
		if err != nil {
			return err
		}
	}
	// Nothing follows a retirement, so it can only be the last entry.
	if last := b.Entries[len(b.Entries)-1].Action.Statement; last != nil && last.Type == schema.LedgerRetire {
		return r.mark(ledgerRetiredID(b.Origin), Query{Origin: b.Origin}, "Its ledger has been retired")
	}
	return nil
}

// mark revokes the newest active one of some records under an action id, unless the log has that id.
func (r *Register) mark(actionID string, records Query, reason string) error {
	under := r.ledger.Checkpoint()
	if records.Origin == under.Origin { // its own log says so already
		return nil
	}
	var known bool
	err := r.ledger.Read(under.Size, func(h dag.History) error {
		known = isMarked(h, actionID)
		return nil
	})
	if err != nil || known {
		return err
	}
	records.Status, records.Limit = book.Active, 1
	q := records.inBook()
	for {
		items, next, err := r.book.List(under, q)
		switch {
		case err != nil:
			return err
		case len(items) > 0:
			return r.book.RevokeAs(actionID, items[0].Action.Statement.Serial, reason)
		case next == "":
			return nil
		}
		q.Cursor = next
	}
}
