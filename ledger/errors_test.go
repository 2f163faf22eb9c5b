package ledger

import (
	"errors"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestAConditionThatFailsWithAPlainErrorLogsNothing(t *testing.T) {
	r := newRig(t)
	broken := errors.New("the condition could not be worked out")
	batch := []*schema.Signed{r.secret("a"), r.secret("b")}
	_, err := r.submit(batch, api.NoProofs, func(h dag.History) error {
		if h.Size() > 1 { // the first member has been accepted
			return broken
		}
		return nil
	})
	if !errors.Is(err, broken) || r.Checkpoint().Size != 1 {
		t.Fatalf("got %v, and a log of %d entries", err, r.Checkpoint().Size)
	}
	if again := r.add(batch...); again[0].Index != 1 || again[0].Duplicate {
		t.Errorf("sent again, it gives %+v", again[0])
	}
	r.holds(api.Stored, batch...)
}

func TestABugInAReaderIsNotDamage(t *testing.T) {
	r := newRig(t)
	var counts map[uint64]int
	err := r.Read(1, func(h dag.History) error {
		counts[h.Size()]++
		return nil
	})
	if err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "errors_test.go") {
		t.Fatalf("got %v, want an error that shows where the bug is", err)
	}
	r.close()
	var said strings.Builder
	r.options.Logger = loggerTo(&said)
	must.Do(t, r.open())
	if said.Len() > 0 {
		t.Errorf("the next start said: %s", &said)
	}
}
