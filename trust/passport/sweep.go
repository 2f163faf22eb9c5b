package passport

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/dag"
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
			n = dag.StateOfKey(h, n.Key).Binding
		}
		agents[cmp.Or(dag.BearsOn(h, n), n.Party)] = true
	}
	return slices.Sorted(maps.Keys(agents))
}

func (i *Issuer) sweepAgent(agent string, now time.Time) error {
	var live []dag.Node
	retired := map[string]bool{}
	err := book.Read(i.ledger, func(h dag.History) error {
		theirs := dag.WithSubject(schema.PassportIssue, "agent_id", agent)
		for index, ok := h.Last(theirs, h.Size()); ok; index, ok = h.Last(theirs, index) {
			n := h.Node(index)
			if n.ReceivedAt.Add(LongestLifetime).Before(now) {
				break
			}
			if _, revoked := dag.RevocationOf(h, index); !revoked && n.Deadline.After(now) {
				live, retired[n.Key] = append(live, n), dag.IsRetired(h, n.Key)
			}
		}
		return nil
	})
	if err != nil || live == nil {
		return err
	}
	s, err := i.standing(agent)
	for k := 0; k < len(live) && err == nil; k++ {
		if retired[live[k].Key] {
			err = i.book.Revoke(live[k].Serial, keyRetired)
		} else if s.bar != "" {
			err = i.book.Revoke(live[k].Serial, s.bar)
		}
	}
	return err
}
