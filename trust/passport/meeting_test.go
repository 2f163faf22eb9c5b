package passport_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func (w *world) party(name string) passport.Party {
	a := w.join(name)
	return passport.Party{Key: a.key, Passport: w.issue(a).Passport, Issuers: []*passport.Client{w.reader()}}
}

// A wire carries the three messages of a meeting, and may change each.
type wire struct {
	first, second func(*passport.Hello)
	third         func(*passport.Finish)
}

func carry[T any](message *T, change func(*T)) {
	if change != nil {
		change(message)
	}
}

func (w wire) meet(t testing.TB, initiator, responder passport.Party) (near, far *passport.Session, _ error) {
	calling, first, err := initiator.Initiate()
	if err != nil {
		return nil, nil, err
	}
	carry(&first, w.first)
	called, second, err := responder.Respond(t.Context(), first)
	if err != nil {
		return nil, nil, err
	}
	carry(&second, w.second)
	near, third, err := calling.Finish(t.Context(), second)
	if err != nil {
		return nil, nil, err
	}
	carry(&third, w.third)
	far, err = called.Accept(third)
	return near, far, err
}

func meet(t testing.TB, initiator, responder passport.Party) (near, far *passport.Session) {
	t.Helper()
	near, far, err := wire{}.meet(t, initiator, responder)
	must.Do(t, err)
	return near, far
}

func flipped(b []byte) []byte { return append([]byte{b[0] ^ 1}, b[1:]...) }

func TestAMeetingThatIsTamperedWithFails(t *testing.T) {
	w := start(t)
	alice, bob, eve := w.party("alice"), w.party("bob"), w.party("eve")
	var first, second passport.Hello
	var third passport.Finish
	_, _, err := wire{func(h *passport.Hello) { first = *h }, func(h *passport.Hello) { second = *h }, func(f *passport.Finish) { third = *f }}.meet(t, alice, bob)
	must.Do(t, err)

	const unsigned, unsound = "has not signed this meeting", "32 bytes each"
	middle := must.Get(ecdh.X25519().GenerateKey(rand.Reader))(t).PublicKey().Bytes()
	for what, c := range map[string]struct {
		change func(*passport.Hello)
		cause  string
	}{
		"another X25519 key": {func(h *passport.Hello) { h.Ephemeral = middle }, unsigned},
		"the same respelt":   {func(h *passport.Hello) { h.Ephemeral = append(h.Ephemeral[:31:31], h.Ephemeral[31]|0x80) }, unsigned},
		"a key of order 2":   {func(h *passport.Hello) { h.Ephemeral = make([]byte, 32) }, unsound},
		"a key of order 4":   {func(h *passport.Hello) { h.Ephemeral = flipped(make([]byte, 32)) }, unsound},
		"a short key":        {func(h *passport.Hello) { h.Ephemeral = middle[1:] }, unsound},
		"another nonce":      {func(h *passport.Hello) { h.Nonce = flipped(h.Nonce) }, unsigned},
		"no nonce":           {func(h *passport.Hello) { h.Nonce = nil }, unsound},
		"a copied passport":  {func(h *passport.Hello) { h.Passport = encode(t, eve.Passport) }, unsigned},
		"an altered passport": {func(h *passport.Hello) {
			h.Passport = bytes.Replace(h.Passport, []byte(`score":5`), []byte(`score":9`), 1)
		}, "not signed by the issuer"},
		"no passport": {func(h *passport.Hello) { h.Passport = nil }, "not a passport"},
	} {
		for _, wire := range []wire{{first: c.change}, {second: c.change}} {
			_, _, err := wire.meet(t, alice, bob)
			refused(t, what, err, c.cause)
		}
	}
	var seen passport.Hello
	see := func(h *passport.Hello) { seen = *h }
	for what, c := range map[string]struct {
		wire
		cause string
	}{
		"an earlier answer":       {wire{second: func(h *passport.Hello) { *h = second }}, unsigned},
		"an earlier finish":       {wire{third: func(f *passport.Finish) { *f = third }}, unsigned},
		"the hello reflected":     {wire{first: see, second: func(h *passport.Hello) { *h = seen }}, "reflected"},
		"the signature reflected": {wire{second: see, third: func(f *passport.Finish) { f.Signature = seen.Signature }}, unsigned},
		"an unsigned answer":      {wire{second: func(h *passport.Hello) { h.Signature = nil }}, unsigned},
		"an unsigned finish":      {wire{third: func(f *passport.Finish) { f.Signature = nil }}, unsigned},
	} {
		_, _, err := c.meet(t, alice, bob)
		refused(t, what, err, c.cause)
	}
	called, _, err := bob.Respond(t.Context(), first)
	must.Do(t, err)
	_, err = called.Accept(third)
	refused(t, "a whole meeting replayed", err, unsigned)
}

