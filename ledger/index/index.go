// Package index finds a log's entries by id, agent, run, reference and state.
//
// It is a cache of the log, and deleting its file loses nothing. Recent records
// live in memory, where the rules and queries see them at once. They are folded
// into a bbolt file in the background, in large sorted runs, because a random
// key in each commit would cost more than all the rest of an append. The file's
// watermark is the tree head up to which it is complete.
package index

import (
	"errors"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// An Index may be read from any goroutine. One goroutine, the writer, calls
// everything else.
type Index struct {
	file      *boltfile.File
	foldAfter int
	reach     merkle.Head

	// mu guards marks, layers, and the contents of the last of them.
	mu    sync.RWMutex
	marks marks
	// layers hold all that lies above the watermark, oldest first. The writer
	// adds to the last; one before it is being folded, and no longer changes.
	layers []*dag.Memory

	folding sync.WaitGroup
	foldErr error // read after folding.Wait
}

// Open opens the index at path, or starts an empty one, and returns its
// watermark. Memory is folded once it holds foldAfter filings.
func Open(path string, foldAfter int) (*Index, merkle.Head, error) {
	file, err := boltfile.Open(path, topicsBucket)
	if err != nil {
		return nil, merkle.Head{}, err
	}
	watermark, reach, err := prepare(file)
	var marks marks
	if err == nil {
		marks, err = loadMarks(file, watermark.Size)
	}
	if err != nil {
		return nil, merkle.Head{}, errors.Join(err, file.Close())
	}
	return &Index{file: file, foldAfter: foldAfter, reach: reach, marks: marks, layers: []*dag.Memory{dag.NewMemory(watermark.Size)}}, watermark, nil
}

// Reach returns the largest head of which the file held anything when it was
// opened: the watermark, or that of a fold that was cut short. The index is true
// only of a log that once had this head.
func (x *Index) Reach() merkle.Head { return x.reach }

// Read calls read with the history of the first size entries. Damage that it
// meets ends the call, and is returned as an error.
func (x *Index) Read(size uint64, read func(*View) error) error {
	// The layers are taken first: a fold that ends meanwhile then only gives the
	// transaction more than the view will ask of it.
	x.mu.RLock()
	layers := x.layers
	x.mu.RUnlock()
	return x.file.View(func(tx *bbolt.Tx) error {
		return read(&View{index: x, size: size, layers: layers, disk: newDisk(tx, layers[0].Start())})
	})
}

// Remove takes back the records added last, which the log will never hold.
func (x *Index) Remove(records []*dag.Record) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := len(records) - 1; i >= 0; i-- {
		x.layers[len(x.layers)-1].Remove(records[i])
	}
}

// Committed says that the log holds every record added so far, and has the given
// head. If enough has gathered, a fold begins. The writer waits only if the one
// before has yet to end, which bounds memory.
func (x *Index) Committed(head merkle.Head) error {
	if x.recent().Filings() < x.foldAfter {
		return nil
	}
	return x.startFold(head)
}

func (x *Index) recent() *dag.Memory {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.layers[len(x.layers)-1]
}

func (x *Index) startFold(head merkle.Head) error {
	x.folding.Wait()
	full := x.recent()
	if x.foldErr != nil || full.Size() == full.Start() {
		return x.foldErr
	}
	next, blocks := full.Next(), x.marks.takeDirty()
	x.setLayers(full, next)
	x.folding.Go(func() {
		if x.foldErr = fold(x.file, full, blocks, head); x.foldErr == nil {
			x.setLayers(next)
		}
	})
	return nil
}

func (x *Index) setLayers(layers ...*dag.Memory) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.layers = layers
}

// Flush is [Index.Committed], but folds whatever there is and waits for that, so
// that the next start has nothing to replay.
func (x *Index) Flush(head merkle.Head) error {
	if err := x.startFold(head); err != nil {
		return err
	}
	x.folding.Wait()
	return x.foldErr
}

// Close waits for a fold that is under way, and closes the file.
func (x *Index) Close() error {
	x.folding.Wait()
	return x.file.Close()
}
