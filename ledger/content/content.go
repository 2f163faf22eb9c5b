// Package content keeps the content of a log's actions, outside the tree and in a
// form that can be erased.
//
// Each piece is written once, to the end of one plain file, and erased by
// overwriting it there with zeros. A database would leave copies in its freed
// pages. The data file is
//
//	header: owner (8) | committed length (8) | digest of the map (8) | erased through (8) | CRC (4)
//	record: entry index (8) | body length (4) | CRC (4) | body
//	body:   CRC (4) | salt length (1) | salt | data
//
// Erasing zeros a body and keeps its record, which is how "erased" differs from
// "never stored". A second file maps entries to records, and is a cache. An
// erasure would miss a record that the map had lost, so each start checks the whole
// map against its digest. A third file exposes a data file that is an older copy.
package content

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	crcSize    = crc32.Size
	headerSize = 32 + crcSize
	recordHead = 12 + crcSize
	bodyHead   = crcSize + 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sealed(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

func intact(data []byte) bool {
	end := len(data) - crcSize
	return binary.BigEndian.Uint32(data[end:]) == crc32.Checksum(data[:end], castagnoli)
}

// A Store may be read, and erased from, on any goroutine. One goroutine calls
// Stage and Commit.
type Store struct {
	data  *os.File
	slots *slots
	end   *endMark

	// fuse takes each write after Open, and so guards the header.
	fuse durable.Fuse
	header

	staged []record
}

type header struct {
	// owner tells this ledger's file from another's, whose records would pass for its own.
	owner uint64
	// committed is the length of the records that have been acknowledged, and digest
	// the sum of their weights.
	committed int64
	digest    uint64
	// erasedThrough is the size of the log whose erasures have been carried out.
	// It lives here so that an older copy of this file is erased from again.
	erasedThrough uint64
}

func ownerOf(logKey string) uint64 {
	sum := sha256.Sum256([]byte(logKey))
	return binary.BigEndian.Uint64(sum[:])
}

func (h header) bytes() (data []byte) {
	for _, number := range [...]uint64{h.owner, uint64(h.committed), h.digest, h.erasedThrough} {
		data = binary.BigEndian.AppendUint64(data, number)
	}
	return sealed(data)
}

// A record is where one entry's content lies.
type record struct {
	index  uint64
	offset int64
	length int64 // of the body
}

func (r record) end() int64 { return r.offset + recordHead + r.length }

// Create writes the data file of an empty store, for the log with the given key.
func Create(path, logKey string) error {
	return durable.Create(path, header{owner: ownerOf(logKey), committed: headerSize}.bytes(), 0o600)
}

// writeHeader needs no sync, since Open looks beyond what it says.
func (s *Store) writeHeader() error {
	_, err := s.data.WriteAt(s.bytes(), 0)
	return err
}

// Stage makes content durable, for entries that have none stored. It may run
// beside the commit of those entries to the log: until Commit nothing can find it,
// and if the log does not take them, the next Open drops it.
func (s *Store) Stage(contents map[uint64]*schema.Content) error {
	return s.fuse.Do(func() error { return s.stage(contents) })
}

func (s *Store) stage(contents map[uint64]*schema.Content) error {
	offset := s.committed
	out := bufio.NewWriterSize(io.NewOffsetWriter(s.data, offset), 64<<10)
	s.staged = s.staged[:0]
	for _, index := range slices.Sorted(maps.Keys(contents)) {
		c := contents[index]
		r := record{index: index, offset: offset, length: int64(bodyHead + len(c.Salt) + len(c.Data))}
		_, _ = out.Write(append(r.head(), bodyHeadOf(c)...)) // Flush reports the error
		_, _ = out.Write(c.Data)
		s.staged, offset = append(s.staged, r), r.end()
	}
	return cmp.Or(out.Flush(), s.data.Sync())
}

// bodyHeadOf returns what comes before the data in a body.
func bodyHeadOf(c *schema.Content) []byte {
	head := append(append(make([]byte, crcSize, bodyHead+len(c.Salt)), byte(len(c.Salt))), c.Salt...)
	binary.BigEndian.PutUint32(head, crc32.Update(crc32.Checksum(head[crcSize:], castagnoli), castagnoli, c.Data))
	return head
}

// Commit makes what was staged readable, once the log holds its entries.
func (s *Store) Commit() error { return s.fuse.Do(s.commit) }

func (s *Store) commit() error {
	if err := s.slots.set(s.staged); err != nil {
		return err
	}
	for _, r := range s.staged {
		s.committed, s.digest = r.end(), s.digest+r.weight()
	}
	return cmp.Or(s.writeHeader(), s.end.write(s.header), s.slots.cover(s.committed, false))
}

// Has reports whether content was ever stored for an entry.
func (s *Store) Has(index uint64) (bool, error) {
	offset, err := s.slots.get(index)
	return offset != 0, err
}

// HasAny is [Store.Has] for any entry from start to end-1.
func (s *Store) HasAny(start, end uint64) (bool, error) { return s.slots.any(start, end) }

// locate returns the record of an entry, or one with offset 0 if it has none.
func (s *Store) locate(index uint64) (record, error) {
	offset, err := s.slots.get(index)
	if offset == 0 || err != nil {
		return record{}, err
	}
	r, err := s.recordAt(offset)
	if err == nil && r.index != index {
		err = s.slots.damaged(index)
	}
	if err != nil {
		return record{}, err
	}
	return r, nil
}

// ErrDamaged marks a record that is not what was written. An erased one reads so.
var ErrDamaged = errors.New("damaged")

func (s *Store) damaged(offset int64) error {
	return fmt.Errorf("%s is %w at byte %d; restore it from a backup", s.data.Name(), ErrDamaged, offset)
}

func (s *Store) read(offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	_, err := s.data.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = s.damaged(offset)
	}
	return data, err
}

