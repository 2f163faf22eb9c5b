package content

import "cmp"

// ErasedThrough returns the size of the log whose erasures have been carried out.
func (s *Store) ErasedThrough() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.erasedThrough
}

// Erase overwrites the content and the salt of those entries that have any. That
// is not durable before [Store.Erased]. A record that cannot be erased does not
// save the others.
func (s *Store) Erase(indexes []uint64) (failure error) {
	// Beyond the committed length, Open would take a zeroed body for a torn write.
	if err := s.data.Sync(); err != nil {
		return err
	}
	var zeros []byte
	for _, index := range indexes {
		r, err := s.locate(index)
		if int64(len(zeros)) < r.length {
			zeros = make([]byte, r.length)
		}
		if r.offset != 0 {
			_, err = s.data.WriteAt(zeros[:r.length], r.offset+recordHead)
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

// Erased records that every erasure in the first size entries of the log has been
// passed to Erase, and makes that durable.
func (s *Store) Erased(size uint64) error {
	if err := s.data.Sync(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erasedThrough = size
	return s.writeHeader()
}
