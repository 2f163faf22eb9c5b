// Package dag decides whether an action may follow a history, and what state
// results. It has no I/O and no clock, and the server and the auditor both run
// it, so each rule is written once.
//
// [Charter.Judge] holds the checks in the order in which they are reported;
// transitions.go and statements.go hold the two tables of who may do what.
//
// State is never stored. An accepted action becomes a [Node], filed under a few
// topics such as "ends task 17". Nothing filed ever changes, so the state as of
// any tree size is what the entries below that size add up to.
package dag

import (
	"iter"
	"sort"
	"time"
)

// A History is the entries of a log below some size.
type History interface {
	Size() uint64
	// Node returns the entry at index, which is below Size.
	Node(index uint64) Node
	// Filed returns the next few entries under a topic, ascending from the
	// first at or after from. It is empty only if there is none.
	Filed(t Topic, from uint64) []uint64
	// Last returns the last entry under a topic that lies below an index.
	Last(t Topic, below uint64) (index uint64, ok bool)
}

// Until returns the entries of h below a size.
func Until(h History, size uint64) History { return prefix{h, min(size, h.Size())} }

type prefix struct {
	History
	size uint64
}

func (p prefix) Size() uint64 { return p.size }

func (p prefix) Filed(t Topic, from uint64) []uint64 {
	filed := p.History.Filed(t, from)
	return filed[:len(filed)-len(tail(filed, p.size))]
}

func (p prefix) Last(t Topic, below uint64) (uint64, bool) {
	return p.History.Last(t, min(below, p.size))
}

// Find returns the action with the given id.
func Find(h History, id string) (Node, bool) { return first(h, withID(id), 0) }

// first returns the first entry under a topic at or after from.
func first(h History, t Topic, from uint64) (Node, bool) {
	filed := h.Filed(t, from)
	if len(filed) == 0 {
		return Node{}, false
	}
	return h.Node(filed[0]), true
}

// last returns the last entry under a topic that lies below an index.
func last(h History, t Topic, below uint64) (Node, bool) {
	index, ok := h.Last(t, below)
	if !ok {
		return Node{}, false
	}
	return h.Node(index), true
}

// Under yields the entries under a topic, from an index on.
func Under(h History, t Topic, from uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for filed := h.Filed(t, from); len(filed) > 0; filed = h.Filed(t, filed[len(filed)-1]+1) {
			for _, index := range filed {
				if !yield(index) {
					return
				}
			}
		}
	}
}

// LastUnder returns the last entry below an index that is under all of the topics.
func LastUnder(h History, below uint64, topics ...Topic) (uint64, bool) {
	for agreed, i := 0, 0; agreed < len(topics); i = (i + 1) % len(topics) {
		index, ok := h.Last(topics[i], below)
		if !ok {
			return 0, false
		}
		if index+1 < below {
			agreed = 0
		}
		below, agreed = index+1, agreed+1
	}
	return below - 1, true
}

// SizeAt returns how many entries were received before t.
func SizeAt(h History, t time.Time) uint64 {
	return uint64(sort.Search(int(h.Size()), func(i int) bool { return !h.Node(uint64(i)).ReceivedAt.Before(t) }))
}

// A Cursor walks forward through the entries under one or more topics.
type Cursor struct {
	history History
	topics  []Topic
	// ahead is what has been fetched of each topic; done marks those used up.
	ahead [][]uint64
	done  []bool
}

// NewCursor returns a Cursor over the entries under any of the topics.
func NewCursor(h History, topics ...Topic) *Cursor {
	return &Cursor{history: h, topics: topics, ahead: make([][]uint64, len(topics)), done: make([]bool, len(topics))}
}

// Seek returns the first entry at or after from, or the history's size if there
// is none. From must not decrease between calls.
func (c *Cursor) Seek(from uint64) uint64 {
	next := c.history.Size()
	for i, ahead := range c.ahead {
		if ahead = tail(ahead, from); len(ahead) == 0 && !c.done[i] {
			ahead = c.history.Filed(c.topics[i], from)
		}
		if c.ahead[i], c.done[i] = ahead, len(ahead) == 0; !c.done[i] {
			next = min(next, ahead[0])
		}
	}
	return next
}
