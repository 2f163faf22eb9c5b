package index

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

const kindsOfMark = 14

// randomMarkings are rare enough that some blocks lack some marks.
func randomMarkings(random *rand.Rand, index uint64) []dag.Marking {
	if index == 0 || random.IntN(12) > 0 {
		return nil
	}
	return []dag.Marking{{Index: random.Uint64N(index), Mark: dag.Mark(random.IntN(kindsOfMark))}}
}

func (h history) marksAt(size uint64) []dag.Mark {
	var marks []dag.Mark
	for i, r := range h.records[:size] {
		marks = append(marks, r.FirstMark())
		for _, m := range h.markings[i] {
			marks[m.Index] = m.Mark
		}
	}
	return marks
}

// compareMarks expects a view to offer every entry that had a wanted mark at its
// size. A view of all that there is must offer no other.
func (h history) compareMarks(v *View, random *rand.Rand, newest bool) error {
	var wanted dag.Marks
	for range 2 {
		wanted |= dag.Mark(random.IntN(kindsOfMark)).Set()
	}
	var offered []uint64
	next := v.NextMarked(0, wanted)
	for ; next < v.Size(); next = v.NextMarked(next+1, wanted) {
		offered = append(offered, next)
	}
	if next != v.Size() {
		return fmt.Errorf("at size %d, the marks end at %d", v.Size(), next)
	}
	for i, mark := range h.marksAt(v.Size()) {
		_, got := slices.BinarySearch(offered, uint64(i))
		if want := mark.Set()&wanted != 0; got != want && (want || newest) {
			return fmt.Errorf("at size %d, entry %d has the mark %d, and a search for %b says %t", v.Size(), i, mark, wanted, got)
		}
	}
	return nil
}

func TestLostMarksAreDamage(t *testing.T) {
	const size = blockSize + 1
	h := newHistory(rand.New(rand.NewPCG(12, 0)), size)
	for name, c := range map[string]struct {
		size uint64
		lose func(*bbolt.Tx) error
	}{
		"a block":                  {size, func(tx *bbolt.Tx) error { return tx.Bucket(marksBucket).Delete(boltfile.Key(1)) }},
		"the bucket of a new file": {0, func(tx *bbolt.Tx) error { return tx.DeleteBucket(marksBucket) }},
	} {
		path := filepath.Join(t.TempDir(), "index.db")
		x, _ := open(t, path, 1<<20)
		if c.size > 0 {
			h.extend(t, x, 0, c.size)
		}
		must.Do(t, errors.Join(x.Flush(headAt(c.size)), x.file.Update(c.lose), x.Close()))
		if _, _, err := Open(path, 1, slog.Default()); !errors.Is(err, boltfile.ErrDamaged) {
			t.Errorf("without %s: got %v, want damage", name, err)
		}
	}
}
