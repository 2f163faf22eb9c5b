package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness"
)

// A Monitor audits a live log as it grows, and holds it against what its witnesses have
// seen. It keeps its place in a folder. It is not safe for concurrent use.
type Monitor struct {
	// Progress, if set, is told how many entries of all have been checked.
	Progress func(done, all uint64)

	auditor *auditor
	policy  *merkle.Policy
	remotes []*witness.Remote
	place   *place
	// hashes are those of the entries that have passed. With them, no answer of the
	// log's is needed to prove that a witness has seen another history.
	hashes hashRows
	// seen is the newest checkpoint that the log has shown, and witnessed the newest
	// that had its quorum.
	seen, witnessed merkle.Checkpoint
}

// hashRows holds every node of a tree, by level.
type hashRows [64][]merkle.Hash

func (h *hashRows) add(completed []merkle.Hash) {
	for level, hash := range completed {
		h[level] = append(h[level], hash)
	}
}

func (h *hashRows) ReadHashes(ids []merkle.NodeID) ([]merkle.Hash, error) {
	hashes := make([]merkle.Hash, len(ids))
	for i, id := range ids {
		if id.Index >= uint64(len(h[id.Level])) {
			return nil, errors.New("the monitor has not got that far")
		}
		hashes[i] = h[id.Level][id.Index]
	}
	return hashes, nil
}

// ErrUnreachable matches the failure of a [Monitor] or a [Mirror] to read the log, and any file that
// was stale or damaged in transit. The caller can try again.
var ErrUnreachable = errors.New("the log cannot be read")

type markedSource struct{ Source }

func (s markedSource) Fetch(ctx context.Context, path string) ([]byte, error) {
	file, err := s.Source.Fetch(ctx, path)
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return file, err
}

// OpenMonitor takes up the place in dir, or begins one if dir is absent or empty. The
// source must be the ledger itself: a copy would lag behind the witnesses.
func OpenMonitor(dir string, source Source, policy *merkle.Policy) (*Monitor, error) {
	remotes, err := witness.Remotes(policy)
	if err != nil {
		return nil, err
	}
	m := &Monitor{auditor: newAuditor(markedSource{source}), policy: policy, remotes: remotes}
	if m.place, err = openPlace(dir); err != nil {
		return nil, err
	}
	if err := m.resume(); err != nil {
		return nil, errors.Join(fmt.Errorf("the monitor's folder %s: %w", dir, err), m.Close())
	}
	m.auditor.passed = func(record *dag.Record, completed []merkle.Hash) {
		m.place.add(record, completed[0])
		m.hashes.add(completed)
	}
	return m, nil
}

func (m *Monitor) resume() (err error) {
	if m.place.Checkpoint == "" {
		return m.place.forget()
	}
	if m.seen, err = m.policy.WithoutQuorum().Open(m.place.Checkpoint); err != nil {
		return fmt.Errorf("its checkpoint does not fit the policy; give each log its own folder: %w", err)
	}
	a := m.auditor
	a.rules.report.Checkpoint = m.seen
	if err := a.rules.begin(m.place.Genesis); err != nil {
		return err
	}
	return m.place.load(func(record *dag.Record, leaf merkle.Hash) {
		a.rules.add(record)
		m.hashes.add(a.tree.Append(leaf))
	})
}

// Close releases the folder.
func (m *Monitor) Close() error { return m.place.close() }

// A Status is what a monitor has found so far.
type Status struct {
	Report
	// Witnessed is the newest checkpoint that had the policy's quorum. If the ledger could
	// not show one this time, NoQuorum says why.
	Witnessed merkle.Checkpoint
	NoQuorum  error
}

