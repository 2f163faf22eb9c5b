package index

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// maxMerged bounds the time and the room on disk that one merge takes: about 2 GB.
const maxMerged = 1 << 26

// dueForMerge returns the last segments, from the first that is small beside those
// after it. Their number then grows with the logarithm of the log's size, and so does the
// number of times that a topic is written.
func dueForMerge(segments []*segment) (due []*segment) {
	var later uint64
	for i, s := range slices.Backward(segments) {
		if s.topics+later > maxMerged {
			break
		}
		if 5*s.topics <= 2*later {
			due = segments[i:]
		}
		later += s.topics
	}
	return due
}

// maintain reads the filters, and then merges segments as folds add them.
func (x *Index) maintain(ctx context.Context) error {
	for _, s := range slices.Backward(x.snapshot().segments) {
		if s.filter.Load() != nil {
			continue
		}
		if err := s.loadFilter(ctx, x.file); err != nil {
			return err
		}
	}
	for {
		for due := dueForMerge(x.snapshot().segments); due != nil; due = dueForMerge(x.snapshot().segments) {
			merged, err := merge(ctx, x.file, due)
			if err == nil {
				err = x.replace(due, merged)
			}
			if err != nil {
				return err
			}
		}
		select {
		case <-x.folded:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// merge writes one segment with all that some consecutive ones hold.
func merge(ctx context.Context, file *boltfile.File, parts []*segment) (*segment, error) {
	var topics uint64
	readers := make([]*reader, len(parts))
	for i, part := range parts {
		topics, readers[i] = topics+part.topics, &reader{file: file, name: part.name, current: run{key: lowest}}
		if err := readers[i].advance(ctx); err != nil {
			return nil, err
		}
	}
	b := newBuilder(file, newSegment(parts[0].start, parts[len(parts)-1].end, topics))
	for b.out.err == nil {
		next := slices.MinFunc(readers, func(a, b *reader) int { return bytes.Compare(a.current.key, b.current.key) })
		if bytes.Equal(next.current.key, highest) {
			break
		}
		b.begin(dag.Topic(next.current.key))
		b.queued = next.current.appendIndexes(b.queued)
		if err := next.advance(ctx); err != nil {
			return nil, err
		}
	}
	return b.segment, b.finish()
}

// A reader goes through the runs of a segment, and holds no transaction in between.
type reader struct {
	file    *boltfile.File
	name    []byte
	ahead   []sheet
	place   int // in the first of ahead
	current run
}

const readAhead = 256

func (r *reader) advance(ctx context.Context) error {
	if r.place++; len(r.ahead) > 0 && r.place == r.ahead[0].count() {
		r.ahead, r.place = r.ahead[1:], 1
	}
	if len(r.ahead) == 0 {
		if err := errors.Join(ctx.Err(), r.file.View(r.fill)); err != nil {
			return err
		}
	}
	r.current = r.ahead[0].run(r.place)
	return nil
}

func (r *reader) fill(tx *bbolt.Tx) error {
	cursor, last := tx.Bucket(r.name).Cursor(), r.current.key
	for key, sealed := cursor.Seek(append(slices.Clone(last), 0)); len(r.ahead) < readAhead && !bytes.Equal(last, highest); key, sealed = cursor.Next() {
		s := unsealSheet(key, bytes.Clone(sealed[:min(len(sealed), 4*sheetSize)])) // a damaged length can be gigabytes
		if !bytes.Equal(s.key(0), last) {
			panic(boltfile.Damagef("a sheet is missing"))
		}
		r.ahead, last = append(r.ahead, s), s.key(s.count()-1)
	}
	r.place = 1
	return nil
}

// replace puts a merged segment in the place of its parts, and then deletes those.
func (x *Index) replace(parts []*segment, merged *segment) error {
	err := x.change(func(_ *bbolt.Tx, c *contents) error {
		i := slices.Index(c.segments, parts[0])
		c.segments = slices.Concat(c.segments[:i], []*segment{merged}, c.segments[i+len(parts):])
		return nil
	})
	if err != nil {
		return err
	}
	x.opening.Lock()
	x.opening.Unlock() //nolint:staticcheck // whoever knows of the parts now has a transaction that holds them
	return x.file.Update(func(tx *bbolt.Tx) (err error) {
		for _, part := range parts {
			err = errors.Join(err, tx.DeleteBucket(part.name))
		}
		return err
	})
}
