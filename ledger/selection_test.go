package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/schema"
)

// A countingStore counts the reads of content.
type countingStore struct {
	store
	reads int
}

func (s *countingStore) ReadContent(indexes []uint64, room *int) ([]content.Piece, error) {
	s.reads++
	return s.store.ReadContent(indexes, room)
}

func TestRetentionOfARetiredLedgerStopsAtTheFirstPiece(t *testing.T) {
	r := newRig(t)
	actions := []*schema.Signed{r.secret("first")}
	for i := range countStep {
		actions = append(actions, r.assertion(fmt.Sprint(i)))
	}
	r.add(actions[:countStep/2]...)
	r.add(actions[countStep/2:]...)
	r.retire()
	r.clock = r.clock.Add(time.Minute)
	counting := &countingStore{store: r.store}
	r.store = counting
	if err := r.enforceRetention(t.Context(), time.Second); err == nil || counting.reads != 1 {
		t.Errorf("after %d reads: %v", counting.reads, err)
	}
}

func TestCountingNamesTakesBoundedMemory(t *testing.T) {
	var names api.NameSample
	seen := map[string]bool{}
	for i := range api.MaxCountedNames {
		addName(&names, seen, fmt.Sprint(i))
	}
	addName(&names, seen, "0")
	if names.More {
		t.Error("a name that was counted reads as one more")
	}
	addName(&names, seen, "another")
	if !names.More || names.Count != api.MaxCountedNames || len(seen) != api.MaxCountedNames {
		t.Errorf("it keeps %d names, and says %+v", len(seen), names)
	}
}
