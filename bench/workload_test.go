package bench_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/schema"
)

const origin = "bench.example/ledger"

// A workload is streams of signed actions. An action refers only to earlier ones
// of its stream, so streams can be sent side by side.
type workload [][]*schema.Signed

func keyOf(i int) *identity.Key { return identity.KeyFromSeed(sha256.Sum256(fmt.Append(nil, i))) }

// newWorkload signs about n actions with the given number of keys, and unless it is
// 0 the given bytes of content each. They come in runs of ten that use all seven
// types, with random ids, pins and dependencies.
func newWorkload(b *testing.B, streams, n, keys, content int) workload {
	agents := make([]*identity.Key, keys)
	for i := range agents {
		agents[i] = keyOf(i)
	}
	runs, errs := make([][]*schema.Signed, n/runLength), make([]error, n/runLength)
	parallel.For(len(runs), func(i int) {
		first := rand.IntN(keys)
		runs[i], errs[i] = signRun(agents[first], agents[(first+1+rand.IntN(keys-1))%keys], content)
	})
	w := make(workload, streams)
	for i, run := range runs {
		must.Do(b, errs[i])
		w[i%streams] = append(w[i%streams], run...)
	}
	return w
}

const runLength = 10

func signRun(lead, helper *identity.Key, size int) (run []*schema.Signed, err error) {
	runID, now := uuid.NewString(), time.Now().Truncate(time.Millisecond)
	add := func(key *identity.Key, a schema.Action) string {
		a.ID, a.Agent, a.RunID = uuid.NewString(), key.DID(), runID
		content := schema.Salted(bytes.Repeat([]byte("some text "), size/10))
		a.Timestamp, *a.Content(), a.Salted = schema.FormatTime(now), content.Hash(), size > 0
		if len(run) > 0 {
			last := run[len(run)-1]
			a.Dependencies, a.Pins = []string{last.ID}, map[string]string{last.ID: last.Pin()}
		}
		signed, signErr := schema.Sign(a, key, origin)
		if signErr == nil && size > 0 {
			signed, signErr = signed.With(content)
		}
		if err = cmp.Or(err, signErr); err == nil {
			run = append(run, signed)
		}
		return a.ID
	}
	add(lead, schema.Action{Type: schema.Reason})
	task := add(lead, schema.Action{Type: schema.Delegate, DelegateID: helper.DID()})
	add(helper, schema.Action{Type: schema.Reason})
	claim := add(helper, schema.Action{Type: schema.Assert})
	add(lead, schema.Action{Type: schema.Challenge, TargetID: claim})
	add(helper, schema.Action{Type: schema.Revise, OriginalID: claim})
	add(helper, schema.Action{Type: schema.Fulfill, CommitmentID: task})
	promise := add(lead, schema.Action{Type: schema.Commit, Conditions: map[string]any{"tests": "pass"}})
	add(lead, schema.Action{Type: schema.Fulfill, CommitmentID: promise})
	add(lead, schema.Action{Type: schema.Assert})
	return run, err
}

func (w workload) size() (n int) {
	for _, stream := range w {
		n += len(stream)
	}
	return n
}
