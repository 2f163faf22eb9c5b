package handshake_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// guard serves /T1 to /T3, which say who has passed and echo the body.
func (s *site) guard(t *testing.T) (url string) {
	routes := http.NewServeMux()
	url = serve(t, routes.ServeHTTP)
	q := s.requester(t, handshake.Config{Audience: url + "/"})
	for _, tier := range tiers {
		routes.Handle("/"+string(tier), q.Require(tier, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			result, _ := handshake.ResultOf(r.Context())
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s", result.Agent, result.Tier, body)
		})))
	}
	return url
}

type reply struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, via http.RoundTripper, url, presentation string, body io.Reader) (reply, error) {
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))(t)
	if presentation != "" {
		request.Header.Set(handshake.PresentationHeader, presentation)
	}
	response, err := (&http.Client{Transport: via}).Do(request)
	if request.Header.Get(handshake.PresentationHeader) != presentation {
		t.Error("the transport has changed its caller's request")
	}
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must.Get(io.ReadAll(response.Body))(t))}, nil
}

func (r reply) expect(t *testing.T, status int, words string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, words) {
		t.Errorf("got %d %.300s, want %d %.80s", r.status, r.body, status, words)
	}
}

func TestTheTransportPassesTheMiddleware(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	url, bodies := s.guard(t), []string{"", "an order", strings.Repeat("x", 100_000)}
	for _, tier := range tiers {
		for _, body := range bodies {
			got := must.Get(send(t, coder.Transport(nil), url+"/"+string(tier), "", strings.NewReader(body)))(t)
			if got.expect(t, 200, fmt.Sprint("coder ", tier, " ", body)); got.header.Get("Vary") != handshake.PresentationHeader {
				t.Errorf("a cache could serve the answer to anyone: %v", got.header)
			}
		}
	}
	results, _, err := s.client.Page(t.Context(), api.Query{Filter: api.Filter{Statement: schema.HandshakeResult}})
	if len(results) != len(tiers)*len(bodies) {
		t.Errorf("the ledger has %d results, %v", len(results), err)
	}
	if _, ok := handshake.ResultOf(t.Context()); ok {
		t.Error("a context that has passed nothing has a result")
	}
}

func TestTheMiddlewareLetsNobodyElseThrough(t *testing.T) {
	s := newSite(t)
	coder, _ := s.presenter(t, "coder")
	url := s.guard(t)
	present := func(route, header string) reply { return must.Get(send(t, nil, url+route, header, nil))(t) }
	answer := func(route string) string {
		asked := present(route, "")
		if asked.expect(t, 401, `"code":"proof_required"`); asked.header.Get("Cache-Control") != "no-store" || asked.header.Get("WWW-Authenticate") == "" {
			t.Errorf("the challenge comes with %v", asked.header)
		}
		request := must.Get(handshake.ParseRequest(must.Get(base64.RawURLEncoding.DecodeString(asked.header.Get(handshake.RequestHeader)))(t)))(t)
		return base64.URLEncoding.EncodeToString(encode(t, must.Get(coder.Present(request, url))(t)))
	}
	once := answer("/T2")
	present("/T2", once).expect(t, 200, "coder T2")
	present("/T2", once).expect(t, 403, "good once")
	present("/T2", answer("/T1")).expect(t, 403, "answers a request for T1")
	present("/T3", answer("/T2")).expect(t, 403, "answers a request for T2")
	present("/T1", answer("/T3")).expect(t, 200, "coder T3")
	present("/T1", "not base64!").expect(t, 403, `"code":"proof_refused"`)

	s.Stop()
	if got := present("/T1", answer("/T1")); got.status != 403 || strings.Contains(got.body, "127.0.0.1") {
		t.Errorf("with the ledger down, got %+v", got)
	}
}

func TestTheTransportAnswersOnlyTheAddressThatItDialled(t *testing.T) {
	url, via := newSite(t).guard(t)+"/T1", handshake.Presenter{Key: keyOf("coder"), Agent: "coder"}.Transport(nil)
	relay := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got, _ := send(t, nil, url, r.Header.Get(handshake.PresentationHeader), nil)
		w.Header().Set(handshake.RequestHeader, got.header.Get(handshake.RequestHeader))
		http.Error(w, got.body, got.status)
	})
	must.Get(send(t, via, relay, "", nil))(t).expect(t, 403, "relayed")
	moved := serve(t, http.RedirectHandler(url, http.StatusTemporaryRedirect).ServeHTTP)
	if got, err := send(t, via, moved, "", strings.NewReader("an order")); err == nil || !strings.Contains(err.Error(), "a redirect") {
		t.Errorf("after a redirect to another address: %+v, %v", got, err)
	}
}

func TestTheTransportAnswersOnceOrSaysWhyNot(t *testing.T) {
	for name, test := range map[string]struct {
		status   int
		request  members
		body     io.Reader
		requests int
		err      string
	}{
		"no demand":            {401, nil, nil, 1, ""},
		"a demand with a 200":  {200, foreignRequest(nil), nil, 1, ""},
		"a demand without end": {401, foreignRequest(nil), nil, 2, ""},
		"too high a tier":      {401, foreignRequest(members{"minimum_trust_tier": "T2"}), nil, 1, "takes a record"},
		"another challenge":    {401, foreignRequest(members{"challenge": "pocc-action/v1\n"}), nil, 1, "challenge"},
		"a stream for a body":  {401, foreignRequest(nil), io.MultiReader(strings.NewReader("an order")), 1, "GetBody"},
	} {
		requests := make(chan struct{}, 9)
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests <- struct{}{}; test.request != nil {
				w.Header().Set(handshake.RequestHeader, base64.RawURLEncoding.EncodeToString(encode(t, test.request)))
			}
			w.WriteHeader(test.status)
		})
		got, err := send(t, handshake.Presenter{Key: keyOf("coder")}.Transport(nil), url, "", test.body)
		if len(requests) != test.requests || (got.status == test.status) != (test.err == "") || !strings.Contains(fmt.Sprint(err), test.err) {
			t.Errorf("%s: after %d requests got %d, %v", name, len(requests), got.status, err)
		}
	}
}

func TestRequirePanicsIfNobodyCouldPass(t *testing.T) {
	agent := newSite(t).client.Agent(keyOf("planner"))
	for address, tier := range map[string]handshake.Tier{"": t1, "planner.example.com": t1, audience: t2} {
		q := must.Get(handshake.NewRequester(handshake.Config{Agent: agent, Audience: address}))(t)
		func() {
			defer func() { _ = recover() }()
			q.Require(tier, http.NotFoundHandler())
			t.Errorf("%s is required at %q", tier, address)
		}()
	}
}
