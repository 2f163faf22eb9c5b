package bundle

import (
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// thefts returns a concern for each match that a stolen key signed.
func (b *Bundle) thefts() (concerns []Concern) {
	keys := b.keyHistory()
	thefts := dag.NewThefts()
	var keyStatements uint64 // before the entry at hand, which is its place in the keyring's history
	for i := range b.Entries {
		e := &b.Entries[i]
		n := dag.Node{Index: keyStatements, Agent: e.Action.Agent, ReceivedAt: e.ReceivedAt}
		if dag.IsKeyStatement(statementOf(e.Action).Type) {
			keyStatements++
		}
		if !e.Matches {
			continue
		}
		if key, stolen := thefts.Behind(keys, n); stolen {
			concerns = append(concerns, concernAbout(e, StolenKey, key.Theft.ID,
				"was signed by a stolen key: %q reports a theft since %s",
				key.Theft.ID, schema.FormatTime(key.StolenSince)))
		}
	}
	return concerns
}

// datedKeys is the history of a keyring, with the time at which the log received each statement.
type datedKeys struct {
	dag.History
	received []time.Time
}

func (b *Bundle) keyHistory() datedKeys {
	keys := datedKeys{History: b.keys.History()}
	for _, e := range b.Entries {
		if dag.IsKeyStatement(statementOf(e.Action).Type) {
			keys.received = append(keys.received, e.ReceivedAt)
		}
	}
	return keys
}

func (k datedKeys) Node(index uint64) dag.Node {
	n := k.History.Node(index)
	n.ReceivedAt = k.received[index]
	return n
}
