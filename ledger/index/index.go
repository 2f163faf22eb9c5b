// Package index finds a log's entries by id, agent, run, reference and state.
//
// It is a cache of the log, and deleting its file loses nothing. Recent records
// live in memory, where the rules and queries see them at once. They are folded
// into a bbolt file in the background, each time as a sorted segment of its own, because
// a random key costs more to insert the larger its tree is. Segments are merged later, and
// each has a filter in memory, so a new id is looked up in none. The file's
// watermark is the tree head up to which it is complete.
package index

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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

	// mu guards marks, state, and the contents of the last layer.
	mu    sync.RWMutex
	marks marks
	state state

	// changing is held while the file's contents change, until state has followed.
	changing sync.Mutex
	// opening is held by a reader from taking the state until it has its transaction.
	opening sync.RWMutex

	folding, maintaining sync.WaitGroup
	foldErr              error // read after folding.Wait
	folded               chan struct{}
	stop                 func()
}

// A state is replaced, and never changed.
type state struct {
	contents
	// layers hold all that lies above the watermark, oldest first. The writer
	// adds to the last; one before it is being folded, and no longer changes.
	layers []*dag.Memory
}

// Open opens the index at path, or starts an empty one, and returns its
// watermark. Memory is folded once it holds foldAfter filings.
func Open(path string, foldAfter int, logger *slog.Logger) (*Index, merkle.Head, error) {
	file, err := boltfile.Open(path)
	if err != nil {
		return nil, merkle.Head{}, err
	}
	x := &Index{file: file, foldAfter: foldAfter, folded: make(chan struct{}, 1)}
	c, err := prepare(file)
	if err == nil {
		x.marks, err = loadMarks(file, c.watermark.Size)
	}
	if err != nil {
		return nil, merkle.Head{}, errors.Join(err, file.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	x.state, x.stop = state{c, []*dag.Memory{dag.NewMemory(c.watermark.Size)}}, stop
	x.maintaining.Go(func() {
		if err := x.maintain(ctx); ctx.Err() == nil { // every answer stays right without it
			logger.Error("the index will grow slower until the next start", "cause", x.condemn(err))
		}
	})
	return x, c.watermark, nil
}

func (x *Index) snapshot() state {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.state
}

// Read calls read with the history of the first size entries. Damage that it
// meets ends the call, and is returned as an error.
func (x *Index) Read(size uint64, read func(*View) error) (err error) {
	// The state is taken first: a fold that ends meanwhile then only gives the
	// transaction more than the view will ask of it.
	x.opening.RLock()
	s, opened := x.snapshot(), false
	damage := x.file.View(func(tx *bbolt.Tx) error {
		x.opening.RUnlock()
		opened = true
		err = read(&View{index: x, size: size, layers: s.layers, disk: disk{tx: tx, segments: s.segments}})
		return nil
	})
	if !opened {
		x.opening.RUnlock()
	}
	if damage != nil {
		return x.condemn(damage)
	}
	return err
}

// ErrCondemned matches the error of an index that has found damage in its file.
var ErrCondemned = errors.New("a restart rebuilds it")

// condemn has the next start rebuild the file, if err is damage to it.
func (x *Index) condemn(err error) error {
	if errors.Is(err, boltfile.ErrDamaged) {
		// If even this fails, so does the write that each start makes.
		_ = x.file.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(damageKey, []byte{1}) })
		return fmt.Errorf("%w; %w", err, ErrCondemned)
	}
	return err
}

// change edits the file's contents in one transaction, and then shows them to readers.
func (x *Index) change(edit func(*bbolt.Tx, *contents) error) error {
	x.changing.Lock()
	defer x.changing.Unlock()
	c := x.snapshot().contents
	err := x.file.Update(func(tx *bbolt.Tx) error {
		if err := edit(tx, &c); err != nil {
			return err
		}
		return c.put(tx)
	})
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.state.contents = c; x.state.layers[0].Start() < c.watermark.Size {
		x.state.layers = []*dag.Memory{x.state.layers[1]}
	}
	return nil
}

// Remove takes back the records added last, which the log will never hold.
func (x *Index) Remove(records []*dag.Record) {
	recent := x.recent()
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := len(records) - 1; i >= 0; i-- {
		recent.Remove(records[i])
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
	layers := x.snapshot().layers
	return layers[len(layers)-1]
}

func (x *Index) startFold(head merkle.Head) error {
	x.folding.Wait()
	full := x.recent()
	if x.foldErr != nil || full.Size() == full.Start() {
		return x.foldErr
	}
	next, blocks := full.Next(), x.marks.takeDirty()
	x.mu.Lock()
	x.state.layers = []*dag.Memory{full, next}
	x.mu.Unlock()
	x.folding.Go(func() {
		x.foldErr = x.condemn(x.fold(full, blocks, head))
		select {
		case x.folded <- struct{}{}:
		default:
		}
	})
	return nil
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

// Close waits for a fold that is under way, gives up any merge, and closes the file.
func (x *Index) Close() error {
	x.stop()
	x.folding.Wait()
	x.maintaining.Wait()
	return x.file.Close()
}
