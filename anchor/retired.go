package anchor

import (
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// A register hears from its bundles that another ledger has revoked or replaced a key. It
// then revokes that key's newest record, under an action id that marks all the others too.
// It does not revoke the key in its own log: one ledger has no say over another's agents.

func retirementID(origin, key string) string {
	return "pocc:" + string(schema.RecordRevoke) + ":" + schema.HashOf([]byte(origin+" "+key))
}

func isRetiredIn(h dag.History, origin, key string) bool {
	n, _ := dag.Find(h, retirementID(origin, key))
	return n.Statement == schema.RecordRevoke
}

func (r *Register) learnRetired(b *bundle.Bundle) error {
	r.learning.Lock()
	defer r.learning.Unlock()
	for _, key := range b.RetiredKeys() {
		page, err := r.List(r.ledger.Checkpoint(), Query{Origin: b.Origin, Key: key, Status: book.Active, Limit: 1})
		if record := first(page); record != nil && !record.KeyRevoked {
			err = r.book.RevokeAs(retirementID(b.Origin, key), record.ID, "Its ledger has revoked or replaced the key")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
