package audit_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func connTo(t *testing.T, l *ledgertest.Ledger) audit.Source {
	return must.Get(client.NewConn(l.Config))(t)
}

// forkOf runs a second ledger on a copy of the folder.
func forkOf(t *testing.T, l *ledgertest.Ledger) *ledgertest.Ledger {
	dir := t.TempDir()
	l.Stop()
	must.Do(t, os.CopyFS(dir, os.DirFS(l.Dir)))
	l.Restart()
	return ledgertest.StartIn(t, dir, httpapi.Options{})
}

// grow appends n actions that no other ledger has.
func grow(t *testing.T, l *ledgertest.Ledger, n int) {
	writer := l.Dial().Agent(agent)
	for range n {
		must.Get(writer.Record(t.Context(), client.Reason(client.Text("a thought"))))(t)
	}
}

// A feed is a source that a test changes between checks. It notes what is asked of it.
type feed struct {
	mu     sync.Mutex
	source audit.Source
	paths  []string
}

func (f *feed) Fetch(ctx context.Context, path string) ([]byte, error) {
	f.mu.Lock()
	source := f.source
	f.paths = append(f.paths, path)
	f.mu.Unlock()
	return source.Fetch(ctx, path)
}

// A watch is a monitor that can be started again on its folder.
type watch struct {
	*audit.Monitor
	feed
	t      *testing.T
	dir    string
	policy *merkle.Policy
}

func newWatch(t *testing.T, policy *merkle.Policy) *watch {
	w := &watch{t: t, dir: t.TempDir(), policy: policy}
	w.restart()
	t.Cleanup(w.stop)
	return w
}

func (w *watch) stop() {
	if w.Monitor != nil {
		must.Do(w.t, w.Close())
		w.Monitor = nil
	}
}

func (w *watch) restart() {
	w.t.Helper()
	w.stop()
	w.Monitor = must.Get(audit.OpenMonitor(w.dir, &w.feed, w.policy))(w.t)
}

func (w *watch) check(source audit.Source) (audit.Status, error) {
	w.mu.Lock()
	w.source, w.paths = source, nil
	w.mu.Unlock()
	return w.Check(w.t.Context())
}

func (w *watch) pass(source audit.Source) audit.Status {
	w.t.Helper()
	return must.Get(w.check(source))(w.t)
}

func (w *watch) fail(source audit.Source) error {
	_, err := w.check(source)
	return err
}

// wantRead checks which tiles of entries the last check has fetched.
func (w *watch) wantRead(want ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	var got []string
	for _, path := range w.paths {
		if tile, ok := strings.CutPrefix(path, "tile/entries/"); ok {
			got = append(got, tile)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Errorf("it read the entries in %v, want %v", got, want)
	}
}

func evidenceOf(t *testing.T, err error) []byte {
	t.Helper()
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok || fault.Evidence == nil {
		t.Fatalf("got %v, want a fault with evidence", err)
	}
	return fault.Evidence
}

func wantProof(t *testing.T, err error, policy *merkle.Policy, index uint64) {
	t.Helper()
	proof := must.Get(merkle.ParseProofFile(evidenceOf(t, err)))(t)
	if _, err := proof.Check(policy); err != nil || proof.Index != index {
		t.Errorf("the evidence is of entry %d, want %d: %v", proof.Index, index, err)
	}
}

func wantFork(t *testing.T, err error, policy *merkle.Policy, text string) {
	t.Helper()
	wantFault(t, err, noEntry, text)
	if _, _, flaw := must.Get(merkle.ParseFork(evidenceOf(t, err)))(t).Check(policy); flaw != nil || !errors.Is(err, audit.ErrForked) {
		t.Errorf("got %v, with evidence of which the check says: %v", err, flaw)
	}
}

func wantCutShort(t *testing.T, err error, policy *merkle.Policy, signed uint64) {
	t.Helper()
	wantFault(t, err, noEntry, "cut short")
	if c := must.Get(policy.WithoutQuorum().Open(string(evidenceOf(t, err))))(t); c.Size != signed {
		t.Errorf("the evidence is a checkpoint of %d entries, want %d", c.Size, signed)
	}
}
