package anchor_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

var ctx = context.Background()

// A site is a real ledger with the agents ann and bob. Its clock starts at noon on the
// last day of 2027, and moves a millisecond at each reading.
type site struct {
	*ledgertest.Ledger
	t       testing.TB
	keys    map[string]*identity.Key
	elapsed *atomic.Int64
}

var noon = time.Date(2027, time.December, 31, 12, 0, 0, 0, time.UTC)

func start(t testing.TB, options httpapi.Options) *site {
	t.Helper()
	s := &site{t: t, keys: map[string]*identity.Key{}, elapsed: new(atomic.Int64)}
	options.Ledger.Now = s.now
	s.Ledger = ledgertest.Start(t, options)
	s.bind("ann")
	s.bind("bob")
	return s
}

func (s *site) now() time.Time {
	return noon.Add(time.Duration(s.elapsed.Add(int64(time.Millisecond))))
}

// sign dates an action by the site's clock.
func (s *site) sign(agent string, what client.Draft, options ...client.Option) *schema.Signed {
	s.t.Helper()
	action := must.Get(s.Dial().Named(agent, s.keys[agent]).Sign(what, options...))(s.t).Action
	action.Timestamp = schema.FormatTime(s.now())
	return must.Get(schema.Sign(action, s.keys[agent], s.origin()))(s.t)
}

func (s *site) act(agent string, what client.Draft, options ...client.Option) *client.Record {
	s.t.Helper()
	return must.Get(s.Dial().Append(ctx, s.sign(agent, what, options...)))(s.t)
}

func (s *site) say(agent string, options ...client.Option) *client.Record {
	s.t.Helper()
	return s.act(agent, client.Assert(client.Text("so it is")), options...)
}

// state has the authority make a statement.
func (s *site) state(statement schema.Statement) {
	s.t.Helper()
	must.Get(s.Server.Ledger.StateIf(must.Get(json.Marshal(schema.Action{Statement: &statement}))(s.t), nil))(s.t)
}

func (s *site) bind(name string) {
	key := identity.GenerateKey()
	s.keys[name] = key
	s.state(schema.Statement{Type: schema.KeyBind, Name: name, Key: key.DID(), Possession: schema.Possession(s.origin(), name, key)})
}

func (s *site) rotateAnn() {
	key := identity.GenerateKey()
	s.act("ann", client.Rotate(key))
	s.keys["ann"] = key
}

func (s *site) revokeKey(did string) { s.state(schema.Statement{Type: schema.KeyRevoke, Key: did}) }

func (s *site) origin() string { return s.Server.Ledger.Checkpoint().Origin }
func (s *site) size() uint64   { return s.Server.Ledger.Checkpoint().Size }

func (s *site) bundle(subject api.Subject) []byte {
	s.t.Helper()
	zip, _, err := bundle.Fetch(ctx, s.Dial(), api.BundleQuery{Subject: subject, Content: true})
	must.Do(s.t, err)
	return zip
}

// fresh returns a bundle that has not been made before.
func (s *site) fresh(agent string) []byte {
	s.t.Helper()
	s.say(agent)
	return s.bundle(api.Subject{Agent: agent})
}

func (s *site) token(scope api.Scope, agents ...string) string {
	return must.Get(s.Dial().CreateToken(ctx, api.Grant{Name: "test", Scopes: []api.Scope{scope}, Agents: agents}))(s.t).Secret
}

func (s *site) registerAs(token string) *anchor.Client {
	config := s.Config
	config.Token = token
	return must.Get(anchor.NewClient(config))(s.t)
}

func (s *site) register() *anchor.Client { return s.registerAs(s.Config.Token) }

// anchor expects a new record.
func (s *site) anchor(submission anchor.Submission) anchor.Record {
	s.t.Helper()
	record, created, err := s.register().Anchor(ctx, submission)
	if must.Do(s.t, err); !created {
		s.t.Fatalf("%s is not new", record.ID)
	}
	return record
}

// ids returns the records that match a query, through a client with no token.
func (s *site) ids(q anchor.Query) (ids []string) {
	s.t.Helper()
	for record, err := range s.registerAs("").List(ctx, q) {
		must.Do(s.t, err)
		ids = append(ids, record.ID)
	}
	return ids
}

type object = map[string]any

// call makes a request as one would who has only the register's document.
func (s *site) call(method, path, token, contentType, body string) (int, object) {
	s.t.Helper()
	request := must.Get(http.NewRequestWithContext(ctx, method, s.Config.URL+path, bytes.NewBufferString(body)))(s.t)
	if request.Header.Set("Content-Type", contentType); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.Config.Transport.RoundTrip(request)
	must.Do(s.t, err)
	defer response.Body.Close()
	var answer object
	must.Do(s.t, json.Unmarshal(must.Get(io.ReadAll(response.Body))(s.t), &answer))
	return response.StatusCode, answer
}

func (s *site) get(path string) object {
	s.t.Helper()
	status, answer := s.call("GET", path, "", "", "")
	if status != http.StatusOK {
		s.t.Fatalf("GET %s: %d %v", path, status, answer)
	}
	return answer
}

// form encodes names and values in turn.
func form(fields ...string) (contentType, body string) {
	var b bytes.Buffer
	w := multipart.NewWriter(&b)
	for i := 0; i < len(fields); i += 2 {
		_ = w.WriteField(fields[i], fields[i+1])
	}
	_ = w.Close()
	return w.FormDataContentType(), b.String()
}

func decode[T any](t *testing.T, from any) (to T) {
	t.Helper()
	must.Do(t, json.Unmarshal(must.Get(json.Marshal(from))(t), &to))
	return to
}

// wantRefusal expects a code, and words in its detail.
func wantRefusal(t *testing.T, err error, code problem.Code, words string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}
