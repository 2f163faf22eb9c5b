package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
	"github.com/pocc-ledger/pocc/merkle"
)

// fold writes a layer to the file, and then the marks and the watermark of its head. A
// crash in between leaves nodes that the next fold overwrites, and a segment that the next
// start deletes.
func (x *Index) fold(layer *dag.Memory, blocks map[uint64]block, head merkle.Head) error {
	s, err := writeLayer(x.file, layer)
	if err != nil {
		return err
	}
	return x.change(func(tx *bbolt.Tx, c *contents) error {
		c.watermark, c.segments = head, append(slices.Clip(c.segments), s)
		return putBlocks(tx, blocks)
	})
}

func writeLayer(file *boltfile.File, layer *dag.Memory) (*segment, error) {
	if err := writeNodes(file, layer); err != nil {
		return nil, err
	}
	headings, compared := layer.Headings(), 0
	slices.SortFunc(headings, func(a, b dag.Heading) int {
		if compared++; compared%4096 == 0 {
			runtime.Gosched() // an append may be waiting for this core
		}
		if order := cmp.Compare(binary.BigEndian.Uint64(a.Topic[:]), binary.BigEndian.Uint64(b.Topic[:])); order != 0 {
			return order // nearly always, and in half the time
		}
		return bytes.Compare(a.Topic[:], b.Topic[:])
	})
	b := newBuilder(file, newSegment(layer.Start(), layer.Size(), uint64(len(headings))))
	for _, h := range headings {
		b.begin(h.Topic)
		b.queued = append(b.queued, layer.At(h)...)
	}
	return b.segment, b.finish()
}