func (s *Store) recordAt(offset int64) (record, error) {
	head, err := s.read(offset, recordHead)
	r := record{index: binary.BigEndian.Uint64(head), offset: offset, length: int64(binary.BigEndian.Uint32(head[8:]))}
	if err == nil && (!intact(head) || r.length < bodyHead || r.length > bodyHead+schema.SaltSize+schema.MaxContentSize) {
		err = s.damaged(offset)
	}
	return r, err
}

func (s *Store) body(r record) (*schema.Content, error) {
	body, err := s.read(r.offset+recordHead, r.length)
	if err != nil {
		return nil, err
	}
	if c := ParseBody(body); c != nil {
		return c, nil
	}
	return nil, s.damaged(r.offset)
}

// Body returns content as it is stored.
func Body(c *schema.Content) []byte { return append(bodyHeadOf(c), c.Data...) }

// ParseBody is the inverse of [Body], and gives nil for one that is erased or damaged.
func ParseBody(body []byte) *schema.Content {
	if len(body) < bodyHead || binary.BigEndian.Uint32(body) != crc32.Checksum(body[crcSize:], castagnoli) {
		return nil
	}
	if body[crcSize] == 0 {
		return &schema.Content{Data: body[bodyHead:]}
	}
	return &schema.Content{Salt: body[bodyHead:][:schema.SaltSize], Data: body[bodyHead+schema.SaltSize:]}
}

// MayFit reports whether a body's data could be no longer than room.
func MayFit(body int64, room int) bool { return body-bodyHead-schema.SaltSize <= int64(room) }

// Read returns an entry's content if it has any, unless that is certain to be
// longer than limit.
func (s *Store) Read(index uint64, limit int) (c *schema.Content, stored bool, err error) {
	r, err := s.locate(index)
	if r.offset == 0 || err != nil || !MayFit(r.length, limit) {
		return nil, r.offset != 0, err
	}
	c, err = s.body(r)
	return c, true, err
}

// A Piece is what a store has of one entry's content.
type Piece struct {
	// Content is nil if there is none, or if there was no room for it.
	*schema.Content
	Stored bool
	// Damage is an [ErrDamaged], or nil.
	Damage error
}

// ReadContent returns the content of entries, as far as there is room, and takes it from that.
func (s *Store) ReadContent(indexes []uint64, room *int) ([]Piece, error) {
	pieces := make([]Piece, len(indexes))
	for i, index := range indexes {
		p := &pieces[i]
		if p.Content, p.Stored, p.Damage = s.Read(index, *room); p.Damage != nil && !errors.Is(p.Damage, ErrDamaged) {
			return nil, p.Damage
		}
		if p.Content != nil {
			*room -= len(p.Data)
		}
	}
	return pieces, nil
}

// Close closes the files.
func (s *Store) Close() error {
	return errors.Join(s.data.Sync(), s.slots.cover(s.committed, true),
		s.end.file.Close(), s.slots.file.Close(), s.data.Close())
}
