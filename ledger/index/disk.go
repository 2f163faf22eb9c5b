package index

import (
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
)

// disk reads what the file holds below its watermark.
type disk struct {
	tx       *bbolt.Tx
	segments []*segment
	nodes    *bbolt.Cursor
	// cursors are those of the segments, each made when it is first needed.
	cursors []*bbolt.Cursor
}

func (d *disk) filed(t *dag.Topic, from uint64) []uint64 {
	from, p := max(from, t.Earliest()), probeOf(t)
	for i, s := range d.segments {
		if s.end <= from || !s.mayHave(p) {
			continue
		}
		_, after := d.around(i, t, from)
		if indexes := after.indexes(t); indexes != nil {
			return indexes[len(below(indexes, from)):]
		}
	}
	return nil
}

func (d *disk) last(t *dag.Topic, size uint64) (uint64, bool) {
	p := probeOf(t)
	for i, s := range slices.Backward(d.segments) {
		if s.start >= size || s.end <= t.Earliest() || !s.mayHave(p) {
			continue
		}
		before, after := d.around(i, t, size)
		for _, r := range [...]run{after, before} {
			if indexes := below(r.indexes(t), size); len(indexes) > 0 {
				return indexes[len(indexes)-1], true
			}
		}
	}
	return 0, false
}

// around returns the runs on either side of a place in a segment.
func (d *disk) around(segment int, t *dag.Topic, index uint64) (before, after run) {
	if d.cursors == nil {
		d.cursors = make([]*bbolt.Cursor, len(d.segments))
	}
	if d.cursors[segment] == nil {
		d.cursors[segment] = d.tx.Bucket(d.segments[segment].name).Cursor()
	}
	place := runKey(make([]byte, 0, runKeySize), t, index)
	s := unsealSheet(d.cursors[segment].Seek(place))
	return s.around(place)
}
