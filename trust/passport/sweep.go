package passport

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// Sweep logs the revocation of every live passport whose key has been revoked or replaced,
// or whose agent is barred. It looks only at what the log has gained since the last time,
// so it is cheap enough to run before each answer.
func (i *Issuer) Sweep() error {
	i.sweeping.Lock()
	defer i.sweeping.Unlock()
	size, now := i.ledger.Checkpoint().Size, i.ledger.Info().Time.Time
	if size == i.swept {
		return nil
	}
	var agents []string
	if err := i.ledger.Read(size, func(h dag.History) error { agents = affected(h, i.swept, now); return nil }); err != nil {
		return err
	}
	for _, agent := range agents {
		if err := i.sweepAgent(agent, now); err != nil {
			return err
		}
	}
	i.swept = size
	return nil
}

// affected returns the agents whose passports the entries from an index on may have undone.
// From 0, that is all who may have a live one.
func affected(h dag.History, from uint64, now time.Time) []string {
	issues, agents := dag.OfStatement(schema.PassportIssue), map[string]bool{}
	newest, issued := h.Last(issues, h.Size())
	if !issued || h.Node(newest).ReceivedAt.Add(LongestLifetime).Before(now) {
		return nil
	}
	topics := []dag.Topic{issues}
	if from == 0 {
		from = dag.SizeAt(h, now.Add(-LongestLifetime))
	} else {
		for _, t := range []schema.StatementType{
			schema.KeyBind, schema.KeyRotate, schema.KeyRevoke, schema.AgentReport, schema.TaskReview, schema.TaskClose, schema.ChallengeResolve,
		} {
			topics = append(topics, dag.OfStatement(t))
		}
	}
	events := dag.NewCursor(h, topics...)
	for index := events.Seek(from); index < h.Size(); index = events.Seek(index + 1) {
		n := h.Node(index)
		if n.Statement == schema.KeyRevoke {
			if !n.Deadline.IsZero() { // a theft voids what the key has said for anyone
				return affected(h, 0, now)
			}
			n = dag.StateOfKey(h, n.Key).Binding
		}
		agents[cmp.Or(dag.BearsOn(h, n), n.Party)] = true
	}
	return slices.Sorted(maps.Keys(agents))
}

// A sweep is how an agent stood when the passports below a size were last gone through.
// While it stands so, none of those can become due.
type sweep struct {
	size   uint64
	key    identity.PublicKey
	barred bool
}

func (i *Issuer) sweepAgent(agent string, now time.Time) error {
	theirs, holds := dag.WithSubject(schema.PassportIssue, "agent_id", agent), false
	err := book.Read(i.ledger, func(h dag.History) error { _, holds = h.Last(theirs, h.Size()); return nil })
	if err != nil || !holds {
		return err
	}
	s, err := i.standing(agent)
	if err != nil {
		return err
	}
	var due []Revocation
	last, this := &i.dossier(agent).swept, sweep{size: s.score.Size, barred: s.bar != ""}
	err = i.ledger.Read(this.size, func(h dag.History) error {
		if this.key, _ = dag.KeyOf(h, agent); this.key != last.key || this.barred != last.barred {
			last.size = 0
		}
		for index, ok := h.Last(theirs, h.Size()); ok && index >= last.size; index, ok = h.Last(theirs, index) {
			n := h.Node(index)
			if n.ReceivedAt.Add(LongestLifetime).Before(now) {
				break
			}
			switch _, revoked := dag.RevocationOf(h, index); {
			case revoked || !n.Deadline.After(now):
			case dag.IsRetired(h, n.Key):
				due = append(due, Revocation{ID: n.Serial, Reason: keyRetired})
			case this.barred:
				due = append(due, Revocation{ID: n.Serial, Reason: s.bar})
			}
		}
		return nil
	})
	for k := 0; k < len(due) && err == nil; k++ {
		err = i.book.Revoke(due[k].ID, due[k].Reason)
	}
	if err == nil {
		*last = this
	}
	return err
}
