package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// This file decides which ledgers may destroy content without logging that.

// errCanLog is the refusal to purge a ledger that is not known to be unable to log an erasure.
var errCanLog = errors.New("the ledger is neither retired nor on hold")

// whyCannotLog says why the ledger as a whole cannot log an erasure, or returns "" if that is not known.
//
// A pause does not count, since it rests on the unsigned word of witnesses. Nor does a hold that ends by
// itself, or a key that one node lacks and others may have.
func (l *Ledger) whyCannotLog() (why string, _ error) {
	stored := l.storedHold()
	if stored != nil && !stored.awaitsNodes() || l.keyHold != nil && l.node == nil {
		return "on hold", nil
	}
	err := l.Read(l.Size(), func(h dag.History) error {
		if dag.IsLedgerRetired(h) {
			why = "retired"
		}
		return nil
	})
	return why, err
}

// CheckPurgeable returns nil if the ledger is retired or on hold. For a database whose keys are lost that
// takes [Options.KeysLost], and some seconds in which no node runs.
func (l *Ledger) CheckPurgeable(ctx context.Context) error {
	why, err := l.whyCannotLog()
	switch {
	case err != nil || why != "":
		return err
	case l.keyHold != nil:
		return l.node.checkKeysLost(ctx)
	case l.Hold() != nil:
		return fmt.Errorf("%w, so use `poccd erase` once it takes actions. For now, %s", errCanLog, l.Hold().Refusal().Error())
	}
	// A pause is not stored, so a command that opens the ledger does not know of it.
	return fmt.Errorf("%w, so it can log an erasure; serve it, and use `poccd erase`. "+
		"If its witnesses have paused it, first end that with `poccd resume`", errCanLog)
}

func (n *node) checkKeysLost(ctx context.Context) error {
	if !n.keysLost {
		return fmt.Errorf("%w. In this folder %s, but a node that has the keys can log an erasure; use `poccd erase`. "+
			"If no copy of that key is left anywhere, stop every node and add --keys-lost", errCanLog, n.keyHold.detail)
	}
	running, err := n.db.HasRunningNode(ctx)
	if running {
		return fmt.Errorf("%w, and a node is running, which may have the keys; use `poccd erase`, or stop every node",
			errCanLog)
	}
	return err
}

// pointToPurge adds the way out to the refusal of a draft, if that is an erasure which only a purge can replace.
func (l *Ledger) pointToPurge(draft []byte, err error) error {
	refusal, _ := errors.AsType[*problem.Error](err)
	if !errors.Is(err, problem.Unavailable) && !errors.Is(err, problem.InvalidTransition) || !isErasure(draft) {
		return err
	}
	why, _ := l.whyCannotLog() // if that is not known, the refusal stays as it is
	if why == "" || refusal == nil {
		return err
	}
	advised := *refusal
	advised.Detail += ". While the ledger is " + why + ", `poccd purge` destroys content"
	return &advised
}

// isErasure takes the draft of a statement, alone or in an envelope with its content.
func isErasure(draft []byte) bool {
	type statement struct {
		Type schema.StatementType `json:"type"`
	}
	var either struct {
		Statement statement `json:"statement"`
		Action    struct {
			Statement statement `json:"statement"`
		} `json:"action"`
	}
	if json.Unmarshal(draft, &either) != nil {
		return false
	}
	return either.Statement.Type == schema.ContentErase || either.Action.Statement.Type == schema.ContentErase
}
