package content

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"

	"github.com/pocc-ledger/pocc/schema"
)

// A Place is where a [Scan] has ended. Its digest shows whether a later one has the same file.
type Place struct {
	Offset int64  `json:"offset"`
	Digest uint64 `json:"digest,string"`
}

const scanStep = 4 << 20

// Scan reads a data file that another process may be writing, from a place on, up to the
// first record of an entry at or beyond size. It gives take a few records at a time, by entry,
// with nil for one that is erased or damaged.
func Scan(path, logKey string, from Place, size uint64, take func(_ map[uint64]*schema.Content, next Place) error) (Place, error) {
	data, err := os.Open(path)
	if err != nil {
		return from, err
	}
	defer data.Close()
	s := &Store{data: data}
	if err := s.readHeader(logKey, math.MaxUint64); err != nil {
		return from, err
	}
	if from.Offset == 0 || !s.leadsToEnd(from) {
		from = Place{Offset: headerSize}
	}
	for more := true; more; {
		pieces, step := map[uint64]*schema.Content{}, from.Offset+scanStep
		for more = from.Offset < s.committed; more && from.Offset < step; more = more && from.Offset < s.committed {
			r, err := s.recordAt(from.Offset)
			if err != nil {
				return from, err
			}
			if more = r.index < size; more {
				if pieces[r.index], err = s.body(r); err != nil && !errors.Is(err, ErrDamaged) {
					return from, err
				}
				from = Place{r.end(), from.Digest + r.weight()}
			}
		}
		if len(pieces) > 0 {
			if err := take(pieces, from); err != nil {
				return from, err
			}
		}
	}
	return from, nil
}

// leadsToEnd reports whether the records after a place make up the rest of the header's digest.
func (s *Store) leadsToEnd(at Place) bool {
	for at.Offset < s.committed {
		r, err := s.recordAt(at.Offset)
		if err != nil {
			return false
		}
		at = Place{r.end(), at.Digest + r.weight()}
	}
	return at == Place{s.committed, s.digest}
}

// Repair writes an entry's content anew, over a body that is damaged.
func (s *Store) Repair(index uint64, c *schema.Content) error {
	r, err := s.locate(index)
	if err != nil {
		return err
	}
	body := Body(c)
	if int64(len(body)) != r.length {
		return s.damaged(r.offset)
	}
	return cmp.Or(s.overwrite(r.offset+recordHead, body), s.fuse.Do(s.data.Sync))
}

// MendHead writes the head of an entry's record anew, if that is damaged. The record ends
// where the map has another, or with the file.
func (s *Store) MendHead(index uint64) error {
	offset, err := s.slots.get(index)
	if offset == 0 || err != nil {
		return err
	}
	if _, err := s.recordAt(offset); !errors.Is(err, ErrDamaged) {
		return err
	}
	var committed int64
	if err := s.fuse.Do(func() error { committed = s.committed; return nil }); err != nil {
		return err
	}
	start := offset + recordHead
	rest, err := s.read(start, min(committed-start, bodyHead+schema.SaltSize+schema.MaxContentSize+recordHead))
	if err != nil {
		return err
	}
	length := int64(bodyHead)
	for ; length+recordHead <= int64(len(rest)); length++ {
		if head := rest[length:][:recordHead]; intact(head) && binary.BigEndian.Uint64(head) < math.MaxInt64/slotSize-1 {
			if next, _ := s.slots.get(binary.BigEndian.Uint64(head)); next == start+length {
				break
			}
		}
	}
	if length+recordHead > int64(len(rest)) {
		if length = int64(len(rest)); start+length != committed {
			return s.damaged(offset)
		}
	}
	return cmp.Or(s.overwrite(offset, record{index, offset, length}.head()), s.fuse.Do(s.data.Sync))
}

func (r record) head() []byte {
	return sealed(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, r.index), uint32(r.length)))
}
