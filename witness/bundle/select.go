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
	// Claimed are entry 0, and all that the claim of the bundle's schema names.
	Claimed []uint64
	// Anchors are the newest record about each author of a match, and its revocation.
	Anchors []uint64
}

// A selector gathers entries, and those that they call for.
type selector struct {
	schema  Schema
	history dag.History
	entries map[uint64]bool
	agents  map[string]bool
}

// Select is [Schema.Select] for a new bundle.
func Select(h dag.History, origin string, subject api.Subject) (Selection, error) {
	return V2.Select(h, origin, subject)
}

// Select returns what a bundle about a subject must hold. The ledger runs it to make a
// bundle and an auditor to check one, each on a history that is filed for queries.
func (s Schema) Select(h dag.History, origin string, subject api.Subject) (Selection, error) {
	gathered := &selector{schema: s, history: h, entries: map[uint64]bool{}, agents: map[string]bool{}}
	gathered.add(0)
	gathered.addKeys(subject.Agent)
	authors := map[string]bool{}
	for index := range matches(h, subject) {
		if len(gathered.entries) > MaxEntries {
			break
		}
		match := gathered.add(index)
		authors[match.Agent] = true
		gathered.addResponses(index)
		if s != V1 && settles(match) {
			gathered.add(match.Subject)
		}
	}
	if s != V1 {
		gathered.addOwed(subject)
		for index := range dag.Under(h, dag.OfStatement(schema.LedgerRules), 0) {
			gathered.add(index)
		}
	}
	selection := Selection{Claimed: slices.Sorted(maps.Keys(gathered.entries))}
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
		topic := dag.ByAgent(subject.Agent)
		if subject.Run != "" {
			topic = dag.InRun(subject.Run)
		}
		start, end := period(h, subject)
		for index := range dag.Under(h, topic, start) {
			if index >= end || !yield(index) {
				return
			}
		}
	}
}

// period returns the first entry of a subject's period, and the first after it.
func period(h dag.History, subject api.Subject) (start, end uint64) {
	start, end = dag.SizeAt(h, subject.From.Time), h.Size()
	if !subject.To.IsZero() {
		end = dag.SizeAt(h, subject.To.Time)
	}
	return start, end
}

func (s *selector) add(index uint64) dag.Node {
	n := s.history.Node(index)
	if s.entries[index] || len(s.entries) > MaxEntries {
		return n
	}
	s.entries[index] = true
	s.addKeys(n.Agent)
	if dag.IsKeyStatement(n.Statement) { // to judge it takes the past of the key and the name in it
		s.addKeys(n.Key)
		s.addKeys(n.Party)
	}
	switch {
	case s.schema == V1:
	case n.IsTask():
		s.addTaskOutcome(n)
	case n.IsChallenge():
		s.addChallengeOutcome(n)
	}
	return n
}

// addOwed adds the tasks that the subject's agent owed in its period, and what acts on them.
func (s *selector) addOwed(subject api.Subject) {
	if subject.Agent == "" {
		return
	}
	start, end := period(s.history, subject)
	for task := range owed(s.history, subject.Agent, start, end) {
		if len(s.entries) > MaxEntries {
			return
		}
		s.add(task)
		s.addResponses(task)
	}
}

// addTaskOutcome adds a task's claim, ending and review. For a task that was cancelled from above it adds
// the parent, and so each delegation up to the one that ended.
func (s *selector) addTaskOutcome(task dag.Node) {
	steps := dag.StepsOf(s.history, task.Index)
	for _, step := range []dag.Node{steps.Claim, steps.Ending, steps.Review} {
		if step.ID != "" {
			s.add(step.Index)
		}
	}
	if steps.Ending.ID != "" {
		return
	}
	if _, cancelled := dag.CancellationOf(s.history, task); cancelled {
		s.add(task.Subject)
	}
}

func (s *selector) addChallengeOutcome(challenge dag.Node) {
	if answer, ok := dag.AnswerTo(s.history, challenge); ok {
		s.add(answer.Index)
	}
	if resolution, ok := dag.ResolutionOf(s.history, challenge); ok {
		s.add(resolution.Index)
	}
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
		if response.IsChallenge() {
			s.addChallengeOutcome(response)
		}
		if s.schema != V1 && response.IsStep() {
			s.addChallengesTo(response)
		}
	}
}

// addChallengesTo adds the challenges to a step of a task, which are as good as challenges to the task.
func (s *selector) addChallengesTo(result dag.Node) {
	for index := range dag.Under(s.history, dag.ChallengesTo(result.Index), 0) {
		if len(s.entries) > MaxEntries {
			return
		}
		s.add(index)
	}
}
