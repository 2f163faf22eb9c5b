package httpapi_test

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

func TestBundleParameters(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
	earlier := s.Server.Ledger.Checkpoint()
	s.post("/v1/actions", s.sign(alice, "b", "a")).object(201)
	as := func(c merkle.Checkpoint) string { return "&checkpoint=" + url.QueryEscape(c.Note) }
	agent := "agent=" + alice.DID()

	for query, matches := range map[string]int{
		"action=b": 2, "action=a&witnessed=true&content=true": 1, agent: 2, agent + as(earlier): 1,
		agent + "&to=2000-01-01T00:00:00Z": 0, agent + "&from=2000-01-01T00:00:00.000001%2B01:00": 2,
	} {
		if b := must.Get(bundle.Verify(s.get("/v1/bundle?"+query).is(200, "application/zip"), s.Config.Policy))(t); b.Count().Matches != matches {
			t.Errorf("%s: got %+v, want %d matches", query, b.Count(), matches)
		}
	}
	// A misspelt name must not yield a signed claim that nothing happened.
	for _, query := range []string{"action=c", "run=r", "agent=eve", "agent=" + bob.DID(), "action=b" + as(earlier)} {
		s.get("/v1/bundle?"+query).problem(404, "not_found")
	}
	for _, query := range []string{"", "content=true", "action=a&run=r", "action=a&" + agent, "run=r&from=2000-01-01T00:00:00Z"} {
		s.get("/v1/bundle?"+query).problem(400, "bad_request")
	}
	own := must.Get(merkle.NewSigner(earlier.Origin, must.Get(identity.ReadKey(filepath.Join(s.Dir, "log.key")))(t)))(t)
	stranger := must.Get(merkle.NewSigner(earlier.Origin, bob))(t)
	for query, parameter := range map[string]string{
		"agent=Eve": "agent", agent + "&from=today": "from", "action=a&content=perhaps": "content", "action=a&colour=red": "colour",
		agent + "&from=2001-01-01T00:00:00Z&to=2000-01-01T00:00:00Z": "to",

		agent + "&checkpoint=junk":                                     "checkpoint",
		agent + as(stranger.Sign(earlier.Head)):                        "checkpoint",
		agent + as(own.Sign(merkle.Head{Size: 2})):                     "checkpoint",
		agent + as(own.Sign(merkle.Head{Size: 9, Root: earlier.Root})): "checkpoint",
		agent + as(own.Sign(merkle.NewTree().Head())):                  "checkpoint",
	} {
		s.get("/v1/bundle?"+query).problem(400, "bad_request").has("parameter", parameter)
	}
}

func TestBundleWithContentTakesItsScope(t *testing.T) {
	const plain, withContent = "/v1/bundle?action=pocc:genesis", "/v1/bundle?action=pocc:genesis&content=true"
	s := newSite(t, httpapi.Options{PublicRead: true})
	for _, reader := range []site{s.as(""), s.grant(api.ScopeRead)} {
		reader.get(plain).is(200, "application/zip")
		reader.get(withContent).problem(403, "forbidden")
	}
	s.grant(api.ScopeContent).get(withContent).is(200, "application/zip")
}
