package ledger

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger/content"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// saying returns an action with salted content, by default a text that no other has.
func (r *rig) saying(key *identity.Key, a schema.Action, text ...byte) *schema.Signed {
	r.t.Helper()
	if text == nil {
		text = []byte("the secret of " + a.ID + ".")
	}
	c := schema.Salted(text)
	a.Salted, a.ContentHash = true, c.Hash()
	return must.Get(r.sign(key, a).With(c))(r.t)
}

func (r *rig) secret(id string) *schema.Signed { return r.saying(alice, schema.Action{ID: id}) }

func bare(action *schema.Signed) *schema.Signed {
	without := *action
	without.Attached = nil
	return &without
}

// traces returns the files that hold any of the pieces, raw or in hex or base64.
func (r *rig) traces(pieces ...[]byte) (names []string) {
	for name, file := range r.files() {
		if slices.ContainsFunc(pieces, func(piece []byte) bool {
			return bytes.Contains(file, piece) || bytes.Contains(file, hex.AppendEncode(nil, piece)) ||
				bytes.Contains(file, base64.RawStdEncoding.AppendEncode(nil, piece))
		}) {
			names = append(names, name)
		}
	}
	return names
}

// holds checks what both kinds of read, and the files, have of each action's content.
func (r *rig) holds(want api.ContentStatus, actions ...*schema.Signed) {
	r.t.Helper()
	for _, action := range actions {
		c, item := action.Attached, must.Get(r.Get(action.ID, api.Query{}))(r.t)
		got, err := r.Content(action.ID)
		ok := err == nil && got.Hash() == c.Hash() && item.Content.Salt == hex.EncodeToString(c.Salt) && len(r.traces(c.Salt)) == 1
		if want != api.Stored {
			code := map[api.ContentStatus]problem.Code{api.Erased: problem.ContentErased, api.NeverStored: problem.ContentNotStored}[want]
			ok = errors.Is(err, code) && item.Content.ContentJSON == schema.ContentJSON{} && r.traces(c.Data, c.Salt) == nil
		}
		if !ok || item.Content.Status != want {
			r.t.Errorf("%s should be %s, but gives %v and %+v, and is in %q", action.ID, want, err, item.Content, r.traces(c.Data, c.Salt))
		}
	}
}

func TestContentSentWithItsActionOrLater(t *testing.T) {
	r := newRig(t)
	alone, batched, later, never := r.secret("alone"), r.secret("batched"), r.secret("later"), r.secret("never")
	must.Get(r.Append(alone))(t)
	results := r.add(bare(later), batched, bare(never), batched)
	if results[0].Content != "" || results[1].Content != api.Stored {
		t.Errorf("results %+v", results)
	}
	r.holds(api.NeverStored, later)
	for range 2 {
		if got := r.add(later, alone)[0]; !got.Duplicate || got.Content != api.Stored || r.Checkpoint().Size != 5 {
			t.Errorf("sending it later gave %+v", got)
		}
		r.holds(api.Stored, alone, batched, later)
		r.holds(api.NeverStored, never)
		if copies := bytes.Count(r.files()[contentFile], []byte("the secret of")); copies != 3 {
			t.Errorf("three texts are stored as %d", copies)
		}
		r.restart()
	}
}

func TestRefusalLeavesNoContent(t *testing.T) {
	r := newRig(t)
	logged, innocent := r.secret("logged"), r.secret("innocent")
	dangling, rival := r.saying(alice, schema.Action{ID: "dangling", Dependencies: []string{"absent"}}), r.secret("logged")
	r.add(bare(logged))
	before := r.files()[contentFile]
	for _, batch := range [][]*schema.Signed{{dangling}, {rival}, {innocent, logged, dangling}} {
		if _, err := r.AppendBatch(batch, api.NoProofs); err == nil || !bytes.Equal(r.files()[contentFile], before) {
			t.Errorf("got %v, and the file holds %q", err, r.files()[contentFile])
		}
	}
	r.add(bare(innocent))
	r.holds(api.NeverStored, logged, innocent)
}

func TestPageOmitsTheContentThatItHasNoRoomFor(t *testing.T) {
	r := newRig(t)
	large := bytes.Repeat([]byte{0xff}, schema.MaxContentSize/2+100)
	r.add(r.saying(alice, schema.Action{ID: "first"}, large...), r.saying(alice, schema.Action{ID: "second"}, large...), r.secret("small"))
	var got []string
	for _, item := range r.list(api.Query{})[1:] {
		got = append(got, fmt.Sprint(item.Content.Status, " ", item.Content.Omitted, " ", item.Content.Salt != ""))
	}
	if want := []string{"stored false true", "stored true false", "stored false true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestContentOfAFailedWrite(t *testing.T) {
	for _, landed := range []bool{false, true} {
		r := newRig(t)
		action := r.secret("a")
		r.store = &hookedStore{store: r.store, write: func(_ int, land func() error) error {
			if landed {
				must.Do(t, land())
			}
			return errors.New("the sync failed")
		}}
		_, err := r.Append(action)
		wantCode(t, err, problem.Unavailable)
		_, err = r.Content("a")
		wantCode(t, err, problem.NotFound)
		if r.restart(); landed {
			r.holds(api.Stored, action)
			continue
		}
		successor := r.secret("b") // which takes its index
		r.add(bare(successor), bare(action))
		r.holds(api.NeverStored, successor, action)
	}
}

func TestDamagedContentIsNotServedButCanBeErased(t *testing.T) {
	r := newRig(t)
	victim, bystander := r.secret("victim"), r.secret("bystander")
	r.add(victim, bystander)
	must.Do(t, os.WriteFile(r.path(contentFile), bytes.Replace(r.files()[contentFile], []byte("victim"), []byte("victin"), 1), 0o600))
	if c, err := r.Content("victim"); !errors.Is(err, content.ErrDamaged) {
		t.Errorf("got %v, %v", c, err)
	}
	if _, err := r.List(api.Query{}); !errors.Is(err, content.ErrDamaged) {
		t.Errorf("a listing gave %v", err)
	}
	r.add(r.erasure("erasure", schema.Statement{TargetID: "victim"}))
	r.holds(api.Erased, victim)
	r.holds(api.Stored, bystander)
}
