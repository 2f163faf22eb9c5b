package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/pgtest"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

const origin = "ledger.test/rig"

var (
	alice, bob = identity.KeyFromSeed([32]byte{1}), identity.KeyFromSeed([32]byte{2})
	start      = time.Date(2027, 1, 2, 7, 0, 0, 0, time.UTC)
)

// A rig is a data folder, with a clock that moves only when it is set.
type rig struct {
	*Ledger // nil while closed
	t       *testing.T
	dir     string
	clock   time.Time
	options Options
	// database is set within [TestOnPostgreSQL].
	database string
}

// rigOf returns a closed rig whose folder holds the given files.
func rigOf(t *testing.T, content files) *rig {
	r := &rig{t: t, dir: t.TempDir(), clock: start}
	r.options = Options{Origin: origin, Now: func() time.Time { return r.clock }, Logger: slog.New(slog.DiscardHandler)}
	if strings.HasPrefix(t.Name(), "TestOnPostgreSQL/") {
		r.database = postgres.NewDatabase()
		r.options.Store = pgtest.URL(r.database, postgres.Address)
	}
	for name, data := range content {
		must.Do(t, os.WriteFile(r.path(name), data, 0o600))
	}
	t.Cleanup(func() {
		if r.Ledger != nil {
			r.audit()
			r.close()
		}
	})
	return r
}

// newRig returns a new ledger, which is audited if the test leaves it open.
func newRig(t *testing.T) *rig {
	r := rigOf(t, nil)
	must.Do(t, r.open())
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) open() (err error) {
	r.Ledger, err = Open(r.dir, r.options)
	return err
}

func (r *rig) close() {
	r.t.Helper()
	l := r.Ledger
	r.Ledger = nil
	must.Do(r.t, l.Close())
}

func (r *rig) restart() {
	r.t.Helper()
	r.close()
	must.Do(r.t, r.open())
}

func (r *rig) audit() {
	r.t.Helper()
	policy := must.Get(merkle.ReadPolicy(r.path(PolicyFile)))(r.t)
	must.Get(audit.Run(context.Background(), r, policy, audit.Options{}))(r.t)
}

// sign completes an action, which is an ASSERT unless it says otherwise.
func (r *rig) sign(key *identity.Key, a schema.Action) *schema.Signed {
	r.t.Helper()
	if a.Type == "" {
		a.Type = schema.Assert
	}
	a.Agent, a.Timestamp = cmp.Or(a.Agent, key.DID()), schema.FormatTime(r.clock)
	*a.Content() = cmp.Or(*a.Content(), schema.HashOf([]byte(a.ID)))
	return must.Get(schema.Sign(a, key, origin))(r.t)
}

func (r *rig) assertion(id string, dependencies ...string) *schema.Signed {
	r.t.Helper()
	return r.sign(alice, schema.Action{ID: id, Dependencies: dependencies})
}

func (r *rig) add(actions ...*schema.Signed) []api.Result {
	r.t.Helper()
	return must.Get(r.AppendBatch(actions, api.NoProofs))(r.t).Results
}

// fill commits rounds of six actions, a second apart, that have every filed
// member and several states among them. It returns them in log order.
func (r *rig) fill(rounds int) (all []*schema.Signed) {
	r.t.Helper()
	for i := range rounds {
		r.clock = r.clock.Add(time.Second)
		id := func(kind string) string { return fmt.Sprint(kind, i) }
		run, trace := fmt.Sprint("run", i%3), strings.Repeat(fmt.Sprint(1+i%2), 32)
		actions := []*schema.Signed{
			r.sign(alice, schema.Action{ID: id("claim"), RunID: run}),
			r.sign(bob, schema.Action{ID: id("doubt"), Type: schema.Challenge, TargetID: id("claim"), RunID: run}),
			r.sign(alice, schema.Action{ID: id("revision"), Type: schema.Revise, OriginalID: id("claim"), TraceID: trace}),
			r.sign(alice, schema.Action{ID: id("task"), Type: schema.Delegate, DelegateID: bob.DID(), Dependencies: []string{"claim0"}}),
			r.sign(bob, schema.Action{ID: id("dispute"), Statement: &schema.Statement{Type: schema.Dispute, TargetID: id("task")}}),
			r.sign(bob, schema.Action{ID: id("thought"), Type: schema.Reason, RunID: run, TraceID: trace}),
		}
		actions[0] = must.Get(actions[0].With(&schema.Content{Data: []byte(id("claim"))}))(r.t)
		r.add(actions...)
		all = append(all, actions...)
	}
	return all
}

// answers puts many questions to the ledger. A failure that is no refusal, and
// so would be a 500, is left out.
func (r *rig) answers(actions []*schema.Signed) map[string]string {
	answers := map[string]string{"checkpoint": r.Checkpoint().Note}
	ask := func(question string) func(any, error) {
		return func(answer any, err error) {
			if _, refused := errors.AsType[*problem.Error](err); refused {
				answers[question] = err.Error()
			} else if err == nil {
				answers[question] = string(must.Get(json.Marshal(answer))(r.t))
			}
		}
	}
	for i, action := range actions {
		ask("get " + action.ID)(r.Get(action.ID, api.Query{Proofs: i%7 == 0}))
	}
	for _, f := range []api.Filter{{Run: "run1"}, {Status: "superseded"}, {DependsOn: "claim0"}, {Type: schema.Challenge, Agent: bob.DID()}} {
		ask("list " + api.Query{Filter: f}.Values().Encode())(r.List(api.Query{Filter: f}))
	}
	size := uint64(1 + len(actions))
	ask("absent")(r.Get("absent", api.Query{}))
	ask("proof")(r.prove("claim0"))
	ask("consistency")(r.ProveConsistency(3, size))
	ask("hashes")(r.ReadTile(merkle.TileAt(size, 0, 0)))
	ask("entries")(r.ReadTile(merkle.TileAt(size, merkle.EntryLevel, 0)))
	return answers
}

// files is the content of a folder, by name.
type files map[string][]byte

func (r *rig) files() files {
	content := files{}
	for _, entry := range must.Get(os.ReadDir(r.dir))(r.t) {
		if !entry.IsDir() {
			content[entry.Name()] = must.Get(fs.ReadFile(os.DirFS(r.dir), entry.Name()))(r.t)
		}
	}
	if r.database != "" {
		var bodies []byte
		postgres.Exec(r.database, `SELECT string_agg(body, '') FROM pocc_content`, &bodies)
		content[contentFile] = bodies // a node has no such file
	}
	return content
}

// mustRefuse checks that the folder does not open, for a cause that has each of
// the given words.
func (r *rig) mustRefuse(words ...string) {
	r.t.Helper()
	err := r.open()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			r.t.Fatalf("opening gave %v, want a refusal with %q", err, word)
		}
	}
}

func wantCode(t *testing.T, err error, code problem.Code) problem.Error {
	t.Helper()
	refusal, _ := errors.AsType[*problem.Error](err)
	if refusal == nil || refusal.Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	return *refusal
}

func (r *rig) prove(id string) (merkle.ProofFile, error) {
	index, err := r.IndexOf(id)
	if err != nil {
		return merkle.ProofFile{}, err
	}
	proofs, err := r.ProofFiles(r.Checkpoint(), index)
	if err != nil {
		return merkle.ProofFile{}, err
	}
	return proofs[0], nil
}

func loggerTo(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
