package bundle_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

const origin = "bundle.example/test"

func keyOf(n int) *identity.Key { return identity.KeyFromSeed([32]byte{byte(n), byte(n >> 8)}) }

var (
	ann, bob = keyOf(1), keyOf(2)
	theRun   = api.BundleQuery{Subject: api.Subject{Run: "run"}, Content: true}
)

// A site is a running ledger, and a client of it.
type site struct {
	*ledgertest.Ledger
	t testing.TB
	c *client.Client
}

func newSite(t testing.TB, options httpapi.Options) site {
	options.Ledger.Origin = origin
	l := ledgertest.Start(t, options)
	return site{l, t, l.Dial()}
}

// withRun adds entries 1 to 4, of which the first two are in the run "run".
func (s site) withRun() site {
	s.record(ann, "claim", client.Assert(client.Text("the sky is green")), client.InRun("run"))
	s.record(ann, "plan", client.Reason(client.Unsalted([]byte("paint it"))), client.InRun("run"), client.DependsOn(client.ID("claim")))
	s.record(bob, "aside", client.Reason(client.Text("lunch")))
	s.record(bob, "doubt", client.Challenge(client.ID("claim"), client.Hash(schema.HashOf(nil))))
	return s
}

func (s site) record(key *identity.Key, id string, what client.Draft, options ...client.Option) {
	s.t.Helper()
	must.Get(s.c.Agent(key, client.WithID(id)).Record(s.t.Context(), what, options...))(s.t)
}

func (s site) fetch(q api.BundleQuery) (files, *bundle.Bundle) {
	s.t.Helper()
	file, b, err := bundle.Fetch(s.t.Context(), s.c, q)
	must.Do(s.t, err)
	return unzip(s.t, file), b
}

func (s site) verify(f files) error {
	_, err := bundle.Verify(f.zip(s.t), s.Config.Policy)
	return err
}

// sign fills in the time, and the agent if it is the key's own.
func sign(t testing.TB, a schema.Action, key *identity.Key) *schema.Signed {
	t.Helper()
	a.Agent, a.Timestamp = cmp.Or(a.Agent, key.DID()), schema.FormatTime(time.Now().Truncate(time.Millisecond))
	if a.Statement == nil {
		*a.Content() = schema.HashOf(nil)
	}
	return must.Get(schema.Sign(a, key, origin))(t)
}

func stating(s schema.Statement) schema.Action {
	return schema.Action{Type: schema.Assert, Statement: &s}
}

func granting(kind schema.StatementType, name string, key *identity.Key) schema.Action {
	a := stating(schema.Statement{Type: kind, Key: key.DID(), Possession: schema.Possession(origin, name, key)})
	if kind == schema.KeyBind {
		a.Statement.Name = name
	}
	return a
}

// files are the members of a bundle.
type files map[string][]byte

func unzip(t testing.TB, file []byte) files {
	r, f := must.Get(zip.NewReader(bytes.NewReader(file), int64(len(file))))(t), files{}
	for _, member := range r.File {
		f[member.Name] = must.Get(fs.ReadFile(r, member.Name))(t)
	}
	return f
}

// zip stores the files, and then empty members with the given headers.
func (f files) zip(t testing.TB, more ...*zip.FileHeader) []byte {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, data := range f {
		must.Get(must.Get(w.CreateHeader(&zip.FileHeader{Name: name}))(t).Write(data))(t)
	}
	for _, header := range more {
		must.Get(w.CreateRaw(header))(t)
	}
	must.Do(t, w.Close())
	return file.Bytes()
}

// with returns a copy that has other data in one member, or for nil lacks it.
func (f files) with(name string, data []byte) files {
	f = maps.Clone(f)
	if f[name] = data; data == nil {
		delete(f, name)
	}
	return f
}

func (f files) replacing(name, old, with string) files {
	return f.with(name, bytes.Replace(f[name], []byte(old), []byte(with), 1))
}

// sealed returns a copy whose packet lists the files as they are, and is signed by key.
func (f files) sealed(t testing.TB, key *identity.Key, changes ...func(*bundle.Packet)) files {
	var p bundle.Packet
	must.Do(t, json.Unmarshal(f["packet.json"], &p))
	p.Authority, p.Files = key.DID(), map[string]string{}
	for name, data := range f.with("packet.json", nil).with("packet.sig", nil) {
		p.Files[name] = schema.HashOf(data)
	}
	for _, change := range changes {
		change(&p)
	}
	return f.with("packet.json", must.Get(json.Marshal(p))(t)).signed(key)
}

// signed returns a copy whose packet, whatever that says, is signed by key.
func (f files) signed(key *identity.Key) files {
	return f.with("packet.sig", fmt.Appendf(nil, "%x\n", key.Sign(slices.Concat([]byte(bundle.V2+"\n"), f["packet.json"]))))
}

func wantError(t *testing.T, err error, member, text string) {
	t.Helper()
	if got, ok := errors.AsType[*bundle.Error](err); !ok || got.Member != member || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error in %q that says %q", err, member, text)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func findings(b *bundle.Bundle) string { return strings.Join(b.Findings(), "\n") + "\n" }
