package formattest

import (
	"archive/zip"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
)

// newerThanTheFolders are the statement types that no ledger could hold when the folders were
// made. Whoever adds one here commits another archive that has it, and leaves this one as it is.
var newerThanTheFolders = []schema.StatementType{
	schema.LedgerRules, // it names a version above 1
}

// packedURL stands for the witness's address in the packed policies.
const packedURL = "http://witness.invalid"

var (
	quiet = slog.New(slog.DiscardHandler)
	// coderKey is the key to which the name "coder" has been rotated.
	coderKey = identity.KeyFromSeed([32]byte{3})
)

// A site is the folders, unpacked. Its witness answers only once it has been started.
type site struct {
	t       *testing.T
	dir     string
	url     string
	witness atomic.Pointer[witness.Witness]
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if running := s.witness.Load(); running != nil {
			running.Handler().ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func unpack(t *testing.T) *site {
	s, archive := newSite(t), must.Get(zip.OpenReader("../../testdata/format1/folders.zip"))(t)
	defer archive.Close()
	must.Do(t, os.CopyFS(s.dir, archive))
	s.moveWitness(packedURL, s.url)
	return s
}

func (s *site) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

func (s *site) moveWitness(from, to string) {
	for _, folder := range []string{"ledger", "backup"} {
		path := s.path(folder, ledger.PolicyFile)
		must.Do(s.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(must.Get(os.ReadFile(path))(s.t)), from, to)), 0o600))
	}
}

func (s *site) startWitness() *witness.Folder {
	folder := must.Get(witness.OpenFolder(s.path("witness"), "witness.test/1"))(s.t)
	s.t.Cleanup(func() { _ = folder.Close() })
	policy := must.Get(merkle.ReadPolicy(s.path("ledger", ledger.PolicyFile)))(s.t)
	s.witness.Store(must.Get(witness.New(folder.Cosigner, folder, quiet, policy))(s.t))
	return folder
}

func (s *site) recording(folder string) (r recording) {
	must.Do(s.t, json.Unmarshal(withoutPorts(must.Get(os.ReadFile(s.path(folder+".json")))(s.t)), &r))
	if len(r.Answers) == 0 {
		s.t.Fatalf("%s.json has no answers", folder)
	}
	return r
}

// judge audits a log, which must extend a checkpoint, and scrubs its folder.
func judge(t *testing.T, l *ledgertest.Ledger, since string) {
	t.Helper()
	must.Get(audit.Run(t.Context(), l.Ledger, l.Config.Policy.WithoutQuorum(), audit.Options{Since: since}))(t)
	if damage := must.Get(l.Ledger.Scrub(t.Context(), func(_, _ uint64) {}))(t); damage.Found() {
		t.Errorf("the scrub finds %+v", damage)
	}
}

func signAt(t *testing.T, l *ledgertest.Ledger, now time.Time, key *identity.Key, action schema.Action) *schema.Signed {
	action.ID, action.Timestamp = client.NewID(), schema.FormatTime(now)
	return must.Get(schema.Sign(action, key, l.Ledger.Checkpoint().Origin))(t)
}

// carryOn appends to the ledger in dir ten years later, under the eyes of its old witness.
func (s *site) carryOn(dir string, made time.Time) {
	t, later := s.t, made.AddDate(10, 0, 0)
	l := startAt(t, dir, later)
	before, c := l.Ledger.Checkpoint(), l.Dial()
	fulfill := func(task string) (*client.Record, error) {
		text := []byte("at last")
		action := signAt(t, l, later, coderKey, schema.Action{Type: schema.Fulfill, Agent: "coder", CommitmentID: task, EvidenceHash: schema.HashOf(text)})
		return c.Append(t.Context(), must.Get(action.With(&schema.Content{Data: text}))(t))
	}
	done := must.Get(fulfill("open-task"))(t)
	if done.Index != before.Size || c.Policy().CheckQuorum(done.Checkpoint) != nil || len(c.Policy().Witnesses()) != 1 {
		t.Errorf("after %d entries, the next is %d, and %s", before.Size, done.Index, done.Checkpoint.Vouching())
	}
	if _, err := fulfill("task"); !errors.Is(err, problem.AlreadyClosed) {
		t.Errorf("fulfilling an old task again: %v", err)
	}
	must.Get(l.Ledger.State([]byte(`{"statement":{"type":"content.erase","target_action_id":"claim"}}`)))(t)
	l.Restart()
	for id, want := range map[string]int{"claim": http.StatusGone, "unsalted": http.StatusOK, done.Action.ID: http.StatusOK} {
		if got := ask(t, l, "/v1/actions/"+id+"/content", l.Config.Token); got.Status != want {
			t.Errorf("the content of %s: got %d, want %d", id, got.Status, want)
		}
	}
	judge(t, l, before.Note)
}

