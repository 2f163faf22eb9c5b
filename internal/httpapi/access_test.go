package httpapi_test

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
)

const anyone api.Scope = ""

// contract says, apart from the server's own table, who may use each route. Path
// is a request that reaches the route, and status what it gets with no body.
var contract = map[string]struct {
	scope  api.Scope
	path   string
	status int
}{
	"POST /v1/actions":              {api.ScopeAppend, "/v1/actions", 400},
	"POST /v1/actions/batch":        {api.ScopeAppend, "/v1/actions/batch", 400},
	"GET /v1/actions":               {api.ScopeRead, "/v1/actions", 200},
	"GET /v1/actions/*":             {api.ScopeRead, "/v1/actions/pocc:genesis", 200},
	"GET /v1/actions/*/proof":       {api.ScopeRead, "/v1/actions/pocc:genesis/proof", 200},
	"GET /v1/actions/*/state":       {api.ScopeRead, "/v1/actions/pocc:genesis/state", 200},
	"GET /v1/actions/*/lineage":     {api.ScopeRead, "/v1/actions/pocc:genesis/lineage", 200},
	"GET /v1/actions/*/impact":      {api.ScopeRead, "/v1/actions/pocc:genesis/impact", 200},
	"GET /v1/actions/*/content":     {api.ScopeContent, "/v1/actions/pocc:genesis/content", 404},
	"PUT /v1/actions/*/content":     {api.ScopeAppend, "/v1/actions/pocc:genesis/content", 422},
	"GET /v1/content":               {api.ScopeAdmin, "/v1/content", 200},
	"POST /v1/statements":           {api.ScopeAdmin, "/v1/statements", 400},
	"GET /v1/agents":                {api.ScopeRead, "/v1/agents", 200},
	"GET /v1/agents/*":              {api.ScopeRead, "/v1/agents/planner", 404},
	"GET /v1/agents/*/inbox":        {api.ScopeRead, "/v1/agents/" + alice.DID() + "/inbox", 200},
	"GET /v1/runs":                  {api.ScopeRead, "/v1/runs", 200},
	"GET /v1/runs/*":                {api.ScopeRead, "/v1/runs/run", 404},
	"GET /v1/report":                {api.ScopeRead, "/v1/report", 200},
	"GET /v1/feed":                  {api.ScopeRead, "/v1/feed?after=1", 400}, // a good request would never end
	"GET /v1/bundle":                {api.ScopeRead, "/v1/bundle?action=pocc:genesis", 200},
	"POST /api/v1/records":          {api.ScopeAppend, "/api/v1/records", 400},
	"GET /api/v1/records":           {anyone, "/api/v1/records", 200},
	"GET /api/v1/records/*":         {anyone, "/api/v1/records/PR-2027-00001", 404},
	"GET /record/*":                 {anyone, "/record/PR-2027-00001", 404},
	"GET /api/v1/records/*/verify":  {anyone, "/api/v1/records/PR-2027-00001/verify", 404},
	"POST /api/v1/records/*/revoke": {api.ScopeAdmin, "/api/v1/records/PR-2027-00001/revoke", 400},
	"POST /api/v1/attestations":     {api.ScopeAppend, "/api/v1/attestations", 400},

	"POST /api/v1/stamps":                   {api.ScopeAdmin, "/api/v1/stamps", 400},
	"GET /api/v1/stamps/*":                  {anyone, "/api/v1/stamps/PS-2027-00001", 404},
	"POST /api/v1/stamps/*/revoke":          {api.ScopeAdmin, "/api/v1/stamps/PS-2027-00001/revoke", 400},
	"GET /api/v1/keys/*":                    {api.ScopeAppend, "/api/v1/keys/coder", 400},
	"GET /api/challenge":                    {anyone, "/api/challenge?agent_id=coder", 200},
	"POST /api/invitations":                 {api.ScopeAdmin, "/api/invitations", 400},
	"POST /api/register":                    {anyone, "/api/register", 400},
	"POST /api/heartbeat":                   {api.ScopeAppend, "/api/heartbeat", 400},
	"GET /api/passport":                     {anyone, "/api/passport?revoked=1", 200},
	"POST /api/passport":                    {api.ScopeAppend, "/api/passport", 400},
	"GET /agent-passport-spec.json":         {anyone, "/agent-passport-spec.json", 200},
	"GET /.well-known/jwks.json":            {anyone, "/.well-known/jwks.json", 200},
	"GET /api/tasks":                        {api.ScopeAppend, "/api/tasks", 200},
	"POST /api/tasks":                       {api.ScopeAdmin, "/api/tasks", 400},
	"GET /api/tasks/*":                      {api.ScopeAppend, "/api/tasks/0", 404},
	"GET /api/receipts":                     {anyone, "/api/receipts?agent_id=coder", 200},
	"GET /api/receipts/*":                   {anyone, "/api/receipts/0", 404},
	"GET /api/agent-card":                   {anyone, "/api/agent-card?agent_id=coder", 404},
	"GET /.well-known/agent-community.json": {anyone, "/.well-known/agent-community.json", 200},

	"GET /v1/witnesses":   {api.ScopeRead, "/v1/witnesses", 200},
	"GET /":               {anyone, "/", 302},
	"GET /explorer":       {anyone, "/explorer", 302},
	"GET /explorer/**":    {anyone, "/explorer/main.js", 200},
	"POST /v1/links":      {api.ScopeAdmin, "/v1/links", 201},
	"POST /v1/sessions":   {anyone, "/v1/sessions", 400},
	"DELETE /v1/sessions": {api.ScopeRead, "/v1/sessions", 200},

	"GET /tile/entries/**":       {api.ScopeRead, "/tile/entries/000.p/1", 200},
	"GET /tile/**":               {anyone, "/tile/0/000.p/1", 200},
	"GET /checkpoint":            {anyone, "/checkpoint", 200},
	"GET /v1/proofs/inclusion":   {anyone, "/v1/proofs/inclusion?index=0&size=1", 200},
	"GET /v1/proofs/consistency": {anyone, "/v1/proofs/consistency?from=1&to=1", 200},
	"GET /v1/ledger":             {anyone, "/v1/ledger", 200},
	"GET /v1/openapi.json":       {anyone, "/v1/openapi.json", 200},
	"GET /v1/schemas/":           {anyone, "/v1/schemas/", 200},
	"GET /v1/schemas/*":          {anyone, "/v1/schemas/action.json", 200},
	"POST /v1/checkpoints":       {anyone, "/v1/checkpoints", 400},
	"POST /v1/backups":           {api.ScopeAdmin, "/v1/backups", 200},
	"POST /v1/clock":             {api.ScopeAdmin, "/v1/clock", 400},
	"GET /healthz":               {anyone, "/healthz", 200},
	"GET /readyz":                {anyone, "/readyz", 200},
	"GET /metrics":               {api.ScopeMetrics, "/metrics", 200},
	"POST /v1/tokens":            {api.ScopeAdmin, "/v1/tokens", 400},
	"GET /v1/tokens":             {api.ScopeAdmin, "/v1/tokens", 200},
	"DELETE /v1/tokens/*":        {api.ScopeAdmin, "/v1/tokens/000000000000", 404},
}

