package passport_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/passport"
)

func TestANameIsTiedToItsIssuer(t *testing.T) {
	w, elsewhere := start(t), newWorld(t, 0)
	host, ours, theirs := w.party("planner"), w.party("coder"), elsewhere.party("coder")
	theirs.Issuers, host.Issuers = host.Issuers, []*passport.Client{w.reader(), elsewhere.reader()}
	nameOf := func(p passport.Party) string { return "coder@" + p.Passport.Issuer }
	for _, test := range []struct {
		peer  string
		guest passport.Party
		cause string
	}{
		{"", theirs, ""}, {nameOf(ours), ours, ""}, {nameOf(theirs), theirs, ""},
		{nameOf(ours), theirs, "the peer is"}, {nameOf(theirs), ours, "the peer is"},
		{"coder", ours, "NAME@ISSUER"}, {"coder", theirs, "NAME@ISSUER"}, {"coder@unknown.example", ours, "NAME@ISSUER"},
	} {
		host.Peer = test.peer
		dialled, _, dialErr := wire{}.meet(t, host, test.guest)
		_, accepted, acceptErr := wire{}.meet(t, test.guest, host)
		for _, err := range []error{dialErr, acceptErr} {
			if (err == nil) != (test.cause == "") || err != nil && !strings.Contains(err.Error(), test.cause) {
				t.Fatalf("wanting %q, and meeting %s: %v", test.peer, nameOf(test.guest), err)
			}
		}
		if test.cause == "" && (dialled.PeerName != nameOf(test.guest) || accepted.PeerName != nameOf(test.guest)) {
			t.Errorf("%s is called %s and %s", nameOf(test.guest), dialled.PeerName, accepted.PeerName)
		}
	}
	host.Peer, host.Issuers = "", []*passport.Client{w.reader(), w.reader()}
	if host.CheckPeer(t.Context()) == nil {
		t.Error("two issuers with one origin are accepted")
	}
}

func TestASessionNoticesARevocation(t *testing.T) {
	w := start(t)
	alice, bob := w.party("alice"), w.party("bob")
	alice.RecheckAfter = -1
	near, far := meet(t, alice, bob)
	unaffected, _ := meet(t, alice, w.party("carol"))
	must.Get(near.Open(seal(t, far, "before")))(t)
	after := seal(t, far, "after")
	must.Get(w.admin().Revoke(t.Context(), bob.Passport.ID, "Misused", nil))(t)
	_, err := near.Open(after)
	refused(t, "opening", err, "Misused")
	_, err = near.Seal(nil)
	refused(t, "sealing", err, "Misused")

	seal(t, unaffected, "still")
	w.Stop()
	if _, err := unaffected.Seal(nil); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("with the issuer out of reach: %v", err)
	}
}

func TestAStreamThatIsCutDoesNotLookWhole(t *testing.T) {
	w := start(t)
	alice, bob := w.party("alice"), w.party("bob")
	near, far, stream, err := connect(t, alice, bob)
	must.Do(t, err)
	go func() { _ = errors.Join(near.Send([]byte("one of two")), stream.Close()) }()
	must.Get(far.Receive())(t)
	_, err = far.Receive()
	expect(t, "after the cut", err, passport.ErrCut)

	from, to := meet(t, alice, bob)
	empty, end := seal(t, from, ""), must.Get(from.SealEnd())(t)
	_, err = to.Open(end)
	refused(t, "an end after a lost message", err, "was lost")
	relabelled := empty
	relabelled.End = true
	_, err = to.Open(relabelled)
	refused(t, "a message that is passed off as the end", err, "altered")
	must.Get(to.Open(empty))(t)
	_, err = to.Open(end)
	expect(t, "the end", err, io.EOF)
	if _, err := from.Seal(nil); err == nil {
		t.Error("it seals a message after its end")
	}

	_, _, err = wire{first: func(h *passport.Hello) { h.Nonce = make([]byte, len(h.Nonce)) }}.meet(t, alice, bob)
	refused(t, "a nonce without its mark", err, "has not signed this meeting")
}
