package bundle

import (
	"iter"
	"maps"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var errTooMany = problem.New(problem.TooLarge, "a bundle holds up to %d entries, and this one would have more; choose a shorter period, or export the log", MaxEntries)

// A Selection is the entries that a bundle must hold. Each list is in log order.
type Selection struct {
	// Claimed are the matches, what acts on them, the first answer to and the resolution of
	// each challenge to them, the key statements of all those entries' authors, and entry 0.
	Claimed []uint64
	// Anchors are the newest record about each author of a match, and its revocation.
	Anchors []uint64
}

// A selector gathers entries, and those that they call for.
type selector struct {
	history dag.History
	entries map[uint64]bool
	agents  map[string]bool
}

// Select returns what a bundle about a subject must hold. The ledger runs it to make a
// bundle and an auditor to check one, each on a history that is filed for queries.
func Select(h dag.History, origin string, subject api.Subject) (Selection, error) {
	s := &selector{history: h, entries: map[uint64]bool{}, agents: map[string]bool{}}
	s.add(0)
	s.addKeys(subject.Agent)
	authors := map[string]bool{}
	for index := range matches(h, subject) {
		if len(s.entries) > MaxEntries {
			break
		}
		authors[s.add(index).Agent] = true
		s.addResponses(index)
	}
	selection := Selection{Claimed: slices.Sorted(maps.Keys(s.entries))}
	for agent := range authors {
		record, ok := dag.LastUnder(h, h.Size(), dag.WithSubject(schema.RecordIssue, "agent_id", agent), dag.WithSubject(schema.RecordIssue, "origin", origin))
		if !ok {
			continue
		}
		selection.Anchors = append(selection.Anchors, record)
		if revocation, revoked := dag.RevocationOf(h, record); revoked {
			selection.Anchors = append(selection.Anchors, revocation.Index)
		}
	}
	if slices.Sort(selection.Anchors); len(selection.Claimed)+len(selection.Anchors) > MaxEntries {
		return Selection{}, errTooMany
	}
	return selection, nil
}

func matches(h dag.History, subject api.Subject) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if start, ok := dag.Find(h, subject.Action); ok {
			for _, step := range dag.NewWalk(dag.Lineage, start.Index, 0).Steps(h, MaxEntries+1) {
				if !yield(step.Index) {
					return
				}
			}
			return
		}
		topic, end := dag.ByAgent(subject.Agent), h.Size()
		if subject.Run != "" {
			topic = dag.InRun(subject.Run)
		}
		if !subject.To.IsZero() {
			end = dag.SizeAt(h, subject.To.Time)
		}
		for index := range dag.Under(h, topic, dag.SizeAt(h, subject.From.Time)) {
			if index >= end || !yield(index) {
				return
			}
		}
	}
}

func (s *selector) add(index uint64) dag.Node {
	n := s.history.Node(index)
	s.entries[index] = true
	s.addKeys(n.Agent)
	if dag.IsKeyStatement(n.Statement) { // to judge it takes the past of the key and the name in it
		s.addKeys(n.Key)
		s.addKeys(n.Party)
	}
	return n
}

func (s *selector) addKeys(agent string) {
	if agent == "" || s.agents[agent] {
		return
	}
	s.agents[agent] = true
	for _, index := range dag.KeyStatements(s.history, agent) {
		s.add(index)
	}
}

func (s *selector) addResponses(match uint64) {
	for index := range dag.Under(s.history, dag.About(match), 0) {
		if len(s.entries) > MaxEntries {
			return
		}
		response := s.add(index)
		if !response.IsChallenge() {
			continue
		}
		if answer, ok := dag.AnswerTo(s.history, response); ok {
			s.add(answer.Index)
		}
		if resolution, ok := dag.ResolutionOf(s.history, response); ok {
			s.add(resolution.Index)
		}
	}
}
