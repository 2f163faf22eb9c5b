package query

import (
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// Agent returns an agent's keys. A name that was never bound has none.
func (r *Reader) Agent(id string) api.Agent {
	agent := api.Agent{ID: id}
	if identity.IsDID(id) {
		agent.Keys = append(agent.Keys, r.key(id))
	}
	for index := range dag.Under(r, dag.KeysOf(id), 0) {
		agent.Keys = append(agent.Keys, r.key(r.Node(index).Key))
	}
	_, refusal := dag.KeyOf(r, id)
	agent.Active = refusal == nil
	return agent
}

func (r *Reader) key(did string) api.Key {
	s := dag.StateOfKey(r, did)
	return api.Key{
		Key: did, Name: s.Binding.Party, BoundBy: s.Binding.ID, Index: s.Binding.Index, Recovery: dag.IsRecovery(r, s.Binding),
		RevokedBy: s.Revocation.ID, StolenSince: api.Time{Time: s.StolenSince},
	}
}

// Names returns up to limit named agents that were first bound at or after an
// index, and where to go on.
func (r *Reader) Names(from uint64, limit int) (agents []api.Agent, next uint64) {
	agents = []api.Agent{}
	s := r.period(api.Filter{}, from).within(dag.OfStatement(schema.KeyBind))
	for ; s.advance(scanBudget) && len(agents) < limit; s.next++ {
		if n := r.Node(s.next); !dag.IsRecovery(r, n) {
			agents = append(agents, r.Agent(n.Party))
		}
	}
	return agents, s.resume()
}

// topicsOf returns the topics that hold an agent's actions, its tasks, its keys and the reports about it.
func topicsOf(agent string) []dag.Topic {
	return []dag.Topic{
		dag.ByAgent(agent), dag.PerformedBy(agent), dag.OrderedBy(agent), dag.KeysOf(agent),
		dag.WithSubject(schema.AgentReport, "agent_id", agent),
	}
}

// Knows reports whether an agent has acted, has or ordered a task, has a key or was reported.
func (r *Reader) Knows(agent string) bool {
	return dag.NewCursor(r, topicsOf(agent)...).Seek(0) < r.Size()
}
