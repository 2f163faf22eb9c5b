package content

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
)

// Open opens the store of a log that has logSize entries. It rebuilds the map if
// that is lost, and drops what a crash left of content that nobody was told of.
func Open(dataPath, mapPath string, logSize uint64) (*Store, error) {
	data, err := os.OpenFile(dataPath, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s := &Store{data: data}
	if err = s.readHeader(logSize); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	if s.slots, err = openSlots(mapPath, s.committed); err != nil {
		return nil, errors.Join(err, data.Close())
	}
	if err = s.recover(logSize); err != nil {
		return nil, errors.Join(err, s.slots.file.Close(), data.Close())
	}
	return s, nil
}

func (s *Store) readHeader(logSize uint64) error {
	head, err := s.read(0, headerSize)
	if err != nil || !intact(head) {
		return cmp.Or(err, s.damaged(0))
	}
	s.committed, s.erasedThrough = int64(binary.BigEndian.Uint64(head)), binary.BigEndian.Uint64(head[8:])
	if s.erasedThrough > logSize {
		return s.aheadOfLog()
	}
	_, err = s.read(s.committed-1, 1)
	return err
}

func (s *Store) aheadOfLog() error {
	return fmt.Errorf("%s knows of entries that the log lacks; restore the two from one backup", s.data.Name())
}

// recover maps the records that the map does not cover. Those beyond the committed
// length are kept as far as they are whole and the log has their entries.
func (s *Store) recover(logSize uint64) error {
	if ahead, err := s.slots.any(logSize, math.MaxInt64/slotSize-1); ahead || err != nil {
		return cmp.Or(err, s.aheadOfLog())
	}
	offset := s.slots.covered
	for {
		r, err := s.recordAt(offset)
		if err == nil && offset >= s.committed {
			_, err = s.body(r)
		}
		if offset >= s.committed && (errors.Is(err, ErrDamaged) || err == nil && r.index >= logSize) {
			break
		}
		if err == nil && r.index >= logSize {
			err = s.aheadOfLog()
		}
		if err == nil {
			err = s.slots.set([]record{r})
		}
		if err != nil {
			return err
		}
		offset = r.end()
	}
	s.committed = offset
	if err := cmp.Or(s.data.Truncate(offset), s.writeHeader(), s.data.Sync()); err != nil {
		return err
	}
	return s.slots.cover(offset, true)
}
