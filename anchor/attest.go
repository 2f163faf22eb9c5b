package anchor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// Recent is how many of an agent's last actions an attestation covers, at least.
const Recent = 1000

// AllNamed stands for every named agent in [Attester.Run].
const AllNamed = "*"

// A Destination is a register: the ledger's own, or a [Client] of another.
type Destination interface {
	Newest(ctx context.Context, origin, agent string) (*Record, error)
	Anchor(ctx context.Context, s Submission) (_ Record, created bool, _ error)
}

// An Attester bundles and anchors the recent actions of a ledger's agents. It keeps
// nothing: the register's newest record says how far it had got.
type Attester struct {
	Log       witness.Log
	Witnesses *witness.Collector
	Maker     bundle.Maker
	To        Destination

	// busy holds a *sync.Mutex for each agent, so that two calls make one record.
	busy sync.Map
}

// Attest returns a record of an agent's recent actions. It is the newest one as it
// stands, even if revoked, unless the agent has acted since, or others on its actions.
func (a *Attester) Attest(ctx context.Context, agent string) (_ Record, created bool, _ error) {
	if _, err := a.recent(agent); err != nil { // before a stranger's name takes up room in busy
		return Record{}, false, err
	}
	lock, _ := a.busy.LoadOrStore(agent, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()

	own, _ := a.Log.Watch()
	last, err := a.To.Newest(ctx, own.Origin, agent)
	if err != nil {
		return Record{}, false, err
	}
	now, err := a.recent(agent)
	switch {
	case err != nil:
		return Record{}, false, err
	case now.revoked != nil && (last == nil || last.KeyRevoked): // or else the bundle tells the register, which then refuses it
		return Record{}, false, now.revoked
	case now.revoked == nil && last != nil && last.To.IsZero() && !last.From.After(now.subject.From.Time) && now.changed < last.TreeSize:
		return *last, false, nil
	}
	under, err := a.Witnesses.Await(ctx, max(own.Size, now.changed+1))
	if err != nil {
		return Record{}, false, err
	}
	zip, err := a.Maker.Make(ctx, under, now.subject, false)
	if err != nil {
		return Record{}, false, err
	}
	return a.To.Anchor(ctx, Submission{Bundle: zip})
}

// A past is what the log holds of an agent.
type past struct {
	// subject is that of its attestation, and changed the last entry that bears on that.
	subject api.Subject
	changed uint64
	revoked *problem.Error
}

// standing returns why an agent has no key, and whether that is because it was revoked.
func standing(h dag.History, agent string) (_ *problem.Error, revoked bool) {
	key, refusal := dag.KeyOf(h, agent)
	if refusal == nil && dag.IsDistrusted(h, key.DID()) {
		return book.StolenRotation(agent), true
	}
	return refusal, refusal != nil && refusal.Code == problem.KeyRevoked && dag.IsRetired(h, dag.KeyAt(h, agent, h.Size()))
}

func (a *Attester) recent(agent string) (p past, _ error) {
	p.subject.Agent = agent
	under, _ := a.Log.Watch()
	err := a.Maker.Ledger.Read(under.Size, func(h dag.History) error {
		if agent == a.Maker.Authority.DID() { // each record would be a new action to attest
			return problem.New(problem.BadRequest, "the authority keeps the register, and is not attested in it")
		}
		if refusal, revoked := standing(h, agent); revoked {
			p.revoked = refusal
		} else if refusal != nil {
			return refusal
		}
		start, more := h.Last(dag.ByAgent(agent), h.Size())
		if !more {
			return problem.New(problem.NotFound, "the log has no action of %s, so there is nothing to attest yet", agent)
		}
		for n := 1; more; n++ {
			var earlier uint64
			if earlier, more = h.Last(dag.ByAgent(agent), start); more && n == Recent {
				p.subject.From.Time = h.Node(start).ReceivedAt
				break
			}
			start = earlier
		}
		selection, err := bundle.Select(h, under.Origin, p.subject)
		if err == nil {
			p.changed = slices.Max(selection.Claimed)
		}
		return err
	})
	return p, err
}

// Run attests agents now and after each interval, until ctx ends.
func (a *Attester) Run(ctx context.Context, agents []string, every time.Duration, logger *slog.Logger) {
	for tick, first := time.Tick(every), true; ; first = false {
		due, err := a.due(agents)
		if err != nil {
			logger.Error("the agents to attest could not be read", "cause", err)
		}
		for _, agent := range agents {
			if first && agent != AllNamed && !slices.Contains(due, agent) {
				logger.Warn("an agent to attest has not acted yet, or has no key; check its spelling", "agent", agent)
			}
		}
		for _, agent := range due {
			if !witness.Leads(a.Log) {
				break
			}
			switch record, created, err := a.Attest(ctx, agent); {
			case ctx.Err() != nil:
				return
			case err != nil && !errors.Is(err, problem.KeyRevoked):
				logger.Warn("an agent could not be attested", "agent", agent, "cause", err)
			case created:
				logger.Info("attested", "agent", agent, "record", record.ID)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

// due returns those of the agents that have acted, and whose key is good or revoked.
func (a *Attester) due(agents []string) (due []string, _ error) {
	newest, _ := a.Log.Watch()
	err := a.Maker.Ledger.Read(newest.Size, func(h dag.History) error {
		due = slices.Clone(agents)
		if slices.Contains(agents, AllNamed) {
			for index := range dag.Under(h, dag.OfStatement(schema.KeyBind), 0) {
				due = append(due, h.Node(index).Party)
			}
		}
		due = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(due))), func(agent string) bool {
			refusal, revoked := standing(h, agent)
			return refusal != nil && !revoked || len(h.Filed(dag.ByAgent(agent), 0)) == 0
		})
		return nil
	})
	return due, err
}
