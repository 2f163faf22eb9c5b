package bundle_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A history grows a ledger by seeded moves, and keeps those that the rules accept.
type history struct {
	site
	*rand.Rand
	entries []schema.Entry
	// keys holds the last key that each agent was given, and used every key so far.
	agents  []string
	keys    map[string]*identity.Key
	used    []*identity.Key
	serials int
}

func pick[T any](h *history, among ...T) T { return among[h.IntN(len(among))] }

func newHistory(s site, seed uint64, size int) *history {
	genesis, err := s.c.Get(s.t.Context(), "pocc:genesis")
	if err != nil {
		s.t.Fatal(err)
	}
	h := &history{
		site: s, Rand: rand.New(rand.NewPCG(seed, 0)), entries: []schema.Entry{{Action: genesis.Action, ReceivedAt: genesis.ReceivedAt}},
		agents: []string{"eve", "max", s.Authority.DID()}, keys: map[string]*identity.Key{s.Authority.DID(): s.Authority},
	}
	for range 3 {
		h.newKey()
	}
	for len(h.entries) < size {
		h.move()
	}
	return h
}

// newKey returns a key that acts as a did:key until it is bound or revoked.
func (h *history) newKey() *identity.Key {
	key := keyOf(100 + len(h.used))
	h.used, h.agents, h.keys[key.DID()] = append(h.used, key), append(h.agents, key.DID()), key
	return key
}

func (h *history) try(agent string, a schema.Action) bool {
	if h.keys[agent] == nil {
		return false
	}
	a.ID, a.Agent, a.RunID = fmt.Sprint("e", len(h.entries)), agent, pick(h, "", "", "r1", "r2", "r3")
	if other := h.any(nil).ID; a.Dependencies == nil && h.IntN(3) == 0 {
		a.Dependencies = []string{other}
	}
	record, err := h.c.Append(h.t.Context(), sign(h.t, a, h.keys[agent]))
	if _, refused := errors.AsType[*problem.Error](err); refused {
		return false
	} else if err != nil {
		h.t.Fatal(err)
	}
	h.entries = append(h.entries, schema.Entry{Action: record.Action, ReceivedAt: record.ReceivedAt})
	return true
}

// any returns an action that fits, if there is one.
func (h *history) any(fits func(*schema.Signed) bool) *schema.Signed {
	among := slices.DeleteFunc(slices.Clone(h.entries), func(e schema.Entry) bool { return fits != nil && !fits(e.Action) })
	if len(among) == 0 {
		among = h.entries
	}
	return pick(h, among...).Action
}

func (h *history) move() {
	agent, name, authority := pick(h, h.agents...), pick(h, "eve", "max"), h.Authority.DID()
	claim := h.any(func(a *schema.Signed) bool { return a.Statement == nil && isAssertion(a) })
	challenge := h.any(func(a *schema.Signed) bool { return targetOf(a) != "" })
	switch h.IntN(14) {
	case 0:
		h.try(agent, schema.Action{Type: schema.Reason})
	case 1, 2:
		h.try(pick(h, agent, name), schema.Action{Type: schema.Assert})
	case 3:
		h.try(agent, schema.Action{Type: schema.Challenge, TargetID: claim.ID})
	case 4:
		h.try(agent, stating(schema.Statement{Type: schema.Dispute, TargetID: h.any(nil).ID}))
	case 5:
		h.try(claim.Agent, schema.Action{Type: schema.Revise, OriginalID: claim.ID})
	case 6:
		accused := h.any(func(a *schema.Signed) bool { return a.ID == targetOf(challenge) }).Agent
		h.try(accused, schema.Action{Type: schema.Assert, Dependencies: []string{challenge.ID}})
	case 7:
		h.try(pick(h, challenge.Agent, authority), stating(schema.Statement{Type: schema.ChallengeResolve, ChallengeID: challenge.ID, Outcome: pick(h, schema.Upheld, schema.Withdrawn)}))
	case 8:
		if key := pick(h, pick(h, h.used...), h.newKey()); h.try(authority, granting(schema.KeyBind, name, key)) {
			h.keys[name] = key
		}
	case 9:
		if key := h.newKey(); h.try(name, granting(schema.KeyRotate, name, key)) {
			h.keys[name] = key
		}
	case 10:
		key := pick(h, h.used...).DID()
		h.try(pick(h, key, name, authority), stating(schema.Statement{Type: schema.KeyRevoke, Key: key, StolenSince: pick(h, "", "2020-01-01T00:00:00Z")}))
	case 11, 12:
		serial, body := fmt.Sprintf("PR-%d-%05d", time.Now().UTC().Year(), h.serials+1), map[string]any{"origin": pick(h, origin, origin, "other.example/log")}
		if h.try(authority, stating(schema.Statement{Type: schema.RecordIssue, Serial: serial, Agent: claim.Agent, Key: ann.DID(), Body: body})) {
			h.serials++
		}
	case 13:
		if record := h.any(func(a *schema.Signed) bool { return statementOf(a).Type == schema.RecordIssue }); record.Statement != nil && record.Statement.Serial != "" {
			h.try(authority, stating(schema.Statement{Type: schema.RecordRevoke, Serial: record.Statement.Serial, TargetID: record.ID, Reason: "a mistake"}))
		}
	}
}

// addTasks grows the history by moves that are mostly about the tasks of three new agents.
func (h *history) addTasks(count int) {
	team := []string{h.newKey().DID(), h.newKey().DID(), h.newKey().DID()}
	for size := len(h.entries) + count; len(h.entries) < size; {
		if h.IntN(12) == 0 {
			h.move()
			continue
		}
		order := h.Perm(len(team))
		h.moveTask(team[order[0]], team[order[1]])
	}
}

func (h *history) moveTask(agent, other string) {
	task := h.any(isTask)
	performer := performerOf(h.entries, task)
	if other == performer {
		agent, other = other, agent
	}
	about := func(kind schema.StatementType, outcome, verdict schema.Outcome) schema.Action {
		return stating(schema.Statement{Type: kind, TaskID: task.ID, Outcome: outcome, Verdict: verdict})
	}
	switch h.IntN(13) {
	case 0:
		h.try(agent, schema.Action{Type: schema.Delegate, DelegateID: pick(h, other, schema.Offer)})
	case 1:
		h.try(agent, schema.Action{Type: schema.Commit, BeneficiaryID: other, Conditions: map[string]any{}})
	case 2, 3, 4:
		h.try(performer, schema.Action{Type: schema.Delegate, DelegateID: pick(h, other, schema.Offer), ParentID: task.ID})
	case 5, 6:
		h.try(agent, about(schema.TaskClaim, "", ""))
	case 7:
		h.try(performer, schema.Action{Type: schema.Fulfill, CommitmentID: task.ID})
	case 8:
		h.try(performer, about(schema.TaskClose, pick(h, schema.Failed, schema.Declined), ""))
	case 9:
		if task.ParentID != "" {
			task = find(h.entries, func(a *schema.Signed) bool { return a.ID == task.ParentID }).Action
		}
		h.try(pick(h, task.Agent, h.Authority.DID()), about(schema.TaskClose, schema.Cancelled, ""))
	case 10:
		delivery := h.any(func(a *schema.Signed) bool { return a.Type == schema.Fulfill })
		h.try(other, stating(schema.Statement{Type: schema.Dispute, TargetID: delivery.ID}))
	default:
		h.try(pick(h, task.Agent, task.BeneficiaryID), about(schema.TaskReview, "", pick(h, schema.Accepted, schema.Rejected)))
	}
}
