package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A submission is one request on its way through the sequencer, which owns it
// from submit until done is closed.
type submission struct {
	batch []*dag.Candidate
	order []int
	// weight counts its actions, and each 8 KiB of their content.
	weight int
	// only, if set, may refuse an action that the rules allow.
	only func(dag.History) error
	// tries are a node's rounds that may have logged it.
	tries []unsure
	done  chan struct{}

	// The answer is err, or else failures, or else results under checkpoint.
	err        error
	failures   []problem.Member
	results    []api.Result
	checkpoint merkle.Checkpoint
	span       *span
}

// Append logs one action, and stores the content attached to it. When it returns
// nil the action is on disk, covered by the answer's checkpoint and visible to every
// later read. A refusal is a [*problem.Error].
func (l *Ledger) Append(action *schema.Signed) (api.Appended, error) { return l.appendIf(action, nil) }

func (l *Ledger) appendIf(action *schema.Signed, only func(dag.History) error) (api.Appended, error) {
	s, err := l.submit([]*schema.Signed{action}, api.AllProofs, only)
	if err != nil {
		return api.Appended{}, err
	}
	if s.failures != nil {
		return api.Appended{}, &s.failures[0].Error
	}
	return api.Appended{Result: s.results[0], Checkpoint: s.checkpoint.Note}, nil
}

// AppendBatch is [Ledger.Append] for actions that are logged all or not at all,
// and may refer to each other in any order.
func (l *Ledger) AppendBatch(actions []*schema.Signed, proofs api.Proofs) (api.Batch, error) {
	s, err := l.submit(actions, proofs, nil)
	if err != nil {
		return api.Batch{}, err
	}
	if s.failures != nil {
		return api.Batch{}, problem.Batch(s.failures)
	}
	return api.Batch{Checkpoint: s.checkpoint.Note, Results: s.results}, nil
}

// submit does all that needs no turn in the sequencer, and then waits for one.
func (l *Ledger) submit(actions []*schema.Signed, proofs api.Proofs, only func(dag.History) error) (*submission, error) {
	// A hold that the database's state amounts to may end while a node waits for its turn.
	if hold := cmp.Or(l.held.Load(), l.pause(), l.keyHold); hold != nil {
		return nil, hold.Refusal()
	}
	if err := l.queue.enter(); err != nil {
		return nil, err
	}
	defer l.queue.leave()
	s := &submission{batch: make([]*dag.Candidate, len(actions)), results: make([]api.Result, len(actions)), only: only}
	err := l.Read(l.Checkpoint().Size, func(h dag.History) (err error) {
		keys := map[string]identity.PublicKey{}
		for i, action := range actions {
			key, known := keys[action.Agent]
			if !known {
				key, _ = dag.KeyOf(h, action.Agent) // the sequencer refuses an agent that has none
				keys[action.Agent] = key
			}
			s.batch[i] = &dag.Candidate{Signed: action, CheckedKey: key, KeyAsOf: h.Size()}
			if s.weight++; action.Attached != nil {
				s.weight += len(action.Attached.Data) >> 13
			}
		}
		s.order, err = dag.Order(h, s.batch)
		return err
	})
	if err != nil {
		return nil, err
	}
	parallel.Ranges(len(s.batch), func(start, end int) { l.checkSignatures(s.batch[start:end]) })
	if err := l.queue.submit(s); err != nil {
		return nil, err
	}
	if s.err != nil || s.failures != nil {
		return s, s.err
	}
	// An erasure is answered only once the bytes are gone.
	if slices.ContainsFunc(actions, func(a *schema.Signed) bool { return a.Statement != nil && a.Statement.Type == schema.ContentErase }) {
		if err = l.carryOutErasures(); errors.Is(err, durable.ErrStopped) {
			err = l.stopWriting(err) // the next start carries it out
		}
	}
	if err != nil {
		return s, err
	}
	return s, s.span.include(l, s.checkpoint.Head, proofs.Pick(s.results))
}

func (l *Ledger) checkSignatures(candidates []*dag.Candidate) {
	checks := make([]identity.Check, len(candidates))
	for i, c := range candidates {
		checks[i] = identity.Check{Key: c.CheckedKey, Message: c.Message(l.charter.Origin), Signature: c.Signature()}
	}
	l.verifier.Verify(checks)
	for i, c := range candidates {
		c.Valid = checks[i].Valid
	}
}
