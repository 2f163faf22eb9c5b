package handshake_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

func TestAgentsThatShareAnAddressCannotRelay(t *testing.T) {
	s, routes := newSite(t), http.NewServeMux()
	url, via := serve(t, routes.ServeHTTP), handshake.Presenter{Key: keyOf("coder")}.Transport(nil)
	served := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	planner := s.requester(t, handshake.Config{Audience: url})
	routes.Handle("/planner/", http.StripPrefix("/planner", planner.Require(t1, served)))
	routes.HandleFunc("/neighbour", func(w http.ResponseWriter, r *http.Request) {
		got, _ := send(t, nil, url+"/planner/orders", r.Header.Get(handshake.PresentationHeader), nil)
		w.Header().Set(handshake.RequestHeader, got.header.Get(handshake.RequestHeader))
		http.Error(w, got.body, got.status)
	})
	routes.Handle("/moved", http.RedirectHandler("/planner/orders", http.StatusTemporaryRedirect))

	for _, path := range []string{"/planner/orders?id=1", "/planner/a%2Fb/caf%C3%A9", "/planner"} {
		must.Get(send(t, via, url+path, "", nil))(t).expect(t, 200, "")
	}
	must.Get(send(t, via, url+"/neighbour", "", nil))(t).expect(t, 403, "relayed")
	if got, err := send(t, via, url+"/moved", "", nil); err == nil || !strings.Contains(err.Error(), "a redirect") {
		t.Errorf("after a redirect to another path: %+v, %v", got, err)
	}
}

func TestAnAudienceWithAPathTakesWhatIsBelowIt(t *testing.T) {
	q := newSite(t).requester(t, handshake.Config{Audience: audience + "/planner/"})
	for path, reason := range map[string]string{
		"/planner": "", "/planner/orders": "", "": "has no path",
		"/": "relayed", "/planners": "relayed", "/planner/../other": "relayed", "/planner/%2e%2e/other": "relayed",
	} {
		request := must.Get(q.Request(t.Context(), t1))(t)
		answer := must.Get(handshake.Presenter{Key: keyOf("coder")}.Present(request, audience+path))(t)
		q.expect(t, q.Verify(t.Context(), encode(t, answer)), reason)
	}
}