// Check audits what is new, and compares heads. If the log is at fault, the error is a
// [*Fault], and the monitor is of no further use.
//
// The policy's quorum must be met at the first check. From then on, its absence is a fault
// only once the last checkpoint that had it is too old for [merkle.Policy.Fresh]. If the log cannot
// be read by then, the error is no fault, and does not match [ErrUnreachable] either.
func (m *Monitor) Check(ctx context.Context) (Status, error) {
	status, err := m.check(ctx)
	if m.witnessed.Size > 0 && (err == nil || errors.Is(err, ErrUnreachable)) {
		if stale := m.policy.CheckQuorum(m.witnessed); stale != nil {
			if cause := cmp.Or(err, status.NoQuorum); cause != nil && !errors.Is(cause, merkle.ErrNoQuorum) {
				stale = fmt.Errorf("%w; the last look ended so: %s", stale, cause.Error())
			}
			if err != nil { // the ledger may have a fresh one, which did not get here
				return status, stale
			}
			return status, &Fault{Err: stale}
		}
	}
	return status, err
}

func (m *Monitor) check(ctx context.Context) (s Status, err error) {
	if m.seen.Size == 0 { // only the log says which of the policy's it is
		if m.seen, err = FetchCheckpoint(ctx, m.auditor.source, m.policy.WithoutQuorum()); err != nil {
			return s, err
		}
	}
	// The witnesses go first, so the log has no excuse for being behind one.
	seen := askWitnesses(ctx, m.remotes, m.policy, m.seen.Origin)
	newest, err := FetchCheckpoint(ctx, m.auditor.source, m.policy.WithoutQuorum())
	if err == nil {
		s.Report, err = m.follow(ctx, newest)
	}
	defer func() { s.Witnesses = seen }()
	for _, w := range seen {
		if w.fork != nil && !isFault(err) {
			err = w.forked()
		} else if w.Checkpoint.Size > 0 && err == nil {
			err = m.compare(ctx, w.sighting())
		}
	}
	if err != nil || !m.policy.HasQuorum() {
		return s, err
	}
	witnessed, err := FetchCheckpoint(ctx, m.auditor.source, m.policy)
	switch {
	case err != nil && m.witnessed.Size > 0 && (errors.Is(err, ErrUnreachable) || errors.Is(err, merkle.ErrNoQuorum)):
		s.Witnessed, s.NoQuorum = m.witnessed, err
		return s, nil
	case err == nil && witnessed.Size > m.seen.Size:
		s.Report, err = m.follow(ctx, witnessed)
	case err == nil:
		err = m.compare(ctx, sighting{witnessed, "its own witnessed checkpoint"})
	}
	if err == nil {
		m.witnessed, s.Witnessed = witnessed, witnessed
	}
	return s, err
}

func isFault(err error) bool {
	_, ok := errors.AsType[*Fault](err)
	return ok
}

// follow holds a checkpoint against the one before, and audits up to it.
func (m *Monitor) follow(ctx context.Context, newest merkle.Checkpoint) (Report, error) {
	before := sighting{m.seen, "the checkpoint that it showed before"}
	if err := m.checkOrigin(newest); err != nil {
		return Report{}, err
	}
	if newest.Size < before.Size {
		if fork, _ := merkle.Compare(&m.hashes, newest, before.Checkpoint); fork != nil {
			return Report{}, before.forked(fork)
		}
		return Report{}, before.explainBehind(ctx, m.auditor.source, newest)
	}
	if err := before.extendedBy(Tiles(ctx, m.auditor.source, newest), newest); err != nil {
		return Report{}, err
	}
	m.seen, m.auditor.progress = newest, m.Progress
	report, err := m.auditor.advance(ctx, newest)
	if err == nil && m.place.unsaved {
		err = m.place.save(newest, m.auditor.rules.genesis)
	}
	return report, err
}

// checkOrigin is needed because a policy may trust several logs.
func (m *Monitor) checkOrigin(c merkle.Checkpoint) error {
	if c.Origin != m.seen.Origin {
		return faultf("the checkpoint is of the log %q, but the monitor follows %q", c.Origin, m.seen.Origin)
	}
	return nil
}

// compare holds another's checkpoint against the log as it has been audited.
func (m *Monitor) compare(ctx context.Context, s sighting) error {
	if err := m.checkOrigin(s.Checkpoint); err != nil {
		return err
	}
	if s.Size > m.seen.Size {
		return s.explainBehind(ctx, m.auditor.source, m.seen)
	}
	fork, err := merkle.Compare(&m.hashes, s.Checkpoint, m.seen)
	if fork != nil {
		return s.forked(fork)
	}
	return err
}
