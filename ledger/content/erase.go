package content

import (
	"cmp"
	"errors"
)

// ErasedThrough returns the size of the log whose erasures have been carried out.
// One goroutine at a time calls it and [Store.Erased].
func (s *Store) ErasedThrough() uint64 { return s.erasedThrough }

// Erase overwrites the content and the salt of those entries that have any. That
// is not durable before [Store.Erased]. A record that cannot be erased does not
// save the others.
func (s *Store) Erase(indexes []uint64) (failure error) {
	// Beyond the committed length, Open would take a zeroed body for a torn write.
	if err := s.fuse.Do(s.data.Sync); err != nil {
		return err
	}
	var zeros []byte
	for _, index := range indexes {
		r, err := s.locate(index)
		if errors.Is(err, ErrDamaged) && s.MendHead(index) == nil {
			r, err = s.locate(index)
		}
		if int64(len(zeros)) < r.length {
			zeros = make([]byte, r.length)
		}
		if r.offset != 0 {
			err = s.overwrite(r.offset+recordHead, zeros[:r.length])
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (s *Store) overwrite(offset int64, data []byte) error {
	return s.fuse.Do(func() error {
		_, err := s.data.WriteAt(data, offset)
		return err
	})
}

// Erased records that every erasure in the first size entries of the log has been
// passed to Erase, and makes that durable.
func (s *Store) Erased(size uint64) error {
	return s.fuse.Do(func() error {
		if err := s.data.Sync(); err != nil {
			return err
		}
		s.erasedThrough = size
		return s.writeHeader()
	})
}
