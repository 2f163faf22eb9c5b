package index

import (
	"bytes"
	"encoding/binary"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// The file's buckets. Every value is sealed with its key.
var (
	// index → packed node
	nodesBucket = []byte("nodes")
	// topic, last index of a run → the gaps from there back to its first
	topicsBucket = []byte("topics")
	// number of a block → its marks
	marksBucket = []byte("marks")
	// layoutKey → watermark, and reachKey → reach
	metaBucket = []byte("meta")
	buckets    = [][]byte{nodesBucket, topicsBucket, marksBucket, metaBucket}
	// layoutKey changes whenever the meaning of the file does. A file without
	// it reads as damaged, and is rebuilt.
	layoutKey = []byte("watermark of " + dag.Layout)
	reachKey  = []byte("reach")
)

// disk reads the file below a watermark. What lies above belongs to a fold that
// is under way or was cut short.
type disk struct {
	tx            *bbolt.Tx
	watermark     uint64
	nodes, topics *bbolt.Cursor
}

func newDisk(tx *bbolt.Tx, watermark uint64) disk { return disk{tx: tx, watermark: watermark} }

func (d *disk) node(index uint64) dag.Node {
	if d.nodes == nil {
		d.nodes = d.tx.Bucket(nodesBucket).Cursor()
	}
	key := boltfile.Key(index)
	_, sealed := d.nodes.Seek(key)
	return dag.Unpack(index, string(boltfile.Unseal(key, sealed)))
}

func (d *disk) filed(t dag.Topic, from uint64) []uint64 {
	if max(from, t.Earliest()) >= d.watermark {
		return nil
	}
	_, after := d.around(t, from)
	indexes := below(after.indexes(t), d.watermark)
	return indexes[len(below(indexes, from)):]
}

func (d *disk) last(t dag.Topic, size uint64) (uint64, bool) {
	if size = min(size, d.watermark); t.Earliest() >= size {
		return 0, false
	}
	before, after := d.around(t, size)
	for _, r := range [...]run{after, before} {
		if indexes := below(r.indexes(t), size); len(indexes) > 0 {
			return indexes[len(indexes)-1], true
		}
	}
	return 0, false
}

// around returns the records on either side of a place in the topics bucket.
// Both are checked, for damage that has come since the file was opened: a search
// that a damaged key has misled ends beside that key, or out of order.
func (d *disk) around(t dag.Topic, index uint64) (before, after run) {
	if d.topics == nil {
		d.topics = d.tx.Bucket(topicsBucket).Cursor()
	}
	place := runKey(make([]byte, 0, runKeySize), t, index)
	if after = unsealRun(d.topics.Seek(place)); after.key == nil {
		before = unsealRun(d.topics.Last())
	} else {
		before = unsealRun(d.topics.Prev())
	}
	if bytes.Compare(before.key, place) >= 0 || after.key != nil && bytes.Compare(after.key, place) < 0 {
		panic("keys are out of order")
	}
	return before, after
}

// A run is some consecutive entries of one topic.
type run struct{ key, gaps []byte }

const (
	runKeySize = dag.TopicSize + 8
	maxRun     = 128
)

func runKey(dst []byte, t dag.Topic, last uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, t[:]...), last)
}

func appendGaps(dst []byte, indexes []uint64) []byte {
	for i := len(indexes) - 1; i > 0; i-- {
		dst = binary.AppendUvarint(dst, indexes[i]-indexes[i-1])
	}
	return dst
}

func unsealRun(key, sealed []byte) run {
	if key == nil {
		return run{}
	}
	return run{key, boltfile.Unseal(key, sealed)}
}

// indexes returns the run's entries, or none if it is of another topic than t.
func (r run) indexes(t dag.Topic) []uint64 {
	if !bytes.HasPrefix(r.key, t[:]) {
		return nil
	}
	index := binary.BigEndian.Uint64(r.key[dag.TopicSize:])
	indexes := append(make([]uint64, 0, 1+len(r.gaps)), index)
	for gaps := r.gaps; len(gaps) > 0; {
		gap, size := binary.Uvarint(gaps)
		index, gaps = index-gap, gaps[size:]
		indexes = append(indexes, index)
	}
	slices.Reverse(indexes)
	return indexes
}
