package main

import (
	"context"
	"strings"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// labeller speaks for those who marked the mistakes.
const labeller = "mistake labels"

// A recorder gives each speaker a key of its own, for all runs.
type recorder struct {
	ledger  *client.Client
	agents  map[string]*client.Agent
	actions int
	mistake *client.Record // that of the latest run
}

func (r *recorder) agent(name string) *client.Agent {
	if r.agents[name] == nil {
		r.agents[name] = r.ledger.Agent(identity.GenerateKey(), client.Label(name))
	}
	return r.agents[name]
}

// record turns each message into an action that depends on the one before: an
// instruction into a DELEGATE, the answer to it into a FULFILL, a thought into a
// REASON, and anything else into an ASSERT.
func (r *recorder) record(ctx context.Context, run trace) error {
	var steps []client.Ref
	owed := map[string]*client.Record{} // the last instruction to each speaker
	for _, m := range run.History {
		name, manner := m.speaker()
		delegate, instructs := strings.CutPrefix(manner, "-> ")
		text := client.Text(m.Content)
		what := client.Assert(text)
		switch {
		case manner == "thought":
			what = client.Reason(text)
		case instructs:
			what = client.Delegate(r.agent(delegate).ID(), text)
		case owed[name] != nil:
			what = client.Fulfill(owed[name], text)
			delete(owed, name)
		}
		step, err := r.agent(name).Record(ctx, what, client.InRun(run.Name), client.DependsOn(steps[max(len(steps)-1, 0):]...))
		if err != nil {
			return err
		}
		if len(steps) == run.MistakeStep {
			r.mistake = step
		}
		if steps = append(steps, step); instructs {
			owed[delegate] = step
		}
	}
	// Challenge picks the form: a dispute, for a FULFILL, DELEGATE or REASON.
	_, err := r.agent(labeller).Record(ctx, client.Challenge(r.mistake, client.Text(run.MistakeReason)), client.InRun(run.Name))
	if err != nil {
		return err
	}
	_, err = r.agent(labeller).Record(ctx, client.CloseRun(schema.Failed), client.InRun(run.Name), client.DependsOn(steps[len(steps)-1]))
	r.actions += len(steps) + 2
	return err
}
