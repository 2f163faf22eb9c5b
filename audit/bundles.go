package audit

import (
	"fmt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// Beyond is what a log holds about the subject of a bundle, and the bundle does not. None of it is a fault.
type Beyond struct {
	// Since are the entries that were logged after the bundle's tree, in log order.
	Since []dag.Node
	// Unclaimed are entries of its tree that the narrower claim of an older schema let it leave out.
	Unclaimed []dag.Node
	// TooMany says that the lists may lack entries, since the log has more about the subject than a
	// bundle can hold.
	TooMany bool
}

// checkComplete holds the authority's claim in a bundle against the log, as of the bundle's tree.
func checkComplete(h dag.History, b *bundle.Bundle) error {
	selection, tooMany := b.Schema.Select(h, b.Origin, b.Subject)
	if tooMany != nil {
		return faultf("the authority signed that the bundle about %s is complete, "+
			"but the log has more than a bundle can hold", b.Subject)
	}
	for _, index := range selection.Claimed {
		if !b.Holds(index) {
			err := fmt.Errorf("the bundle about %s leaves it out, "+
				"though the authority signed that it is complete", b.Subject)
			return &Fault{Entry: &index, ActionID: h.Node(index).ID, Err: err}
		}
	}
	return nil
}

// beyond compares a bundle with those that this release would make, of the same tree and of the whole log.
func beyond(h dag.History, b *bundle.Bundle) Beyond {
	then, thenErr := bundle.Select(dag.Until(h, b.TreeSize), b.Origin, b.Subject)
	now, nowErr := bundle.Select(h, b.Origin, b.Subject)
	found := Beyond{TooMany: thenErr != nil || nowErr != nil}
	for _, index := range then.Claimed {
		if !b.Holds(index) {
			found.Unclaimed = append(found.Unclaimed, h.Node(index))
		}
	}
	for _, index := range now.Claimed {
		if index >= b.TreeSize {
			found.Since = append(found.Since, h.Node(index))
		}
	}
	return found
}