func TestFormat1ReadsBackAndGoesOn(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string][]string{"as it was left": nil, "without its caches": {"index.db", "content.map"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := unpack(t)
			for _, file := range lost {
				must.Do(t, os.Remove(s.path("ledger", file)))
			}
			recorded := s.recording("ledger")
			l := startAt(t, s.path("ledger"), recorded.Time)
			recorded.check(t, l)
			judge(t, l, "")
			l.Stop()
			s.startWitness()
			s.carryOn(l.Dir, recorded.Time)
		})
	}
}

func TestAFormat1BackupIsRestored(t *testing.T) {
	t.Parallel()
	s, options := unpack(t), ledger.Options{Logger: quiet}
	source := must.Get(backup.OpenSource(s.path("backup"), options))(t)
	defer source.Close()
	report := must.Get(backup.Restorer{Dir: s.path("restored"), Options: options}.Run(t.Context(), source))(t)
	s.startWitness()
	resumed := must.Get(backup.Resume(t.Context(), s.path("restored"), backup.Evidence{}, options))(t)
	if seen := resumed.Witnesses["w"]; seen != report.Checkpoint.Size {
		t.Errorf("the witness remembers %d entries of %d", seen, report.Checkpoint.Size)
	}
	recorded := s.recording("ledger")
	// These can carry cosignatures, which a restored ledger collects anew.
	recorded.Answers = slices.DeleteFunc(recorded.Answers, func(a answer) bool {
		return !strings.HasPrefix(a.Path, "/v1/") || strings.HasSuffix(a.Path, "/proof")
	})
	l := startAt(t, s.path("restored"), recorded.Time)
	recorded.check(t, l)
	l.Stop()
	s.carryOn(l.Dir, recorded.Time)
}

func TestAFormat1LedgerStaysRetired(t *testing.T) {
	t.Parallel()
	s := unpack(t)
	recorded := s.recording("retired")
	l := startAt(t, s.path("retired"), recorded.Time)
	recorded.check(t, l)
	more := signAt(t, l, recorded.Time, coderKey, schema.Action{Type: schema.Assert, Agent: coderKey.DID(), ContentHash: schema.HashOf(nil)})
	if _, err := l.Ledger.Append(more); !errors.Is(err, problem.InvalidTransition) {
		t.Errorf("an append: %v", err)
	}
	judge(t, l, "")
}

func TestFormat1HasEveryType(t *testing.T) {
	t.Parallel()
	s, actions, statements := unpack(t), map[schema.Type]bool{}, map[schema.StatementType]bool{}
	s.startWitness()
	for _, folder := range []string{"ledger", "retired"} {
		for record, err := range startAt(t, s.path(folder), s.recording(folder).Time).Dial().List(t.Context(), api.Filter{}) {
			must.Do(t, err)
			if actions[record.Action.Type] = true; record.Action.Statement != nil {
				statements[record.Action.Statement.Type] = true
			}
		}
	}
	for _, kind := range schema.Types {
		if !actions[kind] {
			t.Errorf("the folders have no %s", kind)
		}
	}
	for _, kind := range schema.StatementTypes {
		if newer := slices.Contains(newerThanTheFolders, kind); statements[kind] == newer {
			t.Errorf("%s must be either in the folders (%t) or in newerThanTheFolders (%t)", kind, statements[kind], newer)
		}
	}
}
