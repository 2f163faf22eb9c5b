package content

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

const (
	slotSize = 8
	// coverEvery bounds the bytes of data that a start after a crash must scan.
	coverEvery = 64 << 20
)

// slots is a sparse file with a slot for each entry, which holds the offset of the
// entry's record and a check of it, or else zero. The slot before those says what
// length of the data file they are known to cover.
type slots struct {
	file    *os.File
	covered int64
}

func slotAt(index uint64) int64 { return int64(index+1) * slotSize }

// packSlot gives 48 bits of offset and 16 of check. Its lowest bit is always set,
// so no single flipped bit makes it zero.
func packSlot(at, offset int64) uint64 {
	check := crc32.Checksum(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(at)), uint64(offset)), castagnoli)
	return uint64(offset)<<16 | uint64(uint16(check)) | 1
}

// weigh gives a slot's part in the digest of a map. The factor is odd, so that any
// change to one slot changes the sum.
func weigh(at int64, slot uint64) uint64 { return slot * uint64(at+1) }

func (r record) weight() uint64 {
	return weigh(slotAt(r.index), packSlot(slotAt(r.index), r.offset))
}

// openSlots starts afresh unless the map fits a data file of the committed length.
func openSlots(path string, committed int64) (*slots, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	s := &slots{file: file}
	covered, ok, err := s.read(0)
	if s.covered = covered; err == nil && (!ok || covered < headerSize || covered > committed) {
		err = s.reset()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *slots) reset() error {
	s.covered = headerSize
	return s.file.Truncate(0)
}

// trim clears the slots of records beyond the covered length, which the data file
// may no longer have, and returns the digest of the rest.
func (s *slots) trim() (digest uint64, err error) {
	chunk := make([]byte, 64<<10)
	for start, n := slotAt(0), len(chunk); n == len(chunk); start += int64(n) {
		clear(chunk) // the file may end within a slot
		if n, err = s.file.ReadAt(chunk, start); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		changed := false
		for i := 0; i < n; i += slotSize {
			if slot := binary.BigEndian.Uint64(chunk[i:]); int64(slot>>16) < s.covered {
				digest += weigh(start+int64(i), slot)
			} else {
				clear(chunk[i:][:slotSize])
				changed = true
			}
		}
		if changed {
			if _, err := s.file.WriteAt(chunk[:n], start); err != nil {
				return 0, err
			}
		}
	}
	return digest, nil
}

func (s *slots) read(at int64) (offset int64, ok bool, err error) {
	var raw [slotSize]byte
	if _, err := s.file.ReadAt(raw[:], at); err != nil && !errors.Is(err, io.EOF) {
		return 0, false, err
	}
	slot := binary.BigEndian.Uint64(raw[:])
	offset = int64(slot >> 16)
	return offset, slot == 0 || slot == packSlot(at, offset), nil
}

func (s *slots) damaged(index uint64) error {
	return fmt.Errorf("%s is damaged at entry %d; restart the server, which rebuilds it", s.file.Name(), index)
}

// get returns the offset of an entry's record, or 0.
func (s *slots) get(index uint64) (int64, error) {
	offset, ok, err := s.read(slotAt(index))
	if !ok {
		return 0, cmp.Or(err, s.damaged(index))
	}
	return offset, nil
}

// set writes the slots of records, with one write for each stretch of entries.
func (s *slots) set(records []record) error {
	var stretch []byte
	for i, r := range records {
		stretch = binary.BigEndian.AppendUint64(stretch, packSlot(slotAt(r.index), r.offset))
		if i+1 < len(records) && records[i+1].index == r.index+1 {
			continue
		}
		if _, err := s.file.WriteAt(stretch, slotAt(r.index+1)-int64(len(stretch))); err != nil {
			return err
		}
		stretch = stretch[:0]
	}
	return nil
}

// any reports whether an entry from start to end-1 has a record.
func (s *slots) any(start, end uint64) (bool, error) {
	section, chunk := io.NewSectionReader(s.file, slotAt(start), slotAt(max(start, end))-slotAt(start)), make([]byte, 64<<10)
	for {
		n, err := section.Read(chunk)
		if bytes.Count(chunk[:n], []byte{0}) < n {
			return true, nil
		}
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
}

// cover makes the slots durable up to a length of the data file, if that is due or
// forced.
func (s *slots) cover(length int64, force bool) error {
	if !force && length-s.covered < coverEvery {
		return nil
	}
	if err := s.file.Sync(); err != nil {
		return err
	}
	s.covered = length
	_, err := s.file.WriteAt(binary.BigEndian.AppendUint64(nil, packSlot(0, length)), 0)
	return err
}
