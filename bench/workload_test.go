package bench_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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

// likeTraces, as a size of content, draws each from traceSizes.
const likeTraces = -1

// traceSizes are the bytes of the 1,051 messages in the Who&When traces, at each twentieth
// of their order. The last is the mean of the top twentieth, so the mean of all is 1,250.
var traceSizes = []int{22, 22, 22, 43, 89, 143, 190, 237, 342, 632, 930, 1055, 1128, 1208, 1358, 1634, 2176, 2899, 3591, 7300}

// prose has a line break, quotes and a letter beyond ASCII about as often as those messages.
var prose = []byte(strings.Repeat("The search for \"opening hours\" gave three results, of which the first is the café's own page.\nNext, I will open it and read the table.\n", 60))

// newWorkload signs about n actions with the given number of keys, and unless it is
// 0 the given bytes of content each. They come in runs of ten that use all seven
// types, with random ids, pins and dependencies.
func newWorkload(b *testing.B, streams, n, keys, content int) workload {
	agents := make([]*identity.Key, max(keys, 2))
	parallel.For(len(agents), func(i int) { agents[i] = keyOf(i) })
	runs, errs := make([][]*schema.Signed, n/runLength), make([]error, n/runLength)
	parallel.For(len(runs), func(i int) {
		first := 2 * i % keys // every key has its turn before any has a second
		runs[i], errs[i] = signRun(agents[first], agents[first+1], keys > 1, content)
	})
	must.Do(b, cmp.Or(errs...))
	return workload(runs).deal(streams)
}

// deal shares the runs out among another number of streams.
func (w workload) deal(streams int) workload {
	dealt, turn := make(workload, streams), 0
	for _, stream := range w {
		for run := range slices.Chunk(stream, runLength) {
			dealt[turn%streams], turn = append(dealt[turn%streams], run...), turn+1
		}
	}
	return dealt
}

const runLength = 10

// signRun has the lead do the delegate's work too, unless that one acts.
func signRun(lead, delegate *identity.Key, acts bool, size int) (run []*schema.Signed, err error) {
	runID, now := uuid.NewString(), time.Now().Truncate(time.Millisecond)
	add := func(key *identity.Key, a schema.Action) string {
		a.ID, a.Agent, a.RunID = uuid.NewString(), key.DID(), runID
		length := size
		if size == likeTraces {
			length = traceSizes[rand.IntN(len(traceSizes))]
		}
		content := schema.Salted([]byte(strings.ToValidUTF8(string(prose[:length]), "")))
		a.Timestamp, *a.Content(), a.Salted = schema.FormatTime(now), content.Hash(), size != 0
		if len(run) > 0 {
			last := run[len(run)-1]
			a.Dependencies, a.Pins = []string{last.ID}, map[string]string{last.ID: last.Pin()}
		}
		signed, signErr := schema.Sign(a, key, origin)
		if signErr == nil && size != 0 {
			signed, signErr = signed.With(content)
		}
		if err = cmp.Or(err, signErr); err == nil {
			run = append(run, signed)
		}
		return a.ID
	}
	helper, result := delegate, schema.Action{Type: schema.Reason}
	add(lead, schema.Action{Type: schema.Reason})
	if task := add(lead, schema.Action{Type: schema.Delegate, DelegateID: delegate.DID()}); acts {
		result = schema.Action{Type: schema.Fulfill, CommitmentID: task}
	} else {
		helper = lead
	}
	add(helper, schema.Action{Type: schema.Reason})
	claim := add(helper, schema.Action{Type: schema.Assert})
	add(lead, schema.Action{Type: schema.Challenge, TargetID: claim})
	add(helper, schema.Action{Type: schema.Revise, OriginalID: claim})
	add(helper, result)
	promise := add(lead, schema.Action{Type: schema.Commit, Conditions: map[string]any{"tests": "pass"}})
	add(lead, schema.Action{Type: schema.Fulfill, CommitmentID: promise})
	add(lead, schema.Action{Type: schema.Assert})
	return run, err
}
