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

func TestSegmentsStayFewAndAreSeldomRewritten(t *testing.T) {
	const folds, each = 2000, 1000
	var segments []*segment
	most, written := 0, uint64(0)
	for range folds {
		segments = append(segments, &segment{topics: each})
		for due := dueForMerge(segments); due != nil; due = dueForMerge(segments) {
			merged := &segment{}
			for _, s := range due {
				merged.topics += s.topics
			}
			segments, written = append(segments[:len(segments)-len(due)], merged), written+merged.topics
		}
		most = max(most, len(segments))
	}
	if most > 18 || written > 6*folds*each {
		t.Errorf("up to %d segments, and each topic written %d times more", most, written/(folds*each))
	}
}

func TestFilterPassesAllThatItHoldsAndLittleElse(t *testing.T) {
	const n = 20_000
	for name, topic := range map[string]func(int) dag.Topic{
		"text":  func(i int) dag.Topic { return dag.InRun(fmt.Sprint(i)) },
		"entry": func(i int) dag.Topic { return dag.DependantsOf(uint64(i)) },
	} {
		built, f, passed := newFilter(n), newFilter(n), 0
		for i := range n {
			built.add(probeOf(new(topic(2 * i))))
		}
		f.setBytes(built.bytes())
		for i := range n {
			if !f.mayHave(probeOf(new(topic(2 * i)))) {
				t.Fatalf("%s %d is lost", name, 2*i)
			}
			if f.mayHave(probeOf(new(topic(2*i + 1)))) {
				passed++
			}
		}
		if passed > n/250 {
			t.Errorf("%s: %d of %d absent topics pass", name, passed, n)
		}
	}
}

// inSegments returns an index with a segment for each 500 entries, which it does not merge.
func inSegments(t *testing.T, path string, h history) *Index {
	x, _ := open(t, path, 1<<20)
	x.stop()
	x.maintaining.Wait()
	for start := uint64(0); start < h.model.Size(); start += 500 {
		h.extend(t, x, start, start+500)
		must.Do(t, x.Flush(headAt(start+500)))
	}
	return x
}

func TestMergeKeepsEveryAnswer(t *testing.T) {
	const end = 9000 // more sheets than a reader takes at a time
	random, path := rand.New(rand.NewPCG(13, 0)), filepath.Join(t.TempDir(), "index.db")
	h := newHistory(random, end)
	x := inSegments(t, path, h)
	for _, count := range []int{16, 3} {
		parts := x.snapshot().segments[:count]
		merged := must.Get(merge(t.Context(), x.file, parts))(t)
		must.Do(t, x.replace(parts, merged))
	}
	must.Do(t, x.Read(end, func(v *View) error {
		for _, heading := range h.model.Headings() {
			topic := heading.Topic
			if got := slices.Collect(dag.Under(v, topic, 0)); !slices.Equal(got, h.model.Filed(topic, 0)) {
				return fmt.Errorf("got %v, want %v", got, h.model.Filed(topic, 0))
			}
		}
		return nil
	}))
	must.Do(t, errors.Join(h.compare(x, random, end), x.Close()))
}

func TestALostSheetIsDamageAndCondemnsTheFile(t *testing.T) {
	h := newHistory(rand.New(rand.NewPCG(14, 0)), 1000)
	for name, meet := range map[string]func(*Index) error{
		"a read": func(x *Index) error {
			return x.Read(1000, func(v *View) error {
				for _, topic := range h.topics {
					v.Filed(topic, 0)
				}
				return nil
			})
		},
		"a merge": func(x *Index) error {
			_, err := merge(t.Context(), x.file, x.snapshot().segments)
			return x.condemn(err)
		},
	} {
		path := filepath.Join(t.TempDir(), "index.db")
		x := inSegments(t, path, h)
		must.Do(t, x.file.Update(func(tx *bbolt.Tx) error {
			cursor := tx.Bucket(x.snapshot().segments[0].name).Cursor()
			cursor.First()
			cursor.Next()
			return cursor.Delete()
		}))
		if err := meet(x); !errors.Is(err, boltfile.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
		must.Do(t, x.Close())
		if _, _, err := Open(path, 1, slog.Default()); !errors.Is(err, boltfile.ErrDamaged) {
			t.Errorf("the start after %s: got %v", name, err)
		}
	}
}
