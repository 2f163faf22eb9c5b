package httpapi_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/witness"
)

// linkCode returns the request with which a browser follows a new sign-in link.
func (s site) linkCode() string {
	s.t.Helper()
	link := s.post("/v1/links", "").object(201).named("id", "link", "expires_at").text("link")
	fragment, ok := strings.CutPrefix(link, s.Config.URL+"/explorer/#/signin?")
	values := must.Get(url.ParseQuery(fragment))(s.t)
	if !ok || values.Get("key") != s.Server.Ledger.Info().LogKey || strings.Contains(link, "pocc_") {
		s.t.Fatalf("the link is %s", link)
	}
	return fmt.Sprintf(`{"code": %q}`, values.Get("code"))
}

func (s site) session() site {
	s.t.Helper()
	return s.as(s.as("").post("/v1/sessions", s.linkCode()).object(201).named("token", "expires_at").text("token"))
}

func TestALinkWorksOnce(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	code, unused := s.linkCode(), s.linkCode()
	s.as("").post("/v1/sessions", code).object(201)
	for _, body := range []string{code, `{"code": ""}`, `{}`, fmt.Sprintf(`{"code": %q}`, s.token)} {
		s.as("").post("/v1/sessions", body).problem(401, "unauthorized")
	}
	s.as("").post("/v1/links", "").problem(401, "unauthorized")
	reader := s.session()
	s.Restart()
	s.as("").post("/v1/sessions", code).problem(401, "unauthorized")
	s.as("").post("/v1/sessions", unused).object(201)
	reader.get("/v1/actions").object(200)
}

func TestASessionCannotAppendOrAdminister(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
	reader := s.session()
	reader.get("/v1/actions/a").object(200).object("content").has("status", "never_stored")
	for _, target := range []string{"/v1/actions", "/v1/actions/batch", "/v1/statements", "/v1/tokens", "/v1/links", "/api/invitations", "/api/tasks"} {
		reader.post(target, s.sign(alice, "b")).problem(403, "forbidden")
	}
	reader.do("PUT", "/v1/actions/a/content", nil).problem(403, "forbidden")
	reader.get("/v1/tokens").problem(403, "forbidden")
	s.get("/v1/tokens").object(200).list("items", 1)
}

func TestSigningOutEndsOnlyThatSession(t *testing.T) {
	for _, public := range []bool{false, true} {
		s := newSite(t, httpapi.Options{PublicRead: public})
		left, kept := s.session(), s.session()
		left.do("DELETE", "/v1/sessions", nil).object(200)
		s.do("DELETE", "/v1/sessions", nil).object(200) // a lasting token is no session
		if public {
			s.as("").do("DELETE", "/v1/sessions", nil).object(200)
		}
		const content = "/v1/actions/pocc:genesis/content"
		left.get(content).problem(401, "unauthorized")
		kept.get(content).problem(404, "content_not_stored")
		s.get(content).problem(404, "content_not_stored")
	}
}

func TestLinksSessionsAndInvitationsAreListedAndRevoked(t *testing.T) {
	for _, oneByOne := range []bool{false, true} {
		s := newSite(t, httpapi.Options{})
		admin, kept := s.grant(api.ScopeAdmin), s.session()
		link, session := admin.linkCode(), admin.session()
		admin.post("/api/invitations", `{"agent_id": "coder"}`).object(201)
		var kinds []string
		for _, c := range s.get("/v1/tokens").object(200).list("temporary", 4) {
			if c.text("created_by") != admin.tokenID() {
				continue
			}
			kinds = append(kinds, c.text("kind")+c.text("agent_id"))
			if oneByOne {
				s.do("DELETE", "/v1/tokens/"+c.text("id"), nil).object(200)
			}
		}
		slices.Sort(kinds)
		if !slices.Equal(kinds, []string{"invitationcoder", "link", "session"}) {
			t.Errorf("the token has made %q", kinds)
		}
		if !oneByOne {
			s.do("DELETE", "/v1/tokens/"+admin.tokenID(), nil).object(200)
		}
		s.as("").post("/v1/sessions", link).problem(401, "unauthorized")
		session.get("/v1/actions").problem(401, "unauthorized")
		kept.get("/v1/actions").object(200)
		s.get("/v1/tokens").object(200).list("temporary", 1)[0].has("created_by", s.tokenID())
	}
}

func TestEveryFileOfTheExplorerIsUnderItsPolicy(t *testing.T) {
	s, files := newSite(t, httpapi.Options{}).as(""), os.DirFS("../explorer/static")
	types := map[string]string{".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
	must.Do(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		got := s.get("/explorer/" + strings.TrimSuffix(name, "index.html"))
		if string(got.is(200, types[path.Ext(name)])) != string(must.Get(fs.ReadFile(files, name))(t)) {
			t.Errorf("%s is served with other bytes", name)
		}
		got.hasHeader("X-Content-Type-Options", "nosniff")
		got.hasHeader("Referrer-Policy", "no-referrer")
		got.hasHeader("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'")
		return nil
	}))
	for _, name := range []string{"pages", "pages/", "../explorer.go", "package.json", "/main.js"} {
		s.get("/explorer/"+name).problem(404, "not_found")
	}
	for _, target := range []string{"/", "/explorer"} {
		got := s.get(target)
		got.is(302, "text/plain; charset=utf-8")
		got.hasHeader("Location", "explorer/")
	}
}

func TestALedgerWithoutWitnessesSaysSo(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.grant(api.ScopeRead).get("/v1/witnesses").object(200).named("quorum", "witnessed_size", "items").has("quorum", false).has("witnessed_size", 0).list("items", 0)
	s.as("").get("/v1/witnesses").problem(401, "unauthorized")
}

func TestWitnessesAreShownAsTheyFailAndRecover(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{Refresh: 20 * time.Millisecond})
	await := func(size, lastSize uint64, lastFailing bool) {
		t.Helper()
		for tick, deadline := time.Tick(5*time.Millisecond), time.After(time.Minute); ; {
			got := jsonOf[api.Witnesses](s.get("/v1/witnesses"), 200)
			first, last := got.Items[0], got.Items[2]
			if got.Quorum && got.Size == size && first.Size == size && !first.Failing &&
				last.Name == "w3" && last.Size == lastSize && !last.Time.IsZero() && last.Failing == lastFailing {
				return
			}
			select {
			case <-tick:
			case <-deadline:
				t.Fatalf("got %+v", got)
			}
		}
	}
	await(1, 1, false)
	s.set(hangsUp)
	s.appendWitnessed("a")
	await(2, 1, true)
	s.set(nil)
	await(2, 2, false)
}
