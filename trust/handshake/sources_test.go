package handshake_test

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func trusting(remotes ...*book.Remote) (config handshake.Config) {
	for _, remote := range remotes {
		config.Registers = append(config.Registers, &anchor.Client{Remote: remote})
		config.StampIssuers = append(config.StampIssuers, &handshake.StampClient{Remote: remote})
	}
	return config
}

// mock returns a connection that takes a handler for the site.
func (s *site) mock(t *testing.T, handler http.HandlerFunc) *book.Remote {
	return must.Get(book.NewRemote(client.Config{URL: serve(t, handler), Policy: s.Config.Policy, RetryFor: -1}))(t)
}

func TestOnlyTheRequestersOwnSourcesCount(t *testing.T) {
	home, away, empty := newSite(t), newSite(t), newSite(t)
	coder, _ := home.presenter(t, "coder")
	stranger, _ := away.presenter(t, "stranger")
	q := home.requester(t, handshake.Config{})

	var hits atomic.Int64
	named := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		hits.Add(1)
		_, _ = w.Write(encode(t, stranger.Record))
	})
	coder.Record.URI, stranger.Record.URI = named+"/record/"+coder.Record.ID, named+"/record/"+stranger.Record.ID
	q.shake(t, coder, t3, "")
	q.shake(t, stranger, t2, "another agent's")
	empty.requester(t, handshake.Config{}).shake(t, stranger, t2, "no register that the requester trusts")
	if hits.Load() != 0 {
		t.Errorf("the address in the presentation got %d requests", hits.Load())
	}

	coder.Stamp = empty.stamp(t, "coder").Token
	q.shake(t, coder, t3, "not signed by an issuer that the requester trusts")
	coder.Stamp = away.stamp(t, "coder").Token
	q.shake(t, coder, t3, "no issuer that the requester trusts")
	both := home.requester(t, trusting(home.register.Remote, away.register.Remote))
	both.shake(t, coder, t3, "")
	both.shake(t, stranger, t3, "")

	must.Get(away.client.Authority().Record(t.Context(), client.Revoke(coder.Key.DID(), time.Time{})))(t)
	both.shake(t, coder, t3, "the key that the stamp names")
}

// Each register counts from 1, so the others have that id too, for some other agent.
func TestOfSeveralSourcesTheOneThatKnowsGivesTheReason(t *testing.T) {
	home, away, empty := newSite(t), newSite(t), newSite(t)
	coder, stampID := home.presenter(t, "coder")
	away.presenter(t, "stranger")
	down := home.mock(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	silent := home.mock(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	home.requester(t, trusting(silent, down, empty.register.Remote, away.register.Remote, home.register.Remote)).shake(t, coder, t3, "")

	home.requester(t, trusting(empty.register.Remote, away.register.Remote)).shake(t, coder, t2, "another agent's")
	home.requester(t, trusting(away.register.Remote, down)).shake(t, coder, t2, "cannot be reached")
	all := home.requester(t, trusting(down, empty.register.Remote, away.register.Remote, home.register.Remote))
	must.Get(home.issuer.Revoke(t.Context(), stampID, "Mistaken"))(t)
	all.shake(t, coder, t3, "the stamp has been revoked")
	must.Get(home.register.Revoke(t.Context(), coder.Record.ID, "Shared"))(t)
	all.shake(t, coder, t2, "the record has been revoked")
}

func TestASourceThatFailsOrLiesPassesNobody(t *testing.T) {
	s, impostor, stopped := newSite(t), newSite(t), newSite(t)
	coder, stampID := s.presenter(t, "coder")
	other, otherID := s.presenter(t, "other")
	impostor.presenter(t, "coder")
	stopped.Stop()
	relay := func(from *site, replacements ...string) *book.Remote {
		return s.mock(t, func(w http.ResponseWriter, r *http.Request) {
			lie := strings.NewReplacer(replacements...)
			body, _ := from.register.Fetch(r.Context(), lie.Replace(r.URL.Path[1:]))
			_, _ = w.Write([]byte(lie.Replace(string(body))))
		})
	}
	for name, test := range map[string]struct {
		source *book.Remote
		reason string
	}{
		"honest":          {relay(s), ""},
		"stopped":         {stopped.register.Remote, " cannot be reached"},
		"not a ledger":    {s.mock(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.Repeat([]byte("<p>"), 9)) }), " cannot be reached"},
		"no proof":        {relay(s, `"proof":`, `"was":`), "'s answer does not verify"},
		"another log":     {relay(impostor), "'s answer does not verify"},
		"another id":      {relay(s, coder.Record.ID, other.Record.ID, stampID, otherID), "'s answer does not verify"},
		"another's proof": {relay(s, coder.Record.ID, other.Record.ID, stampID, otherID, other.Record.ID, coder.Record.ID, otherID, stampID, other.Key.DID(), coder.Key.DID(), `"other"`, `"coder"`), "'s answer does not verify"},
	} {
		t.Run(name, func(t *testing.T) {
			config := trusting(test.source)
			for source, q := range map[string]requester{
				"register": s.requester(t, handshake.Config{Registers: config.Registers}), "issuer": s.requester(t, handshake.Config{StampIssuers: config.StampIssuers}),
			} {
				r := q.shake(t, coder, t3, map[bool]string{true: "the " + source + test.reason}[test.reason != ""])
				if r.Proceed != (r.Cause == "") || strings.Contains(r.Reason, "127.0.0.1") {
					t.Errorf("the reason is %q, and the cause %q", r.Reason, r.Cause)
				}
			}
		})
	}
}

func TestASilentRegisterIsGivenUpOn(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	ctx, giveUp := context.WithCancel(t.Context())
	q := s.requester(t, trusting(s.mock(t, func(_ http.ResponseWriter, r *http.Request) {
		giveUp()
		<-r.Context().Done()
	})))
	_, answer := q.ask(t, coder, t3)
	q.expect(t, q.Verify(ctx, encode(t, answer)), "the register cannot be reached")
}

func TestTheResultSaysWhoseRegisterItIs(t *testing.T) {
	home, away := newSite(t), newSite(t)
	third := siteOf(t, ledgertest.Start(t, httpapi.Options{RegisterFor: []*merkle.Policy{home.Config.Policy}}))
	atHome, _ := home.presenter(t, "coder")
	zip, _, err := bundle.Fetch(t.Context(), home.client, api.BundleQuery{Subject: api.Subject{Agent: "coder"}})
	must.Do(t, err)
	record, _, err := third.register.Anchor(t.Context(), anchor.Submission{Bundle: zip})
	must.Do(t, err)
	atThird := handshake.Presenter{Key: atHome.Key, Record: &record}
	for _, test := range []struct {
		presenter           handshake.Presenter
		register, requester *site
		want                []string
	}{
		{atHome, home, home, []string{"presenter", "requester"}},
		{atHome, home, away, []string{"presenter"}},
		{atThird, third, third, []string{"requester"}},
		{atThird, third, away, nil},
		{atThird, third, home, nil},
	} {
		r := test.requester.requester(t, trusting(test.register.register.Remote)).shake(t, test.presenter, t2, "")
		if !slices.Equal(r.OperatorIs, test.want) || r.Origin != home.client.Origin() || r.Register != test.register.client.Origin() {
			t.Errorf("got %q for %s at %s, want %q", r.OperatorIs, r.Origin, r.Register, test.want)
		}
	}
}
