//go:build linux && (amd64 || arm64)

package faulttest

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// sectorSize is the most that a disk is trusted to write whole.
const sectorSize = 512

// A state is what a file or a folder holds.
type state struct {
	size    int64
	sectors map[int64]*[sectorSize]byte
	names   map[string]*node
}

// A node is a file or a folder. Only a sync of the node itself makes its changes last.
type node struct {
	id             int
	folder         bool
	cached, synced state
	pending        []change
}

// A change reaches the disk whole or not at all, and in any order with the others.
type change struct {
	node, call int
	// data is set for a sector, and not for a size or a name.
	data  bool
	apply func(*state)
}

func newNode(id int, folder bool) *node {
	empty := func() state { return state{sectors: map[int64]*[sectorSize]byte{}, names: map[string]*node{}} }
	return &node{id: id, folder: folder, cached: empty(), synced: empty()}
}

// replay returns the root folder after some calls.
func replay(calls []call) *node {
	root := newNode(-1, true)
	for i, c := range calls {
		parent, name := root.find(filepath.Dir(c.path)), filepath.Base(c.path)
		switch n := root.find(c.path); c.kind {
		case create, mkdir:
			n = newNode(i, c.kind == mkdir)
			parent.change(i, false, func(s *state) { s.names[name] = n })
		case unlink:
			parent.change(i, false, func(s *state) { delete(s.names, name) })
		case rename:
			parent.change(i, false, func(s *state) { delete(s.names, name); s.names[c.to] = n })
		case write:
			n.write(i, c.at, c.data)
		case truncate:
			n.resize(i, c.at)
		case fsync:
			for _, change := range n.pending {
				change.apply(&n.synced)
			}
			n.pending = nil
		case lostSync:
			n.pending = slices.DeleteFunc(n.pending, func(c change) bool { return c.data })
		}
	}
	return root
}

func (n *node) find(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		if name != "." {
			n = n.cached.names[name]
		}
	}
	return n
}

func (n *node) change(call int, data bool, apply func(*state)) {
	apply(&n.cached)
	n.pending = append(n.pending, change{n.id, call, data, apply})
}

func (n *node) write(call int, at int64, data []byte) {
	if end := at + int64(len(data)); end > n.cached.size {
		n.resize(call, end)
	}
	for len(data) > 0 {
		number, sector := at/sectorSize, new([sectorSize]byte)
		if old := n.cached.sectors[number]; old != nil {
			*sector = *old
		}
		written := copy(sector[at%sectorSize:], data)
		n.change(call, true, func(s *state) { s.sectors[number] = sector })
		at, data = at+int64(written), data[written:]
	}
}

func (n *node) resize(call int, size int64) {
	shrinks := size < n.cached.size
	n.change(call, false, func(s *state) {
		if s.size = size; !shrinks {
			return
		}
		maps.DeleteFunc(s.sectors, func(number int64, _ *[sectorSize]byte) bool { return number*sectorSize >= size })
		if last := s.sectors[size/sectorSize]; last != nil {
			cut := *last
			clear(cut[size%sectorSize:])
			s.sectors[size/sectorSize] = &cut
		}
	})
}

// A loss says which of the changes that were not synced outlast a power cut.
type loss struct {
	name string
	// keeps may toss a coin, which falls the same way for the same number.
	keeps func(c change, toss func(int) bool) bool
}

var (
	allLost  = loss{"all lost", func(change, func(int) bool) bool { return false }}
	noneLost = loss{"none lost", func(change, func(int) bool) bool { return true }}
	losses   = []loss{
		allLost,
		{"torn", func(_ change, toss func(int) bool) bool { return toss(fresh) }},
		{"data lost", func(c change, _ func(int) bool) bool { return !c.data }},
		{"some calls lost", func(c change, toss func(int) bool) bool { return toss(c.call) }},
		{"some files lost", func(c change, toss func(int) bool) bool { return toss(c.node) }},
		noneLost,
	}
)

func (l loss) String() string { return l.name }

// fresh asks for a toss that is tied to no other.
const fresh = -2

func (l loss) seeded(seed uint64) func(change) bool {
	random, tossed := rand.New(rand.NewPCG(seed, 0)), map[int]bool{}
	toss := func(number int) bool {
		if _, known := tossed[number]; !known || number == fresh {
			tossed[number] = random.IntN(2) == 0
		}
		return tossed[number]
	}
	return func(c change) bool { return l.keeps(c, toss) }
}

// bytes returns a file up to its last sector that was written. The rest is zeros.
func (s state) bytes() []byte {
	var end int64
	for number := range s.sectors {
		end = max(end, (number+1)*sectorSize)
	}
	data := make([]byte, end)
	for number, sector := range s.sectors {
		copy(data[number*sectorSize:], sector[:])
	}
	return data[:min(end, s.size)]
}

// image writes to path what the disk holds of a node once the power is back.
func (n *node) image(path string, keeps func(change) bool) error {
	s := state{n.synced.size, maps.Clone(n.synced.sectors), maps.Clone(n.synced.names)}
	for _, c := range n.pending {
		if keeps(c) {
			c.apply(&s)
		}
	}
	if !n.folder {
		return errors.Join(os.WriteFile(path, s.bytes(), 0o600), os.Truncate(path, s.size))
	}
	err := os.MkdirAll(path, 0o700)
	for _, name := range slices.Sorted(maps.Keys(s.names)) {
		err = errors.Join(err, s.names[name].image(filepath.Join(path, name), keeps))
	}
	return err
}
