package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
)

// A tracker holds a client to one history: every checkpoint that it accepts is a
// prefix of the newest.
type tracker struct {
	conn   *Conn
	policy *merkle.Policy
	origin string

	newest atomic.Pointer[merkle.Checkpoint]
	// linking is held while a checkpoint is compared with the newest, since two
	// that both extend it need not agree with each other.
	linking *semaphore.Weighted
	// accepted spares the answers of one commit a check each. It is keyed by note.
	accepted *lru.Cache[string, merkle.Checkpoint]
}

func newTracker(conn *Conn, policy *merkle.Policy, origin string) *tracker {
	t := &tracker{conn: conn, policy: policy, origin: origin, linking: semaphore.NewWeighted(1)}
	t.accepted, _ = lru.New[string, merkle.Checkpoint](64) // fails only for a size below 1
	t.newest.Store(&merkle.Checkpoint{Head: merkle.NewTree().Head()})
	return t
}

func (t *tracker) open(note string) (merkle.Checkpoint, error) {
	c, err := t.policy.WithoutQuorum().Open(note)
	switch {
	case err != nil:
		return c, cmp.Or(CheckWholeNote([]byte(note)), evidence(err))
	case c.Origin != t.origin:
		return c, evidence(fmt.Errorf("the checkpoint is of the log %q, not of %q", c.Origin, t.origin))
	case c.Size == 0:
		return c, evidence(errors.New("the checkpoint is of an empty log, but a ledger always holds its genesis"))
	}
	return c, nil
}

func (t *tracker) resume(note string) error {
	c, err := t.open(note)
	t.newest.Store(&c)
	return err
}

// accept verifies the checkpoint of an answer, and that the answer's records are
// in its tree. Before is the newest checkpoint from when the request was sent.
func (t *tracker) accept(ctx context.Context, before merkle.Checkpoint, note string, records []*Record) (merkle.Checkpoint, error) {
	c, err := t.admit(ctx, before, note, records)
	if err != nil {
		return c, err
	}
	if err := t.policy.CheckQuorum(c); err != nil {
		return c, evidence(err)
	}
	return c, nil
}

// admit is accept without the quorum: what the log alone has signed can show a fork too.
// A ledger that is an older copy by mistake stops signing when it is shown so.
func (t *tracker) admit(ctx context.Context, before merkle.Checkpoint, note string, records []*Record) (merkle.Checkpoint, error) {
	c, err := t.check(ctx, before, note, records)
	if conflict, ok := errors.AsType[*EvidenceError](err); ok && conflict.Seen != "" {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		plain := *t.conn
		plain.bodyType = "text/plain; charset=utf-8"
		for _, note := range [...]string{conflict.Seen, conflict.Offered} {
			plain.offer(ctx, http.MethodPost, "v1/checkpoints", []byte(note)) // the conflict stands in any case
		}
	}
	return c, err
}

func (t *tracker) check(ctx context.Context, before merkle.Checkpoint, note string, records []*Record) (merkle.Checkpoint, error) {
	c, known := t.accepted.Get(note)
	if !known {
		var err error
		if c, err = t.open(note); err != nil {
			return c, err
		}
	}
	// Answers overtake each other, but none is older than its request.
	if c.Size < before.Size {
		return c, t.explainOlder(ctx, before, c)
	}
	if err := proveAll(c, records); err != nil {
		return c, evidence(err)
	}
	if known {
		return c, nil
	}
	return c, t.link(ctx, c, records)
}

// link proves that c and the newest checkpoint are of one history.
func (t *tracker) link(ctx context.Context, c merkle.Checkpoint, records []*Record) error {
	if err := t.linking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.linking.Release(1)
	newest := *t.newest.Load()
	if newest.Size > 0 && !t.accepted.Contains(c.Note) && !follows(newest.Head, c.Size, records) {
		if err := t.checkConsistent(ctx, newest, c); err != nil {
			return err
		}
	}
	if c.Size > newest.Size || c.Size == newest.Size && t.policy.CheckQuorum(c) == nil {
		t.newest.Store(&c)
	}
	t.accepted.Add(c.Note, c)
	return nil
}

// follows reports whether a record's own proof shows that it came right after
// head. For a lone writer it always does, which saves a second request.
func follows(head merkle.Head, size uint64, records []*Record) bool {
	for _, r := range records {
		if r.Index == head.Size {
			return merkle.HeadBefore(size, r.Index, r.inclusion) == head
		}
	}
	return false
}

func (t *tracker) checkConsistent(ctx context.Context, seen, offered merkle.Checkpoint) error {
	older, newer := seen.Head, offered.Head
	if older.Size > newer.Size {
		older, newer = newer, older
	}
	var proof api.Proof
	if older.Size < newer.Size {
		var err error
		proof, err = Decode[api.Proof](t.conn.Fetch(ctx, fmt.Sprintf("v1/proofs/consistency?from=%d&to=%d", older.Size, newer.Size)))
		if errors.Is(err, problem.BadRequest) {
			return inconsistent(seen, offered, fmt.Errorf("it signed for %d entries, and no longer has them", newer.Size))
		}
		if err == nil && proof.Hashes == nil {
			err = fmt.Errorf("%w: it is no consistency proof", ErrUnreadable)
		}
		if err != nil {
			return err
		}
	}
	if err := merkle.CheckConsistency(older, newer, proof.Hashes); err != nil {
		failure := inconsistent(seen, offered, err)
		failure.Fork = t.proveFork(ctx, seen, offered)
		return failure
	}
	return nil
}

// proveFork returns nil if the ledger's tiles do not give the evidence.
func (t *tracker) proveFork(ctx context.Context, older, newer merkle.Checkpoint) *merkle.Fork {
	if older.Size > newer.Size {
		older, newer = newer, older
	}
	fork, _ := merkle.Compare(merkle.Tiles{Size: newer.Size, Fetch: func(tile merkle.Tile) ([][]byte, error) {
		data, err := t.conn.Fetch(ctx, tile.Path())
		if err != nil {
			return nil, err
		}
		return tile.Split(data)
	}}, older, newer)
	return fork
}

func inconsistent(seen, offered merkle.Checkpoint, why error) *EvidenceError {
	return &EvidenceError{Err: fmt.Errorf("%w: %w", ErrInconsistent, why), Seen: seen.Note, Offered: offered.Note}
}
