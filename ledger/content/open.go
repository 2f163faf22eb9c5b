package content

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/pocc-ledger/pocc/internal/durable"
)

// Open opens the store of the log with the given key and size. It rebuilds the map if
// that is lost or damaged, and drops what a crash left of content that nobody was
// told of.
func Open(dataPath, mapPath, logKey string, logSize uint64) (*Store, error) {
	data, err := os.OpenFile(dataPath, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s := &Store{data: data}
	if err = s.readHeader(logKey, logSize); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	if s.slots, err = openSlots(mapPath, s.committed); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	if err = s.recover(logSize); err == nil {
		s.end, err = openEndMark(dataPath, s.header)
	}
	if err != nil {
		return nil, errors.Join(err, s.slots.file.Close(), data.Close())
	}
	return s, nil
}

func (s *Store) readHeader(logKey string, logSize uint64) error {
	head, err := s.read(0, headerSize)
	if err != nil || !intact(head) {
		return cmp.Or(err, s.damaged(0))
	}
	number := func(i int) uint64 { return binary.BigEndian.Uint64(head[8*i:]) }
	s.header = header{owner: number(0), committed: int64(number(1)), digest: number(2), erasedThrough: number(3)}
	if s.owner != ownerOf(logKey) {
		return fmt.Errorf("%s is another ledger's; restore the right one", s.data.Name())
	}
	if s.erasedThrough > logSize {
		return s.aheadOfLog()
	}
	_, err = s.read(s.committed-1, 1)
	return err
}

func (s *Store) aheadOfLog() error {
	return fmt.Errorf("%s knows of entries that the log lacks; restore the two from one backup", s.data.Name())
}

// recover brings the map up to the end of the data, from nothing if it has lost or
// gained a record.
func (s *Store) recover(logSize uint64) error {
	err := s.mapCommitted(logSize)
	if errors.Is(err, ErrDamaged) {
		if err = s.slots.reset(); err == nil {
			err = s.mapCommitted(logSize)
		}
	}
	tail := s.committed
	if err == nil {
		err = s.mapTail(logSize)
	}
	// The tail may be in the page cache alone, and the header must not get ahead of it.
	if err == nil && s.committed > tail {
		err = cmp.Or(durable.Rewrite(s.data, tail, s.committed-tail), s.data.Sync())
	}
	if err == nil {
		err = cmp.Or(s.data.Truncate(s.committed), s.writeHeader(), s.data.Sync())
	}
	if err != nil {
		return err
	}
	return s.slots.cover(s.committed, true)
}

// mapCommitted maps the acknowledged records that the map does not cover.
func (s *Store) mapCommitted(logSize uint64) error {
	if s.slots.covered == headerSize {
		s.erasedThrough = 0 // erasures may have gone by a map that was damaged
	}
	digest, err := s.slots.trim()
	for offset := s.slots.covered; offset < s.committed && err == nil; {
		var r record
		if r, err = s.recordAt(offset); err == nil {
			err = s.slots.set([]record{r})
		}
		offset, digest = r.end(), digest+r.weight()
	}
	if err != nil {
		return err
	}
	if digest != s.digest {
		return s.damaged(0)
	}
	if ahead, err := s.slots.any(logSize, math.MaxInt64/slotSize-1); ahead || err != nil {
		return cmp.Or(err, s.aheadOfLog())
	}
	return nil
}

// mapTail keeps the records beyond the committed length, as far as they are whole
// and the log has their entries.
func (s *Store) mapTail(logSize uint64) error {
	for {
		r, err := s.recordAt(s.committed)
		if err == nil {
			_, err = s.body(r)
		}
		if errors.Is(err, ErrDamaged) || err == nil && r.index >= logSize {
			return nil
		}
		if err == nil {
			err = s.slots.set([]record{r})
		}
		if err != nil {
			return err
		}
		s.committed, s.digest = r.end(), s.digest+r.weight()
	}
}
