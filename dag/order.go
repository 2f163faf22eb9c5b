package dag

import (
	"slices"

	"github.com/dominikbraun/graph"
)

// Order returns the positions of a batch's members in the order in which they
// are to be judged: as requested, except that a member waits for those it refers
// to, and no longer. It marks the members of loops, which Judge then refuses.
func Order(h History, batch []*Candidate) ([]int, error) {
	// The first member with an id is the one referred to; a later one is a
	// duplicate or a conflict.
	holder := make(map[string]int, len(batch))
	for position, member := range slices.Backward(batch) {
		holder[member.ID] = position
	}
	order, forward := make([]int, len(batch)), false
	for position, member := range batch {
		order[position] = position
		for _, ref := range member.References() {
			forward = forward || holder[ref.ID] > position
		}
	}
	if !forward {
		return order, nil
	}
	for id := range holder {
		if _, logged := Find(h, id); logged {
			delete(holder, id) // nobody need wait for it
		}
	}
	waits, err := waitGraph(batch, holder)
	if err != nil {
		return nil, err
	}
	return schedule(batch, waits)
}

// waitGraph has an edge from each member to those that wait for it. A vertex is
// a position plus one, since the library loses a component at the zero vertex.
func waitGraph(batch []*Candidate, holder map[string]int) (graph.Graph[int, int], error) {
	waits := graph.New(graph.IntHash, graph.Directed())
	for position := range batch {
		if err := waits.AddVertex(position + 1); err != nil {
			return nil, err
		}
	}
	for position, member := range batch {
		linked := map[int]bool{position: true} // Judge itself finds a reference to oneself
		for _, ref := range member.References() {
			if awaited, ok := holder[ref.ID]; ok && !linked[awaited] {
				linked[awaited] = true
				if err := waits.AddEdge(awaited+1, position+1); err != nil {
					return nil, err
				}
			}
		}
	}
	return waits, nil
}

// schedule always takes the earliest member that waits for nothing more. The
// library's own sorts go breadth first, which would hold a member back for
// longer than it need wait.
func schedule(batch []*Candidate, waits graph.Graph[int, int]) ([]int, error) {
	components, err := graph.StronglyConnectedComponents(waits)
	if err != nil {
		return nil, err
	}
	for _, component := range components {
		for _, vertex := range component {
			batch[vertex-1].inLoop = len(component) > 1
		}
	}
	waiters, err := waits.AdjacencyMap()
	if err != nil {
		return nil, err
	}
	awaiting := make([]int, len(batch))
	for _, edges := range waiters {
		for vertex := range edges {
			if !batch[vertex-1].inLoop { // those wait for nothing, so as to be refused
				awaiting[vertex-1]++
			}
		}
	}
	order := make([]int, 0, len(batch))
	for range batch {
		next := slices.Index(awaiting, 0)
		order, awaiting[next] = append(order, next), -1
		for vertex := range waiters[next+1] {
			if !batch[vertex-1].inLoop {
				awaiting[vertex-1]--
			}
		}
	}
	return order, nil
}