// methodsOf returns the methods that reach a route.
func methodsOf(route string) []string {
	if method, _, _ := strings.Cut(route, " "); method != "GET" {
		return []string{method}
	}
	return []string{"GET", "HEAD"}
}

func TestEveryRouteWithEveryScope(t *testing.T) {
	for _, publicRead := range []bool{false, true} {
		s := newSite(t, httpapi.Options{PublicRead: publicRead})
		callers := map[api.Scope]site{"no token": s.as(""), "a wrong token": s.as("pocc_wrong")}
		for _, scope := range api.Scopes {
			callers[scope] = s.grant(scope)
		}
		revoked := s.grant(api.ScopeAdmin)
		s.do("DELETE", "/v1/tokens/"+revoked.tokenID(), nil).object(200)
		callers["a revoked token"] = revoked
		holders := map[api.Scope][]api.Scope{"a session": {api.ScopeRead, api.ScopeContent}, "an agent's token": {api.ScopeAppend}}
		callers["an agent's token"] = s.grant(api.ScopeAppend, s.Authority.DID())
		for _, scope := range api.Scopes {
			holders[scope] = []api.Scope{scope}
		}
		if len(s.Routes()) != len(contract) {
			t.Errorf("the server has %d routes, and the contract %d", len(s.Routes()), len(contract))
		}
		for _, route := range s.Routes() {
			rule, ok := contract[route]
			if !ok {
				t.Fatalf("add %s to the contract, with the scope that it needs", route)
			}
			open := rule.scope == anyone || rule.scope == api.ScopeRead && publicRead
			callers["a session"] = s.session() // one of the routes ends it
			for holds, caller := range callers {
				want := 403
				if open || slices.Contains(holders[holds], rule.scope) || holds == api.ScopeAdmin {
					want = rule.status
				} else if holders[holds] == nil {
					want = 401
				}
				for _, method := range methodsOf(route) {
					got := caller.do(method, rule.path, nil)
					if cors := got.header.Get("Access-Control-Allow-Origin"); got.status != want || open != (cors == "*") {
						t.Errorf("%s with %s, public read %t: got %d and CORS %q, want %d", got.request, holds, publicRead, got.status, cors, want)
					}
				}
			}
		}
	}
}

