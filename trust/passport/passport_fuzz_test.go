package passport_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func FuzzPassport(f *testing.F) {
	w := newWorld(f, 0)
	v, now := w.issue(w.join("coder")), time.Now()
	genuine := [][]byte{encode(f, v.Passport), []byte(v.JWS)}
	badinput.Edits(f, len(genuine), func(t *testing.T, kind int, edit badinput.Edit) {
		document := edit(genuine[kind])
		got, err := passport.Verify(document, w.Authority.Public(), now)
		if err == nil && !reflect.DeepEqual(got, v.Passport) || err != nil && (!errors.Is(err, client.ErrEvidence) || bytes.Equal(document, genuine[kind])) {
			t.Fatalf("%q gives %+v and %v", document, got, err)
		}
	})
}

// through passes a message along a line that edits it, and reports whether it is still the same.
func through[T any](t *testing.T, message *T, edit badinput.Edit) (same bool) {
	sent := encode(t, message)
	if *message = *new(T); json.Unmarshal(edit(sent), message) != nil {
		*message = *new(T)
	}
	return bytes.Equal(encode(t, message), sent)
}

func FuzzMeeting(f *testing.F) {
	w := newWorld(f, 0)
	alice, bob := w.party("alice"), w.party("bob")
	badinput.Edits(f, 3, func(t *testing.T, kind int, edit badinput.Edit) {
		// A passport may be spelled another way, and nobody reads a signature in the first message.
		var same, harmless bool
		hello := func(h *passport.Hello) {
			sent := *h
			same = through(t, h, edit)
			harmless = bytes.Equal(h.Nonce, sent.Nonce) && bytes.Equal(h.Ephemeral, sent.Ephemeral) && (sent.Signature == nil || bytes.Equal(h.Signature, sent.Signature))
		}
		near, far, err := []wire{{first: hello}, {second: hello}, {third: func(m *passport.Finish) { same = through(t, m, edit) }}}[kind].meet(t, alice, bob)
		if err != nil && !same {
			return
		}
		if !same && !harmless {
			t.Fatalf("message %d was changed, and nobody noticed", kind+1)
		}
		if must.Do(t, err); !reflect.DeepEqual(near.Peer.Passport, bob.Passport) || !reflect.DeepEqual(far.Peer.Passport, alice.Passport) {
			t.Fatalf("they have met %+v and %+v", near.Peer.Passport, far.Peer.Passport)
		}
		must.Get(far.Open(seal(t, near, "they share a key")))(t)
	})
}

func FuzzMessage(f *testing.F) {
	w := newWorld(f, 0)
	near, far := meet(f, w.party("alice"), w.party("bob"))
	badinput.Edits(f, 1, func(t *testing.T, _ int, edit badinput.Edit) {
		const text = "the next message"
		sent := seal(t, near, text)
		arrived := sent
		same := through(t, &arrived, edit)
		got, err := far.Open(arrived)
		if (err == nil) != same {
			t.Errorf("%s, sent as %s: got %v", encode(t, arrived), encode(t, sent), err)
		}
		if err != nil { // a refusal changes nothing
			got = must.Get(far.Open(sent))(t)
		}
		if string(got) != text {
			t.Errorf("it opened %q", got)
		}
	})
}
