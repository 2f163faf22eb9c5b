package handshake_test

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/badinput"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// A presenter signs the challenge as it is written, so that must be 64 hex digits and nothing else.
func FuzzRequest(f *testing.F) {
	r := handshake.Request{Version: handshake.Version, ID: "id", Agent: "planner", Minimum: t1, PulseIndex: new(handshake.PulseIndex(7)), Challenge: schema.HashOf(nil)}
	for _, change := range [][2]string{{}, {":7", `:"7"`}, {"{", `{"extensions":{"x":[1.0]},`}, {`"challenge":"`, `"challenge":"00`}} {
		f.Add(bytes.Replace(encode(f, r), []byte(change[0]), []byte(change[1]), 1))
	}
	presenter := handshake.Presenter{Key: keyOf("coder")}
	f.Fuzz(func(t *testing.T, raw []byte) {
		r, err := handshake.ParseRequest(raw)
		if err != nil {
			return
		}
		if challenge, err := hex.DecodeString(r.Challenge); err != nil || len(challenge) != 32 {
			t.Fatalf("it would sign %q", r.Challenge)
		}
		if _, err := presenter.Present(r, audience); (err == nil) != (r.Minimum == t1) {
			t.Fatalf("answering at %s: %v", r.Minimum, err)
		}
		r.Extensions = nil
		if written := encode(t, r); len(written) <= handshake.MaxMessageSize && !reflect.DeepEqual(must.Get(handshake.ParseRequest(written))(t), r) {
			t.Fatalf("%s does not read back", written)
		}
	})
}

func FuzzPresentation(f *testing.F) {
	s := newSite(f)
	presenter, _ := s.presenter(f, "coder")
	q := s.requester(f, handshake.Config{Lifetime: time.Hour})
	badinput.Edits(f, len(tiers), func(t *testing.T, kind int, edit badinput.Edit) {
		_, want := q.ask(t, presenter, tiers[kind])
		genuine := encode(t, want)
		raw := edit(genuine)
		result := q.Verify(t.Context(), raw)
		if result.ActionID == "" || !result.Proceed && (result.Reason == "" || bytes.Equal(raw, genuine)) {
			t.Fatalf("%q gives %+v", raw, result)
		}
		if !result.Proceed {
			return
		}
		got := *result.Presentation
		if got.Response, got.Extensions = strings.ToLower(got.Response), want.Extensions; !reflect.DeepEqual(got, want) || result.Key != presenter.Key.DID() {
			t.Fatalf("%q passes for %q", raw, genuine)
		}
	})
}

func FuzzStamp(f *testing.F) {
	s := newSite(f)
	s.bind(f, "coder")
	want := s.stamp(f, "coder")
	genuine := [][]byte{must.Get(hex.DecodeString(want.Token))(f), []byte(want.Token), encode(f, want)}
	badinput.Edits(f, len(genuine), func(t *testing.T, kind int, edit badinput.Edit) {
		got, raw := want, edit(genuine[kind])
		switch kind {
		case 0:
			got.Token = hex.EncodeToString(raw)
		case 1:
			got.Token = string(raw)
		default:
			if got = (handshake.Stamp{}); json.Unmarshal(raw, &got) != nil {
				return
			}
		}
		if got.Verify(s.Config.Policy) != nil {
			return
		}
		if must.Do(t, handshake.CheckToken(got.Token)); got.Token != want.Token || !bytes.Equal(encode(t, got.StampClaims), encode(t, want.StampClaims)) || got.Status != want.Status {
			t.Fatalf("%q verifies", raw)
		}
	})
}
