package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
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
	nodes := loader{file: file, bucket: nodesBucket}
	for index := layer.Start(); index < layer.Size(); index++ {
		packed := layer.Packed(index)
		nodes.put(boltfile.Key(index), append(make([]byte, 0, len(packed)+boltfile.SealSize), packed...))
	}
	if err := nodes.flush(); err != nil {
		return nil, err
	}
	topics := layer.Topics()
	slices.SortFunc(topics, func(a, b dag.Topic) int {
		if order := cmp.Compare(binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(b[:])); order != 0 {
			return order // nearly always, and in half the time
		}
		return bytes.Compare(a[:], b[:])
	})
	b := newBuilder(file, newSegment(layer.Start(), layer.Size(), uint64(len(topics))))
	for _, t := range topics {
		b.begin(t)
		b.queued = append(b.queued, layer.Filed(t, 0)...)
	}
	return b.segment, b.finish()
}
