package index

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/ledger/internal/boltfile"
)

// A run is some consecutive entries of one topic. Its key is the topic and the last of
// them, and its gaps lead from there back to the first.
type run struct{ key, gaps []byte }

const (
	runKeySize = dag.TopicSize + 8
	maxRun     = 128
)

// Empty runs with these keys stand before and after all others of a segment.
var (
	lowest  = make([]byte, runKeySize)
	highest = bytes.Repeat([]byte{0xff}, runKeySize)
)

func runKey(dst []byte, t *dag.Topic, last uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, t[:]...), last)
}

func appendGaps(dst []byte, indexes []uint64) []byte {
	for i := len(indexes) - 1; i > 0; i-- {
		dst = binary.AppendUvarint(dst, indexes[i]-indexes[i-1])
	}
	return dst
}

// indexes returns the run's entries, or none if it is of another topic than t.
func (r run) indexes(t *dag.Topic) []uint64 {
	if !bytes.HasPrefix(r.key, t[:]) {
		return nil
	}
	return r.appendIndexes(make([]uint64, 0, 1+len(r.gaps)))
}

func (r run) appendIndexes(dst []uint64) []uint64 {
	start, index := len(dst), binary.BigEndian.Uint64(r.key[dag.TopicSize:])
	dst = append(dst, index)
	for gaps := r.gaps; len(gaps) > 0; {
		gap, size := binary.Uvarint(gaps)
		index, gaps = index-gap, gaps[size:]
		dst = append(dst, index)
	}
	slices.Reverse(dst[start:])
	return dst
}

// A sheet is consecutive runs of a segment, stored under the key of the last:
//
//	count (1) | keys | where each run's gaps end (2 each) | gaps
//
// It begins with the last run of the sheet before. So one sealed value shows what lies on
// both sides of a key, and a record that was lost cannot pass for one that never was.
type sheet struct{ keys, ends, gaps []byte }

// sheetSize is about a seventh of a page.
const sheetSize = 1080

func unsealSheet(key, sealed []byte) sheet {
	value := boltfile.Unseal(key, sealed)
	count := int(value[0])
	return sheet{value[1:][:count*runKeySize], value[1+count*runKeySize:][:2*count], value[1+count*(runKeySize+2):]}
}

func (s *sheet) count() int       { return len(s.ends) / 2 }
func (s *sheet) size() int        { return 1 + len(s.keys) + len(s.ends) + len(s.gaps) }
func (s *sheet) key(i int) []byte { return s.keys[i*runKeySize:][:runKeySize] }

func (s *sheet) run(i int) run {
	var start uint16
	if i > 0 {
		start = binary.BigEndian.Uint16(s.ends[2*i-2:])
	}
	return run{s.key(i), s.gaps[start:binary.BigEndian.Uint16(s.ends[2*i:])]}
}

func (s *sheet) add(r run) {
	s.keys, s.gaps = append(s.keys, r.key...), append(s.gaps, r.gaps...)
	s.ends = binary.BigEndian.AppendUint16(s.ends, uint16(len(s.gaps)))
}

// around returns the runs on either side of a place. A search that a damaged key has
// misled ends on a sheet that does not span it.
func (s *sheet) around(place []byte) (before, after run) {
	i := sort.Search(s.count(), func(i int) bool { return bytes.Compare(s.key(i), place) >= 0 })
	if i == 0 || i == s.count() {
		panic(boltfile.Damagef("a sheet is missing, or out of order"))
	}
	return s.run(i - 1), s.run(i)
}

// turn returns the sheet as it is stored, and begins the next.
func (s *sheet) turn() (key, value []byte) {
	last := s.run(s.count() - 1)
	value = append(make([]byte, 0, s.size()+boltfile.SealSize), byte(s.count()))
	key, value = bytes.Clone(last.key), append(append(append(value, s.keys...), s.ends...), s.gaps...)
	*s = sheet{s.keys[:0], s.ends[:0], s.gaps[:0]}
	s.add(last)
	return key, value
}
