package dag

// Doubted reports whether an action is superseded, or has a challenge that is not
// withdrawn.
func Doubted(h History, n Node) bool {
	_, superseded := revisionOf(h, n)
	return superseded || Challenges(h, n.Index) > 0
}

// A Taint finds doubted actions that others rest on, however far back. It
// remembers what it finds, so it must be given the same history each time.
type Taint struct {
	// passes holds, for each entry looked at, what rests on it thereby: itself if
	// it is doubted, or else a doubted action that it rests on, or else clean.
	passes map[uint64]uint64
}

const clean = ^uint64(0)

// NewTaint returns a Taint that has looked at nothing.
func NewTaint() *Taint { return &Taint{passes: map[uint64]uint64{}} }

// Source returns a doubted action that n relies on, directly or through others.
func (t *Taint) Source(h History, n Node) (uint64, bool) {
	// A stack of our own, since a chain of dependencies can be millions long.
	for stack := []uint64{n.Index}; ; {
		top := stack[len(stack)-1]
		source, unknown := t.through(h.Node(top))
		switch {
		case unknown != clean && Doubted(h, h.Node(unknown)):
			t.passes[unknown] = unknown
		case unknown != clean:
			stack = append(stack, unknown)
		case top == n.Index:
			return source, source != clean
		default:
			t.passes[top], stack = source, stack[:len(stack)-1]
		}
	}
}

// through returns the taint of the first link that passes one, or else the first
// link that has not been looked at.
func (t *Taint) through(n Node) (source, unknown uint64) {
	for link := range n.Links() {
		switch passed, known := t.passes[link.Index]; {
		case !link.Relies:
		case !known:
			return clean, link.Index
		case passed != clean:
			return passed, clean
		}
	}
	return clean, clean
}