func TestEachSideChoosesWhomItMeets(t *testing.T) {
	w, elsewhere := start(t), newWorld(t, -25*time.Hour)
	alice, bob, banned, expired := w.party("alice"), w.party("bob"), w.party("banned"), elsewhere.party("expired")
	must.Get(w.admin().Revoke(t.Context(), banned.Passport.ID, "Misused", nil))(t)
	elsewhere.offset.Store(0)
	foreign, choosy, open := elsewhere.party("bob"), alice, alice
	foreign.Issuers, expired.Issuers, choosy.Peer = alice.Issuers, alice.Issuers, "bob"
	open.Issuers = []*passport.Client{w.reader(), elsewhere.reader()}
	posing := foreign
	posing.Passport.Issuer = alice.Passport.Issuer
	for what, c := range map[string]struct {
		host, guest passport.Party
		cause       string
	}{
		"its peer":              {choosy, bob, ""},
		"not its peer":          {choosy, w.party("eve"), `the peer is "eve", not bob`},
		"revoked":               {alice, banned, "revoked: Misused"},
		"expired":               {open, expired, "own passport"},
		"an untrusted issuer's": {alice, foreign, "not an issuer that this party trusts"},
		"naming a trusted one":  {alice, posing, "not signed by the issuer"},
		"a second issuer's":     {open, foreign, ""},
	} {
		for _, pair := range [][2]passport.Party{{c.host, c.guest}, {c.guest, c.host}} {
			if near, far, err := (wire{}).meet(t, pair[0], pair[1]); c.cause != "" {
				refused(t, what, err, c.cause)
			} else if err != nil || near.Peer.Passport.Signature != pair[1].Passport.Signature || far.Peer.Passport.Signature != pair[0].Passport.Signature {
				t.Errorf("%s: %v", what, err)
			}
		}
	}

	stale := func(h *passport.Hello) { h.Passport = encode(t, expired.Passport) }
	_, _, err := wire{first: stale}.meet(t, bob, open)
	refused(t, "expired, from a peer that does not mind", err, "it has expired")

	thief := alice
	thief.Key = identity.GenerateKey()
	if _, _, err := thief.Initiate(); err == nil {
		t.Error("a passport is used without its key")
	}
	w.Stop()
	if _, _, err := (wire{}).meet(t, alice, bob); err == nil {
		t.Error("they meet with the issuer out of reach")
	}
}

func TestAMeetingTakesEachMessageOnceAndInTurn(t *testing.T) {
	w := start(t)
	notDue := func(what string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "not due") {
			t.Errorf("%s: got %v", what, err)
		}
	}
	calling, first, err := w.party("alice").Initiate()
	must.Do(t, err)
	called, second, err := w.party("bob").Respond(t.Context(), first)
	must.Do(t, err)
	_, err = calling.Accept(passport.Finish{Signature: second.Signature})
	notDue("the third, to the initiator", err)
	_, _, err = called.Finish(t.Context(), second)
	notDue("the second, to the responder", err)
	_, third, err := calling.Finish(t.Context(), second)
	must.Do(t, err)
	// A second session would use the same keys with the same IVs.
	_, _, err = calling.Finish(t.Context(), second)
	notDue("the second again", err)
	must.Get(called.Accept(third))(t)
	_, err = called.Accept(third)
	notDue("the third again", err)
}
