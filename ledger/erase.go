package ledger

import (
	"cmp"
	"log/slog"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

// carryOutErasures erases what the log says is erased and the content store has not
// dealt with. An erasure is logged first and carried out second, so this also runs
// at each start: a crash or an older copy of the store may have left some undone.
func (l *Ledger) carryOutErasures() error {
	l.erasing.Lock()
	defer l.erasing.Unlock()
	size := l.Size()
	through, failure := l.store.ErasedThrough()
	if failure != nil || through >= size && l.node != nil {
		return failure
	}
	// Each step goes on with the erasure at index erasure, from the entry from.
	for erasure, from := through, uint64(0); erasure < size; {
		var indexes []uint64
		err := l.Read(size, func(h dag.History) error {
			for erasure = range dag.Under(h, dag.OfStatement(schema.ContentErase), erasure) {
				for from = range dag.ErasedBy(h, h.Node(erasure), from) {
					if len(indexes) == l.eraseStep {
						return nil
					}
					indexes = append(indexes, from)
				}
				from = 0
			}
			erasure = size
			return nil
		})
		if err != nil {
			return err
		}
		if indexes != nil {
			failure = cmp.Or(failure, l.store.Erase(indexes))
		}
	}
	if failure != nil {
		return failure
	}
	if err := l.store.Erased(size); err != nil {
		return err
	}
	return l.logErasures(through, size)
}

// logErasures tells the operator of the erasures among the entries from start to end-1.
func (l *Ledger) logErasures(start, end uint64) error {
	return l.Read(end, func(h dag.History) error {
		for index := range dag.Under(h, dag.OfStatement(schema.ContentErase), start) {
			erasure := h.Node(index)
			l.logger.Info("erased content", "erasure", erasure.ID, "entry", index, coverageOf(h, erasure))
		}
		return nil
	})
}

func coverageOf(h dag.History, erasure dag.Node) slog.Attr {
	switch {
	case erasure.Key != "":
		return slog.String("run", erasure.Key)
	case erasure.Party != "":
		return slog.String("agent", erasure.Party)
	case !erasure.Deadline.IsZero():
		return slog.String("before", schema.FormatTime(erasure.Deadline))
	}
	return slog.String("action", h.Node(erasure.Subject).ID)
}