func TestAuthorizationHeader(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.with("Authorization", "bearer  "+s.token).get("/v1/actions").object(200)
	for _, value := range []string{"", "Bearer", s.token, "Basic " + s.token, "Bearer " + s.token + "x", "Bearer ../admin.token"} {
		got := s.with("Authorization", value).get("/v1/actions")
		got.problem(401, "unauthorized")
		if got.hasHeader("WWW-Authenticate", "Bearer"); bytes.Contains(got.body, []byte(s.token)) {
			t.Errorf("the refusal repeats the token: %s", got.body)
		}
	}
	s.grant(api.ScopeAppend).get("/v1/actions").problem(403, "forbidden")
}

func TestTokenLimitedToAgents(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	limited, bobs := s.grant(api.ScopeAppend, alice.DID()), s.sign(bob, "b")
	limited.post("/v1/actions", s.sign(alice, "a")).object(201)
	limited.post("/v1/actions", bobs).problem(403, "forbidden").has("field", "/agent_id")
	limited.post("/v1/actions/batch", s.sign(alice, "c")+bobs).problem(403, "forbidden").list("errors", 1)[0].has("position", 1)
	s.get("/v1/actions").object(200).list("items", 2)

	s.post("/v1/actions", bobs).object(201)
	limited.post("/v1/actions", bobs).problem(403, "forbidden") // not even as a duplicate
}

func TestTokenLifeCycle(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	created := s.post("/v1/tokens", `{"name":"reader","scopes":["read"]}`).object(201)
	created.named("id", "name", "scopes", "created_at", "created_by", "token").has("created_by", s.tokenID())
	reader := s.as(created.text("token"))
	s.Restart()
	reader.get("/v1/actions").object(200)
	listed := s.get("/v1/tokens").object(200).named("items").list("items", 2)
	listed[0].named("id", "name", "scopes", "created_at", "created_locally")
	listed[1].named("id", "name", "scopes", "created_at", "created_by")
	must.Do(t, fs.WalkDir(os.DirFS(s.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path+string(must.Get(fs.ReadFile(os.DirFS(s.Dir), path))(t)), reader.token) {
			t.Errorf("the secret is stored in %s", path)
		}
		return err
	}))
	s.do("DELETE", "/v1/tokens/"+created.text("id"), nil).object(200)
	reader.get("/v1/actions").problem(401, "unauthorized")
	s.do("DELETE", "/v1/tokens/"+created.text("id"), nil).problem(404, "not_found")

	s.post("/v1/tokens", `{"name":"n","scopes":["append"],"agent":["a"]}`).problem(400, "bad_request")
	s.post("/v1/tokens", `{"name":"n","scopes":["write"]}`).problem(400, "bad_request").has("field", "/scopes")
}

func TestTokensOfAnotherProcessTakeEffectAtOnce(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	store := auth.NewStore(s.Dir)
	token := must.Get(store.Create(api.Grant{Name: "n", Scopes: []api.Scope{api.ScopeRead}}))(t)
	s.as(token.Secret).get("/v1/actions").object(200)
	must.Get(store.Revoke(token.ID))(t)
	s.as(token.Secret).get("/v1/actions").problem(401, "unauthorized")
}

func TestNoSpellingGivesEntriesWithoutAToken(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, path := range []string{
		"/tile/entries/000.p/1", "/tile/%65ntries/000.p/1", "/tile/entries%2F000.p/1", "/tile%2Fentries/000.p/1", "/%74ile/entries/000.p/1",
		"/tile/-1/000.p/1", "/tile/Entries/000.p/1", "/tile//entries/000.p/1", "//tile/entries/000.p/1", "/tile/./entries/000.p/1",
		"/tile/0/../entries/000.p/1", "/tile/tile/entries/000.p/1", "/tile/data/000.p/1", "/tile/../v1/actions", "/v1/schemas/..%2F..%2Flog.db",
	} {
		if got := s.as("").get(path); got.status != 401 && got.status != 404 {
			t.Errorf("%s: %d %q", path, got.status, got.body)
		}
	}
}
