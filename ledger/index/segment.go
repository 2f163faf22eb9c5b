package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// A segment holds the topics of the entries from start to end-1, in a bucket of its own:
// its sheets, and then its filter. It is written once, in the order of its keys, so its
// cost does not depend on what the file holds already.
type segment struct {
	start, end uint64
	// topics is at least how many it holds.
	topics uint64
	name   []byte
	// filter is nil until it has been read, which a start does not wait for.
	filter atomic.Pointer[filter]
}

func newSegment(start, end, topics uint64) *segment {
	return &segment{start: start, end: end, topics: topics, name: fmt.Appendf(nil, "topics %d to %d", start, end)}
}

func (s *segment) mayHave(p probe) bool {
	f := s.filter.Load()
	return f == nil || f.mayHave(p)
}

// A filter is stored in pieces of half a page.
const pieceLines = 62

func pieceKey(i int) []byte { return binary.BigEndian.AppendUint32(slices.Clone(highest), uint32(i)) }

func (s *segment) loadFilter(ctx context.Context, file *boltfile.File) error {
	f := newFilter(s.topics)
	err := file.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(s.name)
		for i := 0; i*pieceLines < len(f) && ctx.Err() == nil; i++ {
			key := pieceKey(i)
			f[i*pieceLines : min((i+1)*pieceLines, len(f))].setBytes(boltfile.Unseal(key, bucket.Get(key)))
		}
		return ctx.Err()
	})
	if err == nil {
		s.filter.Store(&f)
	}
	return err
}

// A builder writes a segment. It is given the topics in order, and each one's entries too.
type builder struct {
	*segment
	out    *loader
	bloom  filter
	sheet  sheet
	topic  dag.Topic
	queued []uint64 // of topic, and in no run yet
	run    run
}

func newBuilder(file *boltfile.File, s *segment) *builder {
	b := &builder{segment: s, out: &loader{file: file, bucket: s.name}, bloom: newFilter(s.topics)}
	b.sheet.add(run{key: lowest})
	return b
}

// begin makes t the topic of the entries that are queued next.
func (b *builder) begin(t dag.Topic) {
	if t != b.topic {
		b.endTopic()
		b.topic = t
		b.bloom.add(probeOf(&b.topic))
	} else if whole := len(b.queued) / maxRun * maxRun; whole > 0 {
		b.write(b.queued[:whole])
		b.queued = slices.Delete(b.queued, 0, whole)
	}
}

func (b *builder) endTopic() {
	b.write(b.queued)
	b.queued = b.queued[:0]
}

func (b *builder) write(all []uint64) {
	for indexes := range slices.Chunk(all, maxRun) {
		b.run = run{runKey(b.run.key[:0], &b.topic, indexes[len(indexes)-1]), appendGaps(b.run.gaps[:0], indexes)}
		if b.sheet.add(b.run); b.sheet.size() >= sheetSize {
			b.out.put(b.sheet.turn())
		}
	}
}

func (b *builder) finish() error {
	b.endTopic()
	b.sheet.add(run{key: highest})
	b.out.put(b.sheet.turn())
	for i := 0; i*pieceLines < len(b.bloom); i++ {
		b.out.put(pieceKey(i), b.bloom[i*pieceLines:min((i+1)*pieceLines, len(b.bloom))].bytes())
	}
	b.filter.Store(new(b.bloom)) // and not the builder with it
	return b.out.flush()
}

// A loader seals records, whose keys ascend, and writes them in steps. After an error it
// writes nothing.
type loader struct {
	file    *boltfile.File
	bucket  []byte
	records [][2][]byte
	size    int
	err     error
}

// loadStep is how many bytes go into one transaction. It bounds the length of a sync
// that competes with the log's.
const loadStep = 2 << 20

func (l *loader) put(key, value []byte) {
	l.records = append(l.records, [2][]byte{key, boltfile.Seal(key, value)})
	if l.size += len(value); l.size >= loadStep {
		_ = l.flush() // the last flush reports it too
	} else if len(l.records)%32 == 0 {
		runtime.Gosched() // an append may be waiting for this core
	}
}

func (l *loader) flush() error {
	if l.err == nil && len(l.records) > 0 {
		l.err = l.file.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(l.bucket)
			for i := 0; i < len(l.records) && err == nil; i++ {
				bucket.FillPercent = 1
				err = bucket.Put(l.records[i][0], l.records[i][1])
			}
			return err
		})
	}
	l.records, l.size = l.records[:0], 0
	return l.err
}
