package client_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

func TestRetrySendsTheSameBytesAndLogsOnce(t *testing.T) {
	w := newWorld(t).redial(patient)
	w.proxy.next(loseRequest, loseAnswer, reply(502, "<html>"))
	r := w.record(client.Assert(words))
	if posts := slices.Compact(w.sent(4)); len(posts) != 1 || posts[0] != string(r.Action.Submission()) {
		t.Errorf("sent %q", posts)
	}
	if !r.Duplicate || r.Index != 1 || w.server.Audit().Checkpoint.Size != 2 {
		t.Errorf("got %+v", r)
	}
}

func TestUnconfirmedAppendIsSettledBySendingItAgain(t *testing.T) {
	const revoked = `{"code":"unauthorized","detail":"revoked"}`
	w := newWorld(t)
	for name, tc := range map[string]struct {
		w      world
		faults []fault
		logged bool
	}{
		"a lost request":                   {w, []fault{loseRequest}, false},
		"a lost answer":                    {w, []fault{loseAnswer}, true},
		"a gateway that gave up":           {w, []fault{reply(504, "")}, false},
		"a page in place of an answer":     {w, []fault{reply(200, "<html>")}, false},
		"a consistency proof that is lost": {w, []fault{honest, loseRequest}, true},
		"a token revoked between tries":    {w.redial(patient), []fault{loseAnswer, reply(401, revoked)}, true},
		"a proxy's refusal between tries":  {w.redial(patient), []fault{loseAnswer, reply(409, "")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			addTo(t, w.server) // so that the answer needs a consistency proof
			w.proxy.next(tc.faults...)
			_, err := tc.w.Agent(alice).Record(t.Context(), client.Assert(words))
			wantOnly(t, err, client.ErrUnconfirmed)
			unconfirmed, _ := errors.AsType[*client.UnconfirmedError](err)
			if r := must.Get(w.AppendBatch(t.Context(), unconfirmed.Actions))(t); len(r) != 1 || r[0].Duplicate != tc.logged {
				t.Errorf("sending it again gave %+v", r[0])
			}
		})
	}
}

func TestRefusalIsFinal(t *testing.T) {
	w := newWorld(t).redial(patient)
	dangling := w.sign(client.Assert(words), client.DependsOn(client.ID("absent")))
	for tries, faults := range [][]fault{nil, {loseAnswer}} {
		w.proxy.next(faults...)
		_, err := w.Append(t.Context(), dangling)
		wantOnly(t, err, problem.UnknownReference)
		w.sent(tries + 1)
	}
	_, err := w.redial(func(c *client.Config) { c.Token, c.RetryFor = "pocc_wrong", time.Minute }).Append(t.Context(), dangling)
	wantOnly(t, err, problem.Unauthorized)
	w.sent(1)
}

func TestCreateTokenIsTriedOnce(t *testing.T) {
	w := newWorld(t).redial(patient)
	w.proxy.next(loseAnswer)
	_, err := w.CreateToken(t.Context(), api.Grant{Name: "lost", Scopes: []api.Scope{api.ScopeRead}})
	wantOnly(t, err, errCut)
	tokens := must.Get(w.Tokens(t.Context()))(t)
	lost := slices.DeleteFunc(tokens, func(token api.Token) bool { return token.Name != "lost" })
	if len(lost) != 1 {
		t.Fatalf("created %v", lost)
	}
	must.Do(t, w.RevokeToken(t.Context(), lost[0].ID))
	again := w.RevokeToken(t.Context(), lost[0].ID)
	wantOnly(t, again, problem.NotFound)
}

func TestNoRedirectIsFollowed(t *testing.T) {
	w := newWorld(t).redial(patient)
	for _, status := range []int{301, 302, 303, 307, 308} {
		w.proxy.next(reply(status, "", "Location", w.server.Config.URL+"/v1/actions"), honest)
		_, err := w.Agent(alice).Record(t.Context(), client.Assert(words))
		if bare, ok := errors.AsType[*client.StatusError](err); !ok || bare.Status != status || len(w.proxy.faults) != 1 {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

// A script answers with each of its faults in turn, and with the last for ever.
// It notes when, by the clock of a synctest bubble.
type script struct {
	faults []fault
	times  []time.Time
}

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	s.times = append(s.times, time.Now())
	return s.faults[min(len(s.times), len(s.faults))-1](nil)
}

func TestWaitingBetweenTries(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		faults             []fault
		retryFor, cancel   time.Duration
		least, most        time.Duration // until the last try
		minTries, maxTries int
		want               error
	}{
		"Retry-After on a 429":        {[]fault{reply(429, "", "Retry-After", "7"), reply(200, "")}, 0, time.Hour, 7 * s, 8 * s, 2, 2, nil},
		"Retry-After beyond patience": {[]fault{reply(503, `{"code":"unavailable","detail":"d"}`, "Retry-After", "60")}, 0, time.Hour, 0, 0, 1, 1, problem.Unavailable},
		"backing off for 30 seconds":  {[]fault{loseRequest}, 0, time.Hour, 28 * s, 30 * s, 15, 40, errCut},
		"no retries":                  {[]fault{loseRequest}, -1, time.Hour, 0, 0, 1, 1, errCut},
		"a context that ends":         {[]fault{loseRequest}, time.Hour, 5 * s, 3 * s, 5 * s, 5, 15, context.DeadlineExceeded},
		"a bare 404":                  {[]fault{reply(404, "")}, 0, time.Hour, 0, 0, 1, 1, problem.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &script{faults: tc.faults}
				ctx, cancel := context.WithTimeout(t.Context(), tc.cancel)
				defer cancel()
				_, err := must.Get(client.NewConn(client.Config{URL: "http://ledger.test", RetryFor: tc.retryFor, Transport: server}))(t).Fetch(ctx, "checkpoint")
				tries := len(server.times)
				if took := server.times[tries-1].Sub(server.times[0]); !errors.Is(err, tc.want) || took < tc.least || took > tc.most || tries < tc.minTries || tries > tc.maxTries {
					t.Errorf("%d tries in %v, and then %v", tries, took, err)
				}
			})
		})
	}
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	w := newWorld(t)
	w.redial(func(c *client.Config) { c.URL, c.Token = " "+c.URL+"/\n", "\ufeff"+c.Token+"\r\n" }).record(client.Assert(words))
	for _, config := range []client.Config{
		{URL: ""}, {URL: "ledger.test:8420"}, {URL: "ftp://ledger.test"}, {URL: "http://user:secret@ledger.test"}, {URL: "http://ledger.test?secret"},
		{URL: "http://ledger.test", Token: "Bearer secret"},
	} {
		if _, err := client.NewConn(config); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}
