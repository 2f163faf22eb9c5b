package index

import (
	"slices"

	"github.com/pocc-ledger/pocc/dag"
)

// A View is the [dag.History] below one tree size. It is valid during the
// [Index.Read] that gave it, on that goroutine.
type View struct {
	index  *Index
	size   uint64
	layers []*dag.Memory
	disk   disk
}

// Add extends the index, and this view, by a record. Only the writer calls it,
// on a view of all that there is. Other views do not reach the record until they
// are opened at a larger size.
func (v *View) Add(r *dag.Record) {
	v.index.mu.Lock()
	defer v.index.mu.Unlock()
	v.layers[len(v.layers)-1].Add(r)
	v.size++
}

// Remove is [Index.Remove], and shortens this view to match.
func (v *View) Remove(records []*dag.Record) {
	v.index.Remove(records)
	v.size -= uint64(len(records))
}

// Size implements [dag.History].
func (v *View) Size() uint64 { return v.size }

// Node implements [dag.History].
func (v *View) Node(index uint64) dag.Node {
	for _, layer := range slices.Backward(v.layers) {
		if index >= layer.Start() {
			v.index.mu.RLock()
			defer v.index.mu.RUnlock()
			return layer.Node(index)
		}
	}
	return v.disk.node(index)
}

// Filed implements [dag.History].
func (v *View) Filed(t dag.Topic, from uint64) []uint64 {
	if filed := below(v.disk.filed(&t, from), v.size); len(filed) > 0 {
		return filed
	}
	for _, layer := range v.layers {
		if filed := v.inMemory(layer, t, from); len(filed) > 0 {
			return filed
		}
	}
	return nil
}

// Last implements [dag.History].
func (v *View) Last(t dag.Topic, end uint64) (uint64, bool) {
	for _, layer := range slices.Backward(v.layers) {
		if filed := below(v.inMemory(layer, t, 0), end); len(filed) > 0 {
			return filed[len(filed)-1], true
		}
	}
	return v.disk.last(&t, min(end, v.size))
}

// inMemory cuts its result to the view under the lock: what is left is committed,
// so the writer never touches it again.
func (v *View) inMemory(layer *dag.Memory, t dag.Topic, from uint64) []uint64 {
	v.index.mu.RLock()
	defer v.index.mu.RUnlock()
	return below(layer.Filed(t, from), v.size)
}

// below returns those of the ascending indexes that are less than size.
func below(indexes []uint64, size uint64) []uint64 {
	if len(indexes) == 0 || indexes[len(indexes)-1] < size {
		return indexes
	}
	end, _ := slices.BinarySearch(indexes, size)
	return indexes[:end]
}
