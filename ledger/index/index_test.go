package index

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

// A history is random records, and the model of what an index must say of them.
type history struct {
	records []*dag.Record
	model   *dag.Memory
	topics  []dag.Topic
	// markings holds those that each record brings about.
	markings [][]dag.Marking
}

// everyone holds every record, so that it needs several runs in one fold.
var everyone = dag.InRun("everyone")

func newHistory(random *rand.Rand, size uint64) history {
	h := history{model: dag.NewMemory(0), topics: []dag.Topic{dag.InRun("nobody")}}
	for i := range size {
		r := &dag.Record{
			Node:   dag.Node{Index: i, ID: fmt.Sprint("action ", i), Type: schema.Types[random.IntN(len(schema.Types))]},
			Topics: []dag.Topic{everyone, dag.ByAgent(fmt.Sprint(random.IntN(4))), dag.WithHash(fmt.Sprint(random.Uint64N(size)))},
		}
		if i > 0 {
			r.Topics = append(r.Topics, dag.DependantsOf(random.Uint64N(i)))
		}
		h.model.Add(r)
		h.markings = append(h.markings, randomMarkings(random, i))
		h.records, h.topics = append(h.records, r), append(h.topics, r.Topics...)
	}
	return h
}

func headAt(size uint64) merkle.Head {
	return merkle.Head{Size: size, Root: merkle.LeafHash(fmt.Append(nil, size))}
}

// extend commits the records from start to end. Before them come some that are
// taken back, as those of a refused batch are.
func (h history) extend(t *testing.T, x *Index, start, end uint64) {
	t.Helper()
	must.Do(t, x.Read(start, func(v *View) error {
		var refused []*dag.Record
		for i := range start % 3 {
			topics := []dag.Topic{everyone, dag.InRun("nobody"), h.records[start/2].Topics[2]}
			refused = append(refused, &dag.Record{Node: dag.Node{Index: start + i, ID: "refused"}, Topics: topics})
			v.Add(refused[i])
		}
		v.Remove(refused)
		for _, r := range h.records[start:end] {
			v.Add(r)
		}
		return nil
	}))
	x.Mark(h.records[start:end], slices.Concat(h.markings[start:end]...))
	must.Do(t, x.Committed(headAt(end)))
}

// compare asks a view of the given size some random questions.
func (h history) compare(x *Index, random *rand.Rand, size uint64) error {
	return x.Read(size, func(v *View) error {
		for range 12 {
			topic, from := h.topics[random.IntN(len(h.topics))], random.Uint64N(size+1)*random.Uint64N(2)
			all := slices.DeleteFunc(slices.Clone(h.model.Filed(topic, 0)), func(i uint64) bool { return i >= size })
			if last, ok := v.Last(topic, v.Size()); ok != (len(all) > 0) || ok && last != all[len(all)-1] {
				return fmt.Errorf("at size %d, Last is %d, %t of %v", size, last, ok, all)
			}
			var got []uint64
			for filed := v.Filed(topic, from); len(filed) > 0; filed = v.Filed(topic, filed[len(filed)-1]+1) {
				got = append(got, filed...)
			}
			if want := slices.DeleteFunc(all, func(i uint64) bool { return i < from }); !slices.Equal(got, want) {
				return fmt.Errorf("at size %d, Filed from %d is %v, want %v", size, from, got, want)
			}
			if from < size && v.Node(from) != h.model.Node(from) {
				return fmt.Errorf("at size %d, node %d is %+v", size, from, v.Node(from))
			}
		}
		return h.compareMarks(v, random, false)
	})
}

func open(t *testing.T, path string, foldAfter int) (*Index, uint64) {
	t.Helper()
	x, watermark, err := Open(path, foldAfter, slog.Default())
	must.Do(t, err)
	if watermark.Size > 0 && watermark != headAt(watermark.Size) {
		t.Fatalf("the watermark %v is no head that was given", watermark)
	}
	return x, watermark.Size
}

// foldCutShort leaves the file as a crash just before a fold's last write would.
func foldCutShort(t *testing.T, x *Index, size uint64) {
	t.Helper()
	x.folding.Wait()
	if x.recent().Start() < size {
		must.Get(writeLayer(x.file, x.recent()))(t)
	}
}

func TestAgainstModel(t *testing.T) {
	const end = 900
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "index.db")
			h := newHistory(random, end)
			x, size := open(t, path, 300)
			for size < end {
				next := min(size+1+random.Uint64N(60), end)
				h.extend(t, x, size, next)
				size = next
				must.Do(t, errors.Join(h.compare(x, random, size), h.compare(x, random, random.Uint64N(size))))

				stop := random.IntN(10)
				switch stop {
				case 0:
					must.Do(t, x.Flush(headAt(size)))
				case 1:
					foldCutShort(t, x, size)
				case 2: // a crash loses what is in memory
				default:
					continue
				}
				must.Do(t, x.Close())
				// Another threshold puts the folds of the replay at other places.
				if x, size = open(t, path, 50+random.IntN(1000)); size > next || stop == 0 && size != next {
					t.Fatalf("stopped in way %d at size %d, and reopened at %d", stop, next, size)
				}
				must.Do(t, errors.Join(h.compare(x, random, size), h.compare(x, random, random.Uint64N(size+1))))
				must.Do(t, x.Read(size, func(v *View) error { return h.compareMarks(v, random, true) }))
			}
			must.Do(t, x.Close())
		})
	}
}

func TestFoldCutShortAndReplayedAtOtherBoundaries(t *testing.T) {
	const end = 3*maxRun + 20
	random := rand.New(rand.NewPCG(9, 0))
	h := newHistory(random, end)
	for _, step := range []uint64{maxRun - 30, maxRun, maxRun + 1, 2*maxRun + 7} {
		path := filepath.Join(t.TempDir(), "index.db")
		x, _ := open(t, path, 1<<20)
		h.extend(t, x, 0, end-10)
		foldCutShort(t, x, end-10)
		must.Do(t, x.Close())

		for start := uint64(0); start < end; start += step {
			x, watermark := open(t, path, 1)
			if watermark != start {
				t.Fatalf("in steps of %d: watermark %d at size %d", step, watermark, start)
			}
			size := min(start+step, end)
			h.extend(t, x, start, size)
			x.folding.Wait()
			for range 10 {
				must.Do(t, errors.Join(h.compare(x, random, size), h.compare(x, random, random.Uint64N(size))))
			}
			must.Do(t, x.Close())
		}
	}
}

func TestReadersRaceTheWriter(t *testing.T) {
	const end = 600
	h := newHistory(rand.New(rand.NewPCG(10, 0)), end)
	x, _ := open(t, filepath.Join(t.TempDir(), "index.db"), 200)
	defer x.Close()
	var published atomic.Uint64
	var readers sync.WaitGroup
	defer readers.Wait()
	// Each commit is offered to the readers, who then overlap the next.
	turns := make(chan struct{})
	defer close(turns)
	for seed := range uint64(3) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range turns {
				if err := h.compare(x, random, published.Load()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for size := uint64(0); size < end; size += 4 {
		h.extend(t, x, size, size+4)
		published.Store(size + 4)
		turns <- struct{}{}
	}
}

func TestFailedFoldIsReportedAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 0))
	h := newHistory(random, 20)
	x, _ := open(t, filepath.Join(t.TempDir(), "index.db"), 1)
	defer x.Close()
	must.Do(t, x.file.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(marksBucket) }))
	h.extend(t, x, 0, 20)
	if x.Flush(headAt(20)) == nil {
		t.Error("the failure went unreported")
	}
	must.Do(t, h.compare(x, random, 20))
}
