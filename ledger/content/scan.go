package content

import (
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
func Scan(path, logKey string, from Place, size uint64, take func(map[uint64]*schema.Content) error) (Place, error) {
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
			if err := take(pieces); err != nil {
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
	body := append(bodyHeadOf(c), c.Data...)
	if int64(len(body)) != r.length {
		return s.damaged(r.offset)
	}
	_, err = s.data.WriteAt(body, r.offset+recordHead)
	return errors.Join(err, s.data.Sync())
}
