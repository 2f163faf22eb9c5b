package soaktest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

type kind int

const (
	asserts kind = iota
	offers
	claims
	fulfils
	revises
	rotates
)

// A move is a signed action, and what the model knows of it.
type move struct {
	*schema.Signed
	kind kind
	// on is the id of what it claims, fulfils or revises.
	on string
	// The named agent signs with its key of this number, and rotates to another.
	named   bool
	key, to int
}

// A call is an append if it has moves, and otherwise a read: of one id, of a run, or of the size.
type call struct {
	moves   []*move
	id, run string
	// last marks the listing that ends a round.
	last bool
}

func (c call) String() string {
	var ids []string
	for _, m := range c.moves {
		ids = append(ids, m.ID)
	}
	return fmt.Sprintf("append %v, get %q, list %q", ids, c.id, c.run)
}

// Both the model and the ledger's answers are put in these words.

// unanswered stands for the failed tries of an append, of which one may land at any later time.
const unanswered = "no answer"

func refusedAs(code problem.Code, winner string) string {
	return fmt.Sprint("refused ", code, " ", winner)
}

func placedAs(index uint64, duplicate bool) string {
	return fmt.Sprintf("at %d, duplicate %t; ", index, duplicate)
}

func placeOf(a *schema.Signed, index uint64) string {
	return fmt.Sprintf("%s (%.4x) at %d is", a.ID, a.Signature(), index)
}

func foundAs(a *schema.Signed, index uint64, s dag.State) string {
	return fmt.Sprintf("%s %s, head %q, performer %q, closed by %q; ", placeOf(a, index), s.Status, s.Head, s.Performer, s.ClosedBy)
}

// A log is the model's state: the moves of one round, which begin at the entry base.
type log struct {
	base  uint64
	moves []*move
	over  bool
}

func (l log) indexOf(id string) int {
	return slices.IndexFunc(l.moves, func(m *move) bool { return m.ID == id })
}

// last returns the newest move of a kind on an id, or nil.
func (l log) last(k kind, on string) *move {
	for _, m := range slices.Backward(l.moves) {
		if m.kind == k && m.on == on {
			return m
		}
	}
	return nil
}

func (l log) headOf(id string) string {
	if next := l.last(revises, id); next != nil {
		return l.headOf(next.ID)
	}
	return id
}

// refusal returns why a move that is no duplicate cannot come next, or "".
func (l log) refusal(m *move) string {
	key, claim, ending := 0, l.last(claims, m.on), l.last(fulfils, m.on)
	if rotation := l.last(rotates, ""); rotation != nil {
		key = rotation.to
	}
	switch {
	case m.named && m.key != key:
		return refusedAs(problem.BadSignature, "")
	case l.indexOf(m.ID) >= 0:
		return refusedAs(problem.IDConflict, "")
	case m.on != "" && l.indexOf(m.on) < 0:
		return refusedAs(problem.UnknownReference, "")
	case m.kind == claims && claim != nil:
		return refusedAs(problem.AlreadyClaimed, claim.ID)
	case m.kind == fulfils && (claim == nil || claim.Agent != m.Agent):
		return refusedAs(problem.NotPermitted, "")
	case m.kind == fulfils && ending != nil:
		return refusedAs(problem.AlreadyClosed, ending.ID)
	case m.kind == revises && l.headOf(m.on) != m.on:
		return refusedAs(problem.AlreadySuperseded, l.headOf(m.on))
	}
	return ""
}

func (l log) append(moves []*move) (answer string, _ log) {
	next := log{l.base, slices.Clip(l.moves), l.over}
	for _, m := range moves {
		duplicate := slices.Contains(next.moves, m)
		if !duplicate {
			if refusal := next.refusal(m); refusal != "" {
				return refusal, l
			}
			next.moves = append(next.moves, m)
		}
		answer += placedAs(l.base+uint64(next.indexOf(m.ID)), duplicate)
	}
	return answer, next
}

func (l log) found(i int) string {
	m, s := l.moves[i], dag.State{}
	switch m.kind {
	case fulfils:
	case offers:
		s.Status = dag.Open
		if claim := l.last(claims, m.ID); claim != nil {
			s.Performer = claim.Agent
		}
		if ending := l.last(fulfils, m.ID); ending != nil {
			s.Status, s.ClosedBy = dag.Fulfilled, ending.ID
		}
	default:
		if s.Status = dag.Current; l.headOf(m.ID) != m.ID {
			s.Status, s.Head = dag.Superseded, l.headOf(m.ID)
		}
	}
	return foundAs(m.Signed, l.base+uint64(i), s)
}

func (l log) answer(c call) (string, log) {
	switch {
	case c.moves != nil:
		return l.append(c.moves)
	case c.id != "" && l.indexOf(c.id) < 0:
		return refusedAs(problem.NotFound, ""), l
	case c.id != "":
		return l.found(l.indexOf(c.id)), l
	case c.run != "":
		var page strings.Builder
		for i, m := range l.moves {
			if m.RunID == c.run {
				page.WriteString(l.found(i))
			}
		}
		l.over = c.last
		return page.String(), l
	}
	return fmt.Sprint("size ", l.base+uint64(len(l.moves))), l
}

// allows keeps the search short. An unanswered append lands only where the last listing has
// it, and otherwise is left for after the end.
func (r *round) allows(before, after log) bool {
	for i := len(before.moves); i < len(after.moves); i++ {
		if !strings.Contains(r.outcome, placeOf(after.moves[i].Signed, r.base+uint64(i))) {
			return false
		}
	}
	return len(after.moves) > len(before.moves)
}

// model has one partition, since the indexes in the answers tie all calls together.
func (r *round) model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return log{base: r.base} },
		Step: func(state, input, output any) (bool, any) {
			want, next := state.(log).answer(input.(call))
			if output == unanswered {
				return state.(log).over || r.allows(state.(log), next), next
			}
			return output == want, next
		},
		Equal:             func(a, b any) bool { return slices.Equal(a.(log).moves, b.(log).moves) },
		DescribeOperation: func(input, output any) string { return fmt.Sprint(input, " → ", output) },
	}
}
