package index

import (
	"encoding/binary"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

const blockSize = 256

// A block holds the marks of consecutive entries. Marks are the one part of the
// index that is overwritten, so they only ever narrow a search, and a view from
// before a block's last change takes all of its entries as candidates.
type block struct {
	marks [blockSize]dag.Mark
	// changed is the tree size from which no mark here has changed.
	changed uint64
	present dag.Marks
}

func (b *block) summarize() {
	b.present = 0
	for _, mark := range b.marks {
		b.present |= mark.Set()
	}
}

// marks holds every entry's mark in memory, at a little over a byte each.
type marks struct {
	blocks []block
	// dirty holds the blocks that have changed since the last fold began.
	dirty map[uint64]bool
}

// Mark gives the records that have just been committed their first marks, and then
// applies the markings that they brought about. It comes before any view of them.
func (x *Index) Mark(records []*dag.Record, markings []dag.Marking) {
	x.mu.Lock()
	defer x.mu.Unlock()
	m, touched := &x.marks, map[uint64]bool{}
	set := func(index uint64, mark dag.Mark) *block {
		if index/blockSize == uint64(len(m.blocks)) {
			m.blocks = append(m.blocks, block{})
		}
		b := &m.blocks[index/blockSize]
		b.marks[index%blockSize], touched[index/blockSize] = mark, true
		return b
	}
	for _, r := range records {
		set(r.Index, r.FirstMark())
	}
	for _, marking := range markings {
		set(marking.Index, marking.Mark).changed = records[len(records)-1].Index + 1
	}
	for i := range touched {
		m.blocks[i].summarize()
		m.dirty[i] = true
	}
}

// NextMarked returns the first entry at or after from that may have one of the
// wanted marks in this view, or else the view's size.
func (v *View) NextMarked(from uint64, wanted dag.Marks) uint64 {
	v.index.mu.RLock()
	defer v.index.mu.RUnlock()
	for ; from < v.size; from += blockSize - from%blockSize {
		b := &v.index.marks.blocks[from/blockSize]
		if b.changed > v.size {
			return from
		}
		for i := from % blockSize; i < blockSize && b.present&wanted != 0; i++ {
			if b.marks[i].Set()&wanted != 0 {
				return min(from-from%blockSize+i, v.size)
			}
		}
	}
	return v.size
}

// takeDirty returns copies of the blocks that the next fold has to write.
func (m *marks) takeDirty() map[uint64]block {
	copies := make(map[uint64]block, len(m.dirty))
	for i := range m.dirty {
		copies[i] = m.blocks[i]
	}
	clear(m.dirty)
	return copies
}

func putBlocks(tx *bbolt.Tx, blocks map[uint64]block) error {
	bucket := tx.Bucket(marksBucket)
	bucket.FillPercent = 1
	for _, i := range slices.Sorted(maps.Keys(blocks)) {
		b, key := blocks[i], boltfile.Key(i)
		value := binary.BigEndian.AppendUint64(nil, b.changed)
		for _, mark := range b.marks {
			value = append(value, byte(mark))
		}
		if err := bucket.Put(key, boltfile.Seal(key, value)); err != nil {
			return err
		}
	}
	return nil
}

// loadMarks reads the marks of the entries below the watermark.
func loadMarks(file *boltfile.File, watermark uint64) (marks, error) {
	m := marks{blocks: make([]block, (watermark+blockSize-1)/blockSize), dirty: map[uint64]bool{}}
	return m, file.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(marksBucket)
		for i := range m.blocks {
			b, key := &m.blocks[i], boltfile.Key(uint64(i))
			value := boltfile.Unseal(key, bucket.Get(key))
			b.changed = binary.BigEndian.Uint64(value)
			for j, mark := range value[8:] {
				b.marks[j] = dag.Mark(mark)
			}
			b.summarize()
		}
		return nil
	})
}
