package passport

import (
	"fmt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/export"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// Version 1 of the trust score. It depends on the log alone, not on a clock.
//
// An agent starts at 5. Each other registered agent, and the authority, then adds a half
// for each piece of its work that it has accepted, and takes one away for each that it has
// rejected, each of its tasks that the agent has failed, and each challenge to the agent
// that it has upheld. No one party moves the score by more than 1, so it takes three to
// bring a new agent below 3. The sum is held to 0 to 10. What another's stolen key has
// signed does not count.
const (
	ScoreVersion = 1
	// RevocationLine is the score below which passports are revoked.
	RevocationLine = 3

	startScore = 5
	credit     = 0.5
	debit      = 1
	mostByOne  = 1
	topScore   = 10
)

// A Score is how far a log says to trust an agent. It names no action and no other agent.
type Score struct {
	Score   float64 `json:"score"`
	Version int     `json:"version"`
	// Size is how many entries of the log it is of.
	Size    uint64   `json:"tree_size"`
	Reasons []Reason `json:"reasons"`
}

// A Reason is a part of a score.
type Reason struct {
	Points float64 `json:"points"`
	Text   string  `json:"text"`
}

// A tally is what each party has said of an agent's work, in the entries below next.
type tally struct {
	next uint64
	// revoked is the last key.revoke so far. Another may void what has been counted.
	revoked uint64
	parties map[string]*dealings
}

type dealings struct{ good, bad int }

// ScoreOf works out an agent's score as of a size, from a history that is filed for queries.
func ScoreOf(h dag.History, agent string, size uint64) Score {
	var t tally
	return t.score(dag.Until(h, size), agent)
}

// score must be given the same agent each time, and no smaller history.
func (t *tally) score(h dag.History, agent string) Score {
	if revoked := lastRevocation(h); t.parties == nil || revoked != t.revoked {
		*t = tally{revoked: revoked, parties: map[string]*dealings{}}
	}
	authority, thefts := h.Node(0).Agent, dag.NewThefts()
	for index := range dag.Under(h, dag.Judging(agent), t.next) {
		n := h.Node(index)
		if n.Agent != agent && thefts.Signed(h, n) { // it cannot disown its own failures so
			continue
		}
		party := n.Agent
		if n.Statement == schema.TaskClose {
			party = dag.OrdererOf(h.Node(n.Subject))
		}
		// Anyone can make a did:key, but only the operator gives names. A COMMIT may be owed
		// to a name that nobody has.
		if party == agent || party != authority && (identity.IsDID(party) || dag.KeyAt(h, party, index) == "") {
			continue
		}
		if t.parties[party] == nil {
			t.parties[party] = &dealings{}
		}
		if n.Outcome == schema.Accepted {
			t.parties[party].good++
		} else {
			t.parties[party].bad++
		}
	}
	t.next = h.Size()
	return t.sum()
}

func lastRevocation(h dag.History) uint64 {
	index, _ := h.Last(dag.OfStatement(schema.KeyRevoke), h.Size())
	return index
}

func (t *tally) sum() Score {
	s := Score{Score: startScore, Version: ScoreVersion, Size: t.next, Reasons: []Reason{{startScore, "every registered agent starts here"}}}
	for _, side := range []struct {
		word    string
		applies func(points float64) bool
	}{{"speak for it", func(p float64) bool { return p > 0 }}, {"are even", func(p float64) bool { return p == 0 }}, {"speak against it", func(p float64) bool { return p < 0 }}} {
		var points float64
		var parties, good, bad int
		for _, d := range t.parties {
			if p := min(max(credit*float64(d.good)-debit*float64(d.bad), -mostByOne), mostByOne); side.applies(p) {
				points, parties, good, bad = points+p, parties+1, good+d.good, bad+d.bad
			}
		}
		if s.Score += points; parties > 0 {
			s.Reasons = append(s.Reasons, Reason{points, fmt.Sprintf("its dealings with %s %s: %d accepted, and %d rejected, failed or upheld against it",
				export.Count(parties, "party", "parties"), side.word, good, bad)})
		}
	}
	if held := min(max(s.Score, 0), topScore); held != s.Score {
		s.Score, s.Reasons = held, append(s.Reasons, Reason{held - s.Score, "the score is held to 0 to 10"})
	}
	return s
}
