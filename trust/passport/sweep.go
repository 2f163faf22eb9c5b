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
// whose agent is barred, or that is one too many. It looks only at what the log has gained since the last
// time, so it is cheap enough to run before each answer.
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
		if err := i.sweepAgent(agent); err != nil {
			return err
		}
	}
	i.swept = size
	return nil
}

// affected returns the agents whose passports the entries from an index on may have undone.
// From 0, that is all who may have a live one. A retired ledger can log no revocation, and needs none.
func affected(h dag.History, from uint64, now time.Time) []string {
	issues, agents := dag.OfStatement(schema.PassportIssue), map[string]bool{}
	newest, issued := h.Last(issues, h.Size())
	if !issued || dag.IsLedgerRetired(h) || h.Node(newest).ReceivedAt.Add(LongestLifetime).Before(now) {
		return nil
	}
	topics := []dag.Topic{issues}
	if from == 0 {
		from = dag.SizeAt(h, now.Add(-LongestLifetime))
	} else {
		for _, t := range []schema.StatementType{
			schema.KeyBind, schema.KeyRotate, schema.KeyRevoke, schema.AgentReport, schema.TaskReview, schema.TaskClose, schema.ChallengeResolve,
			schema.PassportRevoke, schema.AgentClear,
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
		if n.Statement == schema.PassportRevoke {
			n = h.Node(n.Subject)
		}
		agents[cmp.Or(dag.BearsOn(h, n), n.Party)] = true
	}
	return slices.Sorted(maps.Keys(agents))
}

func (i *Issuer) sweepAgent(agent string) error {
	var holds bool
	err := book.Read(i.ledger, func(h dag.History) error {
		_, holds = h.Last(dag.WithSubject(schema.PassportIssue, "agent_id", agent), h.Size())
		return nil
	})
	if err != nil || !holds {
		return err
	}
	s, err := i.standing(agent)
	if err != nil {
		return err
	}
	for _, due := range s.due {
		if err := i.book.RevokeOnly(due.ID, due.Reason); err != nil {
			return err
		}
	}
	return nil
}
