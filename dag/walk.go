package dag

import "iter"

// A Direction is a way to walk from an action.
type Direction string

// The directions.
const (
	// Lineage is all that an action refers to, and all that those refer to.
	Lineage Direction = "lineage"
	// Impact is all that relies on an action, and all that relies on those. What
	// merely challenges or revises it is not tainted by it, and is left out.
	Impact Direction = "impact"
)

// A Step is an action that a walk has reached.
type Step struct {
	Index uint64
	// Depth counts the references on a shortest way from the start, and Via is the
	// action before this one on that way.
	Depth, Via uint64
}

// A Walk goes breadth first from one action, and can be paused between any two
// steps. It must be given the same history each time.
type Walk struct {
	direction Direction
	maxDepth  uint64
	// found holds the steps so far. The first expanded of them have had all their
	// neighbours found, and the next has had those below resume.
	found    []Step
	seen     map[uint64]bool
	expanded int
	resume   uint64
	// Deeper says that the walk stopped at its depth with more beyond. It is known
	// once the walk has ended.
	Deeper bool
}

// NewWalk returns a walk whose first step is start, at depth 0. A maxDepth of 0
// sets no limit.
func NewWalk(direction Direction, start, maxDepth uint64) *Walk {
	return &Walk{direction: direction, maxDepth: maxDepth, found: []Step{{Index: start, Via: start}}, seen: map[uint64]bool{start: true}}
}

// Steps returns the walk's first n steps, or all if it has fewer.
func (w *Walk) Steps(h History, n int) []Step {
	for ; w.expanded < len(w.found) && !w.Deeper; w.expanded, w.resume = w.expanded+1, 0 {
		from := w.found[w.expanded]
		for index := range w.neighbours(h, from.Index) {
			if w.resume = index; len(w.found) >= n {
				return w.found[:n]
			}
			if w.seen[index] {
				continue
			}
			if w.Deeper = w.maxDepth > 0 && from.Depth == w.maxDepth; w.Deeper {
				break
			}
			w.seen[index], w.found = true, append(w.found, Step{Index: index, Depth: from.Depth + 1, Via: from.Index})
		}
	}
	return w.found[:min(n, len(w.found))]
}

// neighbours yields, in log order and from resume on, where the walk leads from an
// entry.
func (w *Walk) neighbours(h History, index uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if w.direction == Lineage {
			for link := range h.Node(index).Links() {
				if link.Index >= w.resume && !yield(link.Index) {
					return
				}
			}
			return
		}
		referrers := NewCursor(h, DependantsOf(index), About(index))
		for next := referrers.Seek(w.resume); next < h.Size(); next = referrers.Seek(next + 1) {
			if !w.seen[next] && h.Node(next).ReliesOn(index) && !yield(next) {
				return
			}
		}
	}
}

// ReliesOn reports whether n refers to an entry, other than to challenge, revise or erase it.
func (n Node) ReliesOn(index uint64) bool {
	for link := range n.Links() {
		if link.Index == index {
			return link.Relies
		}
	}
	return false
}
