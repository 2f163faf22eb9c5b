package audit_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const origin = "audit.example/test"

var (
	authority, agent, stranger = identity.KeyFromSeed([32]byte{1}), identity.KeyFromSeed([32]byte{2}), identity.KeyFromSeed([32]byte{3})

	signer  = fixed(merkle.NewSigner(origin, identity.KeyFromSeed([32]byte{4})))
	policy  = fixed(merkle.ParsePolicy(merkle.PolicyFile(signer.LogKey)))
	charter = dag.Charter{Origin: origin, LogKey: signer.LogKey, Authority: authority.DID(), MaxSkew: 300 * time.Second, Rules: 1}
	noon    = time.Date(2027, time.January, 2, 12, 0, 0, 0, time.UTC)
)

// fixed is must.Get for fixtures that no one test owns.
func fixed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func entryOf(a schema.Action, key *identity.Key, receivedAt time.Time) []byte {
	a.Agent, a.Timestamp = cmp.Or(a.Agent, key.DID()), schema.FormatTime(noon)
	return schema.Entry{Action: fixed(schema.Sign(a, key, origin)), ReceivedAt: receivedAt}.Bytes()
}

func genesisOf(c dag.Charter) []byte { return entryOf(c.Genesis(noon), authority, noon) }

func thought(id string, dependencies ...string) schema.Action {
	return schema.Action{ID: id, Type: schema.Reason, ReasoningHash: schema.HashOf(nil), Dependencies: dependencies}
}

func decree(s schema.Statement) []byte {
	return entryOf(schema.Action{ID: "decree", Type: schema.Assert, Statement: &s}, authority, noon)
}

var honestEntries = sync.OnceValue(func() [][]byte {
	entries := [][]byte{genesisOf(charter)}
	for i := 1; i < 520; i++ {
		entries = append(entries, entryOf(thought(fmt.Sprint("e", i)), agent, noon))
	}
	return entries
})

// entries returns the first n entries of a log that breaks no rule, whose ids are
// e1, e2 and so on, and then more.
func entries(n int, more ...[]byte) [][]byte { return slices.Concat(honestEntries()[:n], more) }

func logOf(n int, more ...[]byte) forge.Files { return forge.Log(signer, entries(n, more...)) }

func checkpointOf(files forge.Files) string { return string(files[merkle.CheckpointPath]) }

func replace(data []byte, old, with string) []byte {
	return []byte(strings.Replace(string(data), old, with, 1))
}

func run(t *testing.T, source audit.Source) error {
	_, err := audit.Run(t.Context(), source, policy, audit.Options{})
	return err
}

// noEntry stands for a fault that no one entry can be blamed for.
const noEntry = -1

func wantFault(t *testing.T, err error, entry int, text string) {
	t.Helper()
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	got := noEntry
	if fault.Entry != nil {
		got = int(*fault.Entry)
	}
	if got != entry || !strings.Contains(err.Error(), text) {
		t.Errorf("got a fault in entry %d: %v\nwant one in entry %d that says %q", got, err, entry, text)
	}
}

// wantUndecided expects an audit that could not tell, because of cause.
func wantUndecided(t *testing.T, err, cause error) {
	t.Helper()
	if _, isFault := errors.AsType[*audit.Fault](err); isFault || !errors.Is(err, cause) {
		t.Errorf("got %v (a fault: %t), want %v and no fault", err, isFault, cause)
	}
}

// failing is a source that cannot deliver one of its files.
type failing struct {
	audit.Source
	path string
	err  error
}

func (f failing) Fetch(ctx context.Context, path string) ([]byte, error) {
	if path == f.path {
		return nil, f.err
	}
	return f.Source.Fetch(ctx, path)
}
