package bundle

import (
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// thefts returns a concern for each entry that a stolen key signed.
func (b *Bundle) thefts() (concerns []Concern) {
	keys := b.keys.History()
	thefts := dag.NewThefts()
	var keyStatements uint64 // before the entry at hand, which is its place in the keyring's history
	for i := range b.Entries {
		e := &b.Entries[i]
		n := dag.Node{Index: keyStatements, Agent: e.Action.Agent, ReceivedAt: e.ReceivedAt}
		if dag.IsKeyStatement(statementOf(e.Action).Type) {
			keyStatements++
		}
		if key, stolen := thefts.Behind(keys, n); stolen {
			concerns = append(concerns, concernAbout(e, StolenKey, key.Theft.ID,
				"was signed by a stolen key: %q reports a theft since %s",
				key.Theft.ID, schema.FormatTime(key.StolenSince)))
		}
	}
	return concerns
}
