package witness

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/internal/outbound"
	"github.com/pocc-ledger/pocc/merkle"
)

// callTimeout is how long a witness may take over a call.
const callTimeout = 10 * time.Second

// A Remote is a witness that a policy gives a URL.
type Remote struct {
	merkle.Witness
	// size is what it is thought to hold. It corrects a wrong guess itself.
	size uint64
}

// Remotes returns the policy's witnesses that have a URL.
func Remotes(policy *merkle.Policy) ([]*Remote, error) {
	var remotes []*Remote
	for _, w := range policy.Witnesses() {
		if w.URL == "" {
			continue
		}
		var err error
		if w.URL, err = outbound.Base(w.URL); err != nil {
			return nil, fmt.Errorf("the witness %s: %w", w.Name, err)
		}
		remotes = append(remotes, &Remote{Witness: w})
	}
	return remotes, nil
}

// errOvertaken means that a witness holds a later checkpoint of the log. Anyone can bring it one.
var errOvertaken = errors.New("it has seen a later checkpoint")

var errAhead = errors.New("if so, this is an older copy of the log, or another copy is running")

// errMayBeAhead means that a witness says it has seen more than a node has, and that the node could
// not learn whether the others have too.
var errMayBeAhead = errors.New("it says that it has seen more than this node")

var errOtherRoot = errors.New("it says that it has seen another history of the same size")

// errNotKept means that a log which has lost its key has the entries that a witness has seen.
var errNotKept = errors.New("it has seen a later checkpoint than the log has kept")

// stores reports whether a log has some number of entries, though no checkpoint of its own may cover them.
func stores(log Log, size uint64) bool {
	stored, says := log.(interface{ Size() uint64 })
	return says && stored.Size() >= size
}

var errMisdated = errors.New("its clock or this one is wrong")

// Contradicts reports whether a witness has refused a checkpoint because it has seen more, or another history.
func Contradicts(err error) bool {
	return errors.Is(err, errAhead) || errors.Is(err, errOtherRoot) || statusOf(err) == http.StatusUnprocessableEntity
}

// Cosign has the witness cosign a checkpoint of log. It is not safe for concurrent use.
func (r *Remote) Cosign(ctx context.Context, log Log, c merkle.Checkpoint) (merkle.Cosignature, error) {
	lines, err := r.offer(ctx, log, c)
	// Other nodes bring it checkpoints too, so its size can change more than once.
	for tries := 0; statusOf(err) == http.StatusConflict && tries < 8; tries++ {
		refusal, _ := errors.AsType[*outbound.StatusError](err)
		size, unsized := strconv.ParseUint(strings.TrimSuffix(refusal.Body, "\n"), 10, 63)
		// Version 1.0.0 of the protocol answers 409 to another root for the size that the witness holds.
		if r.size == c.Size && (unsized != nil || size == r.size) {
			err = errOtherRoot
			break
		}
		if unsized != nil || tries > 0 && size <= r.size {
			break
		}
		switch newest, unknown := reaching(log, size); {
		case unknown != nil:
			err = fmt.Errorf("%w: %w", errMayBeAhead, unknown)
		case size > newest.Size && stores(log, size):
			err = errNotKept
		case size > newest.Size:
			err = fmt.Errorf("it says that it has seen %d entries, and the log has %d; %w", size, newest.Size, errAhead)
		case size > c.Size:
			err = errOvertaken
		default:
			r.size = size
			lines, err = r.offer(ctx, log, c)
		}
	}
	if err != nil {
		return merkle.Cosignature{}, err
	}
	r.size = c.Size
	cosignature, err := r.Cosignature(c, string(lines))
	// Counted towards the quorum, it would fail every verifier that asks for freshness.
	if err == nil && time.Since(cosignature.Time).Abs() > merkle.MaxClockError {
		err = fmt.Errorf("its cosignature is dated %s; %w", cosignature.Time.Format(time.RFC3339), errMisdated)
	}
	return cosignature, err
}

func (r *Remote) offer(ctx context.Context, log Log, c merkle.Checkpoint) ([]byte, error) {
	proof, err := log.ProveConsistency(r.size, c.Size)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	send := func(proof []merkle.Hash) ([]byte, error) {
		return outbound.Post(ctx, r.URL+addPath, textType, Request{Old: r.size, Proof: proof, Note: c.Bare()}.Marshal())
	}
	lines, err := send(proof)
	// A log that has been forked by mistake owns up. From a power of two, its proof has
	// not told the witness which root it had there; see [merkle.ForkFrom].
	if statusOf(err) == http.StatusUnprocessableEntity && bits.OnesCount64(r.size) == 1 && r.size < c.Size {
		if root, err := log.ProveInclusion(r.size, r.size+1); err == nil {
			_, _ = send(append(root, proof...)) // it is bound to be refused
		}
	}
	return lines, err
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*outbound.StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// Newest returns the last checkpoint that the witness has cosigned of the log with an
// origin, unverified. It is empty if the witness has none, or publishes none.
func (r *Remote) Newest(ctx context.Context, origin string) (string, error) {
	return r.fetch(ctx, origin, "checkpoint")
}

// Fork is [Remote.Newest] for the evidence that the log has forked.
func (r *Remote) Fork(ctx context.Context, origin string) (string, error) {
	return r.fetch(ctx, origin, "fork")
}

func (r *Remote) fetch(ctx context.Context, origin, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	file, err := outbound.Get(ctx, r.URL+"/"+LogID(origin)+"/"+name)
	if statusOf(err) == http.StatusNotFound {
		return "", nil
	}
	return string(file), err
}
