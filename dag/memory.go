package dag

import "slices"

// Memory holds the records from some index on. From index 0 it is a whole
// [History], which is how an auditor uses it; the server keeps its recent
// entries in one. It is not safe for concurrent use.
type Memory struct {
	start uint64
	nodes []string // packed
	// Most topics hold one entry, and get no list of their own: a place p ≥ 0
	// stands for indexes[p:p+1], and any other for lists[^p].
	places  map[Topic]int
	indexes []uint64
	lists   [][]uint64
	filings int
}

// NewMemory returns an empty Memory whose first record will have index start.
func NewMemory(start uint64) *Memory { return &Memory{start: start, places: map[Topic]int{}} }

// Next returns an empty Memory for the records after m's, with room for as many.
func (m *Memory) Next() *Memory {
	return &Memory{start: m.Size(), places: make(map[Topic]int, len(m.places)), nodes: make([]string, 0, len(m.nodes))}
}

// Add files the record that has the next index.
func (m *Memory) Add(r *Record) {
	own := len(m.nodes)
	m.nodes, m.indexes = append(m.nodes, r.Pack()), append(m.indexes, r.Index)
	m.filings += len(r.Topics)
	for _, t := range r.Topics {
		switch place, ok := m.places[t]; {
		case !ok:
			m.places[t] = own
		case place >= 0:
			m.places[t] = ^len(m.lists)
			m.lists = append(m.lists, []uint64{m.indexes[place], r.Index})
		default:
			m.lists[^place] = append(m.lists[^place], r.Index)
		}
	}
}

// Remove takes back r, which must be the record added last.
func (m *Memory) Remove(r *Record) {
	for _, t := range slices.Backward(r.Topics) {
		place := m.places[t]
		if place >= 0 {
			delete(m.places, t)
			continue
		}
		list := m.lists[^place]
		m.lists[^place] = list[:len(list)-1]
		if len(list) == 2 { // undoes the last list that Add made
			m.places[t], m.lists = int(list[0]-m.start), m.lists[:^place]
		}
	}
	m.filings -= len(r.Topics)
	m.nodes, m.indexes = m.nodes[:len(m.nodes)-1], m.indexes[:len(m.indexes)-1]
}

// Start returns the index of the first record.
func (m *Memory) Start() uint64 { return m.start }

// Size returns the index that the next record will have.
func (m *Memory) Size() uint64 { return m.start + uint64(len(m.nodes)) }

// Filings counts the topics of all records, which is a measure of memory used.
func (m *Memory) Filings() int { return m.filings }

// Packed returns the node at index as [Node.Pack] gave it.
func (m *Memory) Packed(index uint64) string { return m.nodes[index-m.start] }

// Node implements [History].
func (m *Memory) Node(index uint64) Node { return Unpack(index, m.Packed(index)) }

// Filed implements [History]. It returns all that there is.
func (m *Memory) Filed(t Topic, from uint64) []uint64 {
	place, ok := m.places[t]
	if !ok {
		return nil
	}
	return tail(m.At(Heading{place: place}), from)
}

// Last implements [History].
func (m *Memory) Last(t Topic, below uint64) (uint64, bool) {
	filed := m.Filed(t, 0)
	if filed = filed[:len(filed)-len(tail(filed, below))]; len(filed) == 0 {
		return 0, false
	}
	return filed[len(filed)-1], true
}

// A Heading is a topic that holds a record, with its place in a [Memory].
type Heading struct {
	Topic
	place int
}

// Headings returns them in no order.
func (m *Memory) Headings() []Heading {
	headings := make([]Heading, 0, len(m.places))
	for t, place := range m.places {
		headings = append(headings, Heading{t, place})
	}
	return headings
}

// At returns all that is filed under a heading.
func (m *Memory) At(h Heading) []uint64 {
	if h.place >= 0 {
		return m.indexes[h.place : h.place+1]
	}
	return m.lists[^h.place]
}

// tail returns those of the ascending indexes that are at least from.
func tail(indexes []uint64, from uint64) []uint64 {
	if len(indexes) == 0 || indexes[0] >= from {
		return indexes
	}
	i, _ := slices.BinarySearch(indexes, from)
	return indexes[i:]
}
