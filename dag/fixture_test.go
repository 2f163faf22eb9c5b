package dag_test

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const skew = 300 * time.Second

var (
	keys                     = map[string]*identity.Key{}
	authority, ann, bob, cat = newAgent(0), newAgent(1), newAgent(2), newAgent(3)

	charter = dag.Charter{Origin: "dag.example/test", LogKey: "a vkey", Authority: authority, MaxSkew: skew, Rules: 1}
	noon    = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
	anyHash = schema.HashOf(nil)
)

func newAgent(seed byte) string {
	key := identity.KeyFromSeed([32]byte{seed})
	keys[key.DID()] = key
	return key.DID()
}

// at spells a time. Times in these tests count from noon.
func at(d time.Duration) string { return schema.FormatTime(noon.Add(d)) }

// A step is an action on its way to the log. It is stamped and received at noon,
// unless it says otherwise.
type step struct {
	schema.Action
	received time.Duration
	// forged: signed for another ledger.
	forged bool
	// signer is the did:key that signs, if not the agent itself.
	signer string
}

type steps []step

func (s step) dependingOn(ids ...string) step  { s.Dependencies = ids; return s }
func (s step) pinning(id, pin string) step     { s.Pins = map[string]string{id: pin}; return s }
func (s step) stamped(d time.Duration) step    { s.Timestamp = at(d); return s }
func (s step) arriving(d time.Duration) step   { s.received = d; return s }
func (s step) sent(d time.Duration) step       { return s.stamped(d).arriving(d) }
func (s step) loggableBy(d time.Duration) step { s.LogBy = at(d); return s }
func (s step) due(d time.Duration) step        { s.Deadline = at(d); return s }
func (s step) under(parent string) step        { s.ParentID = parent; return s }
func (s step) owedTo(beneficiary string) step  { s.BeneficiaryID = beneficiary; return s }
func (s step) inRun(run string) step           { s.RunID = run; return s }
func (s step) signedBy(did string) step        { s.signer = did; return s }
func (s step) badlySigned() step               { s.forged = true; return s }

func act(id, agent string, a schema.Action) step {
	a.ID, a.Agent, a.Timestamp = id, agent, at(0)
	*a.Content() = anyHash
	return step{Action: a}
}

func assert(id, agent string) step { return act(id, agent, schema.Action{Type: schema.Assert}) }
func reason(id, agent string) step { return act(id, agent, schema.Action{Type: schema.Reason}) }

func challenge(id, agent, target string) step {
	return act(id, agent, schema.Action{Type: schema.Challenge, TargetID: target})
}

func revise(id, agent, original string) step {
	return act(id, agent, schema.Action{Type: schema.Revise, OriginalID: original})
}

func commit(id, agent string) step {
	return act(id, agent, schema.Action{Type: schema.Commit, Conditions: "none"})
}

func delegate(id, agent, to string) step {
	return act(id, agent, schema.Action{Type: schema.Delegate, DelegateID: to})
}

func offer(id, agent string) step { return delegate(id, agent, schema.Offer) }

func fulfill(id, agent, task string) step {
	return act(id, agent, schema.Action{Type: schema.Fulfill, CommitmentID: task})
}

func state(id, agent string, s schema.Statement) step {
	return act(id, agent, schema.Action{Type: schema.Assert, Statement: &s})
}

func dispute(id, agent, target string) step {
	return state(id, agent, schema.Statement{Type: schema.Dispute, TargetID: target})
}

func resolve(id, agent, challenge string, outcome schema.Outcome) step {
	return state(id, agent, schema.Statement{Type: schema.ChallengeResolve, ChallengeID: challenge, Outcome: outcome})
}

func claim(id, agent, task string) step {
	return state(id, agent, schema.Statement{Type: schema.TaskClaim, TaskID: task})
}

func closeTask(id, agent, task string, outcome schema.Outcome) step {
	return state(id, agent, schema.Statement{Type: schema.TaskClose, TaskID: task, Outcome: outcome})
}

func review(id, agent, task string, verdict schema.Outcome) step {
	return state(id, agent, schema.Statement{Type: schema.TaskReview, TaskID: task, Verdict: verdict})
}

func rules(id, agent string, version uint64) step {
	return state(id, agent, schema.Statement{Type: schema.LedgerRules, Rules: version})
}

func retire(id, agent string) step {
	return state(id, agent, schema.Statement{Type: schema.LedgerRetire})
}

func (s step) sign() (*schema.Signed, error) {
	origin, key := charter.Origin, keys[cmp.Or(s.signer, s.Agent)]
	if s.forged {
		origin = "dag.example/other"
	}
	if key == nil {
		key = keys[ann]
	}
	return schema.Sign(s.Action, key, origin)
}

func (s step) candidate(t *testing.T) *dag.Candidate {
	t.Helper()
	return &dag.Candidate{Signed: must.Get(s.sign())(t)}
}

// add judges a step, and files it as a server would if it passes.
func add(h *dag.Memory, s step) error {
	signed, err := s.sign()
	if err != nil {
		return err
	}
	record, err := charter.Judge(h, &dag.Candidate{Signed: signed}, noon.Add(s.received))
	if err == nil {
		record.FileForQueries(h, signed)
		h.Add(record)
	}
	return err
}

// history returns the genesis followed by steps, all of which must pass.
func history(t *testing.T, steps ...step) *dag.Memory {
	t.Helper()
	h := dag.NewMemory(0)
	must.Do(t, add(h, step{Action: charter.Genesis(noon)}))
	for _, s := range steps {
		if err := add(h, s); err != nil {
			t.Fatalf("setting up %q: %v", s.ID, err)
		}
	}
	return h
}

func node(t *testing.T, h dag.History, id string) dag.Node {
	t.Helper()
	n, ok := dag.Find(h, id)
	if !ok {
		t.Fatalf("%q is not in the history", id)
	}
	return n
}

// outcome is "ok", "duplicate of ID", or a code with its winner or not_before.
func outcome(err error) string {
	if earlier, ok := errors.AsType[*dag.Duplicate](err); ok {
		return "duplicate of " + earlier.ID
	}
	switch refusal, ok := errors.AsType[*problem.Error](err); {
	case err == nil:
		return "ok"
	case !ok:
		return err.Error()
	case refusal.Winner != "":
		return string(refusal.Code) + " by " + refusal.Winner
	case refusal.NotBefore != "":
		return string(refusal.Code) + " until " + refusal.NotBefore
	default:
		return string(refusal.Code)
	}
}

// A rule is the outcome of one step after some others.
type rule struct {
	name  string
	given steps
	when  step
	want  string
}

func checkRules(t *testing.T, table []rule) {
	for _, r := range table {
		t.Run(r.name, func(t *testing.T) {
			err := add(history(t, r.given...), r.when)
			if got := outcome(err); got != r.want {
				t.Errorf("got %s (%v), want %s", got, err, r.want)
			}
		})
	}
}
