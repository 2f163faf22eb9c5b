package ledger

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
)

// countStep is how many entries are looked at together when content is counted.
const countStep = 1024

// An entrySet is an [api.Selection] that has been fixed at one size of the log. It holds the first
// Size entries, or only those among them of one action, run or agent.
type entrySet struct {
	Action string `json:"action,omitzero"`
	Run    string `json:"run,omitzero"`
	Agent  string `json:"agent,omitzero"`
	Size   uint64 `json:"size"`
}

func (s entrySet) isPrefix() bool { return s == entrySet{Size: s.Size} }

func (s entrySet) has(n dag.Node) bool {
	return n.Index < s.Size &&
		(s.Action == "" || s.Action == n.ID) && (s.Run == "" || s.Run == n.Run) && (s.Agent == "" || s.Agent == n.Agent)
}

// indexes yields the set's entries in order, from an index on.
func (s entrySet) indexes(h dag.History, from uint64) iter.Seq[uint64] {
	h = dag.Until(h, s.Size)
	switch {
	case s.Run != "":
		return dag.Under(h, dag.InRun(s.Run), from)
	case s.Agent != "":
		return dag.Under(h, dag.ByAgent(s.Agent), from)
	}
	end := h.Size()
	if s.Action != "" {
		n, found := dag.Find(h, s.Action)
		if !found {
			return func(func(uint64) bool) {}
		}
		from, end = max(from, n.Index), n.Index+1
	}
	return func(yield func(uint64) bool) {
		for index := from; index < end && yield(index); {
			index++
		}
	}
}

// resolve refuses a name that the log does not have, since a misspelt one would seem dealt with.
func (l *Ledger) resolve(selection api.Selection) (entrySet, error) {
	set := entrySet{Action: selection.Action, Run: selection.Run, Agent: selection.Agent, Size: l.Size()}
	if err := selection.Check(); err != nil {
		return set, err
	}
	err := l.Read(set.Size, func(h dag.History) error {
		if selection.Before != nil {
			set.Size = dag.SizeAt(h, *selection.Before)
			return nil
		}
		for range set.indexes(h, 0) {
			return nil
		}
		return problem.New(problem.NotFound, "the log has no action of %q", set.Action+set.Run+set.Agent)
	})
	return set, err
}

// inSteps gives use the entries of a set from an index on, a step at a time. The index is not held meanwhile.
func (l *Ledger) inSteps(set entrySet, from uint64, step int, use func(indexes []uint64) error) error {
	for {
		var indexes []uint64
		err := l.Read(l.Size(), func(h dag.History) error {
			for index := range set.indexes(h, from) {
				indexes = append(indexes, index)
				if len(indexes) == step {
					break
				}
			}
			return nil
		})
		if err != nil || indexes == nil {
			return err
		}
		if err := use(indexes); err != nil {
			return err
		}
		from = indexes[len(indexes)-1] + 1
	}
}

// StoredContent returns what an erasure or a purge of a selection would destroy.
func (l *Ledger) StoredContent(ctx context.Context, selection api.Selection) (api.StoredContent, error) {
	set, err := l.resolve(selection)
	if err != nil {
		return api.StoredContent{}, err
	}
	counted, err := l.countContent(ctx, set)
	counted.BytesRemain = l.node != nil
	return counted.StoredContent, err
}

// errFound ends a search at its first result.
var errFound = errors.New("found")

// hasContent reports whether a selection has any content. It stops at the first piece.
func (l *Ledger) hasContent(ctx context.Context, selection api.Selection) (bool, error) {
	set, err := l.resolve(selection)
	if err != nil {
		return false, err
	}
	err = l.eachWithContent(ctx, set, func(dag.Node) error { return errFound })
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

func (l *Ledger) countContent(ctx context.Context, set entrySet) (contentCount, error) {
	counted := contentCount{agents: map[string]bool{}, runs: map[string]bool{}}
	err := l.eachWithContent(ctx, set, func(n dag.Node) error {
		counted.add(n)
		return nil
	})
	return counted, err
}

// eachWithContent gives use, in log order, the entries of a set whose content is stored and is neither
// erased nor purged. It stops at the first error.
func (l *Ledger) eachWithContent(ctx context.Context, set entrySet, use func(dag.Node) error) error {
	size, purges := l.Size(), l.purges.list()
	var from uint64
	err := l.Read(size, func(h dag.History) error {
		from = max(dag.Expired(h, size), purges.prefix())
		return nil
	})
	if err != nil {
		return err
	}
	return l.inSteps(set, from, countStep, func(indexes []uint64) error {
		pieces, err := l.store.ReadContent(indexes, new(math.MinInt32)) // with no room, it only says which exist
		if err != nil {
			return err
		}
		return l.Read(size, func(h dag.History) error {
			for i, piece := range pieces {
				if !piece.Stored && piece.Damage == nil {
					continue
				}
				n := h.Node(indexes[i])
				if l.removalOf(h, n) != nil {
					continue
				}
				if err := use(n); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	})
}

// A contentCount sums up entries that have content, which it is given in log order.
type contentCount struct {
	api.StoredContent
	// first is the index of the first of them.
	first        uint64
	agents, runs map[string]bool
}

func (c *contentCount) add(n dag.Node) {
	if c.Pieces == 0 {
		c.first, c.Oldest = n.Index, api.Time{Time: n.ReceivedAt}
	}
	c.Pieces++
	c.Newest = api.Time{Time: n.ReceivedAt}
	addName(&c.Agents, c.agents, n.Agent)
	addName(&c.Runs, c.runs, n.Run)
}

func addName(names *api.NameSample, seen map[string]bool, name string) {
	if name == "" || seen[name] {
		return
	}
	if names.Count == api.MaxCountedNames {
		names.More = true
		return
	}
	seen[name] = true
	names.Count++
	if len(names.First) < api.MaxNames {
		names.First = append(names.First, name)
	}
}
