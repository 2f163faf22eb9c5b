package index

import (
	"encoding/binary"
	"math/bits"

	"github.com/pocc-ledger/pocc/dag"
)

// A filter is a Bloom filter of a segment's topics. Each topic sets one bit in each
// word of one cache line, and about one absent topic in 500 passes.
type filter []line

type line [8]uint64

const (
	lineSize     = 64
	bitsPerTopic = 14
)

func newFilter(topics uint64) filter { return make(filter, topics*bitsPerTopic/(8*lineSize)+1) }

// A probe is a topic's hash, which serves for every filter.
type probe struct{ place, bits uint64 }

func probeOf(t *dag.Topic) probe {
	place := mix(mix(binary.BigEndian.Uint64(t[:])) + binary.BigEndian.Uint64(t[8:]))
	return probe{place, mix(place)}
}

// mix is the last step of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (f filter) lineOf(p probe) *line {
	i, _ := bits.Mul64(p.place, uint64(len(f)))
	return &f[i]
}

func (f filter) add(p probe) {
	l := f.lineOf(p)
	for i := range l {
		l[i] |= 1 << (p.bits >> (6 * i) & 63)
	}
}

func (f filter) mayHave(p probe) bool {
	l, all := f.lineOf(p), uint64(1)
	for i := range l {
		all &= l[i] >> (p.bits >> (6 * i) & 63)
	}
	return all != 0
}

func (f filter) bytes() []byte {
	data := make([]byte, 0, len(f)*lineSize+8)
	for i := range f {
		for _, word := range &f[i] {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
	}
	return data
}

func (f filter) setBytes(data []byte) {
	for i := range len(f) * 8 {
		f[i/8][i%8] = binary.LittleEndian.Uint64(data[8*i:])
	}
}
