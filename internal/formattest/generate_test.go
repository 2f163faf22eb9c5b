package formattest

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/durable"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
)

var create = flag.String("create", "", "write the folders of this release, and their answers, to this new `zip`")

// TestGenerate also runs without -create, so that it still works when the next format needs it.
func TestGenerate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.makeLedger()
	s.makeRetired()
	s.makeBackup()
	s.moveWitness(s.url, packedURL)
	for _, path := range must.Get(filepath.Glob(s.path("*", "*.db")))(t) {
		trim(t, path)
	}

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must.Do(t, errors.Join(archive.AddFS(os.DirFS(s.dir)), archive.Close()))
	if *create != "" {
		must.Do(t, durable.Create(*create, packed.Bytes(), 0o644))
	}
}

// trim cuts off the 16 MiB that bbolt has set aside after its last page.
func trim(t *testing.T, path string) {
	var size int64
	db := must.Get(bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true}))(t)
	must.Do(t, errors.Join(db.View(func(tx *bbolt.Tx) error { size = tx.Size(); return nil }), db.Close(), os.Truncate(path, size)))
}

func (s *site) makeLedger() {
	t := s.t
	// The index is folded often, so that its file has several segments.
	l := ledgertest.StartIn(t, s.path("ledger"), httpapi.Options{Ledger: ledger.Options{Origin: "format1.test/ledger", FoldAfter: 200}})
	path := filepath.Join(l.Dir, ledger.PolicyFile)
	policy := must.Get(merkle.AddWitness(must.Get(os.ReadFile(path))(t), "w", s.startWitness().Cosigner.Key, s.url, ""))(t)
	must.Do(t, os.WriteFile(path, policy, 0o644))
	l.Restart()

	c := l.Dial()
	paths := tell(t, l)
	grant := func(g api.Grant) api.Token { return must.Get(c.CreateToken(t.Context(), g))(t) }
	reader, gone := grant(api.Grant{Name: "reader", Scopes: []api.Scope{api.ScopeRead}}), grant(api.Grant{Name: "gone", Scopes: api.Scopes})
	grant(api.Grant{Name: "builder", Scopes: []api.Scope{api.ScopeAppend, api.ScopeContent}, Agents: []string{"coder"}, Rate: 100})
	must.Get(c.RevokeToken(t.Context(), gone.ID))(t)
	must.Get(c.Refresh(t.Context()))(t) // which waits for the witness
	l.Stop()
	s.witness.Store(nil)
	s.record("ledger", paths, reader.Secret, gone.Secret)
}

func (s *site) makeRetired() {
	l := ledgertest.StartIn(s.t, s.path("retired"), httpapi.Options{Ledger: ledger.Options{Origin: "format1.test/retired"}})
	must.Get(l.Dial().Agent(l.Authority).Record(s.t.Context(), client.Retire("format1.test/ledger")))(s.t)
	l.Stop()
	s.record("retired", nil)
}

func (s *site) makeBackup() {
	options := ledger.Options{Logger: quiet}
	source := must.Get(backup.OpenSource(s.path("ledger"), options))(s.t)
	to := must.Get(backup.Open(s.t.Context(), s.path("backup"), source, options))(s.t)
	must.Do(s.t, errors.Join(to.Update(s.t.Context(), source), to.Close(), source.Close()))
}

// record asks a ledger about all that it holds, and for some more paths, and tries some tokens.
func (s *site) record(folder string, paths []string, tokens ...string) {
	r := recording{Time: time.Now().UTC().Add(time.Minute).Truncate(time.Second)}
	l := startAt(s.t, s.path(folder), r.Time)
	defer l.Stop()
	size := l.Ledger.Checkpoint().Size
	paths = append(paths, "/checkpoint", fmt.Sprint("/tile/0/000.p/", size), fmt.Sprint("/tile/entries/000.p/", size),
		fmt.Sprint("/v1/proofs/consistency?from=1&to=", size), "/v1/actions?limit=1000", "/v1/agents", "/v1/runs", "/v1/report", "/v1/tokens")
	for _, path := range paths {
		if r.Answers = append(r.Answers, ask(s.t, l, path, l.Config.Token)); r.Answers[len(r.Answers)-1].Status != 200 {
			s.t.Errorf("%+v", r.Answers[len(r.Answers)-1])
		}
	}
	for _, item := range must.Get(l.Ledger.List(api.Query{Limit: api.MaxPageSize}))(s.t).Items {
		var action struct {
			ID string `json:"action_id"`
		}
		must.Do(s.t, json.Unmarshal(item.Action, &action))
		r.Answers = append(r.Answers, ask(s.t, l, "/v1/actions/"+url.PathEscape(action.ID)+"/content", l.Config.Token))
	}
	for _, token := range tokens {
		r.Answers = append(r.Answers, ask(s.t, l, "/v1/actions/claim", token), ask(s.t, l, "/v1/tokens", token))
	}
	must.Do(s.t, os.WriteFile(s.path(folder+".json"), must.Get(json.Marshal(r, json.Deterministic(true)))(s.t), 0o600))
}
