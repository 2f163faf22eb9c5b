package httpapi

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/problem"
)

// public is the scope of a route that takes no token.
const public api.Scope = "public"

// A route's pattern may hold one wildcard: * for a percent-encoded segment, or a
// last ** for the rest of the path. http.ServeMux would not do, since it cleans
// paths, and an id may be "/" or hold "//" or "/../".
type route struct {
	method, pattern string
	scope           api.Scope
	handle          func(*call) error
}

// name stands for the request in logs and metrics. Its own method and path could hold anything.
func (r route) name() string {
	if r.handle == nil {
		return "none"
	}
	return r.method + " " + r.pattern
}

// vouches reports whether the answer says that something is all there is, or has not been
// revoked. A ledger that may be behind cannot know that.
func (r route) vouches() bool {
	return strings.HasPrefix(r.pattern, "/api/") || r.pattern == "/record/*" || r.pattern == "/v1/bundle" ||
		r.pattern == "/.well-known/agent-community.json"
}

func (s *Server) routeTable() []route {
	return []route{
		{"POST", "/v1/actions", api.ScopeAppend, s.appendOne},
		{"POST", "/v1/actions/batch", api.ScopeAppend, s.appendBatch},
		{"GET", "/v1/actions", api.ScopeRead, ask(s, api.ListParams, s.Ledger.List)},
		{"GET", "/v1/actions/*", api.ScopeRead, about(s, api.ItemParams, s.Ledger.Get)},
		{"GET", "/v1/actions/*/proof", api.ScopeRead, s.proofFile},
		{"GET", "/v1/actions/*/state", api.ScopeRead, about(s, api.PagesParams, s.Ledger.Story)},
		{"GET", "/v1/actions/*/lineage", api.ScopeRead, s.walk(dag.Lineage)},
		{"GET", "/v1/actions/*/impact", api.ScopeRead, s.walk(dag.Impact)},
		{"GET", "/v1/actions/*/content", api.ScopeContent, s.getContent},
		{"PUT", "/v1/actions/*/content", api.ScopeAppend, s.putContent},
		{"GET", "/v1/content", api.ScopeAdmin, s.storedContent},
		{"POST", "/v1/statements", api.ScopeAdmin, s.state},
		{"GET", "/v1/agents", api.ScopeRead, ask(s, api.NamesParams, s.Ledger.Names)},
		{"GET", "/v1/agents/*", api.ScopeRead, aboutAgent(s, []string{"as_of"}, s.Ledger.Agent)},
		{"GET", "/v1/agents/*/inbox", api.ScopeRead, aboutAgent(s, api.PagesParams, s.Ledger.Inbox)},
		{"GET", "/v1/runs", api.ScopeRead, ask(s, api.RunsParams, s.Ledger.Runs)},
		{"GET", "/v1/runs/*", api.ScopeRead, about(s, api.RunParams, s.Ledger.Timeline)},
		{"GET", "/v1/report", api.ScopeRead, ask(s, api.ReportParams, s.Ledger.Report)},
		{"GET", "/v1/feed", api.ScopeRead, s.feed},
		{"GET", "/v1/bundle", api.ScopeRead, s.bundle},
		{"POST", "/api/v1/records", api.ScopeAppend, s.anchorBundle},
		{"GET", "/api/v1/records", public, s.listRecords},
		{"GET", "/api/v1/records/*", public, s.getRecord},
		{"GET", "/record/*", public, s.getRecord},
		{"GET", "/api/v1/records/*/verify", public, s.verifyRecord},
		{"POST", "/api/v1/records/*/revoke", api.ScopeAdmin, s.revokeRecord},
		{"POST", "/api/v1/attestations", api.ScopeAppend, s.attest},
		{"POST", "/api/v1/stamps", api.ScopeAdmin, s.issueStamp},
		{"GET", "/api/v1/stamps/*", public, s.getStamp},
		{"POST", "/api/v1/stamps/*/revoke", api.ScopeAdmin, s.revokeStamp},
		{"GET", "/api/v1/keys/*", api.ScopeAppend, s.keyStatus},
		{"GET", "/api/challenge", public, s.challenge},
		{"POST", "/api/invitations", api.ScopeAdmin, s.invite},
		{"POST", "/api/register", public, s.register},
		{"POST", "/api/heartbeat", api.ScopeAppend, s.heartbeat},
		{"GET", "/api/passport", public, s.askPassport},
		{"POST", "/api/passport", api.ScopeAppend, s.changePassport},
		{"GET", "/agent-passport-spec.json", public, s.passportDescription},
		{"GET", "/.well-known/jwks.json", public, s.jwks},
		{"GET", "/api/tasks", api.ScopeAppend, s.listTasks},
		{"POST", "/api/tasks", api.ScopeAdmin, s.postTask},
		{"GET", "/api/tasks/*", api.ScopeAppend, s.getTask},
		{"GET", "/api/receipts", public, s.listReceipts},
		{"GET", "/api/receipts/*", public, s.getReceipt},
		{"GET", "/api/agent-card", public, s.agentCard},
		{"GET", "/.well-known/agent-community.json", public, s.community},
		{"GET", "/v1/proofs/inclusion", public, s.inclusion},
		{"GET", "/v1/proofs/consistency", public, s.consistency},
		{"GET", "/checkpoint", public, s.checkpoint},
		{"POST", "/v1/checkpoints", public, s.confront},
		{"POST", "/v1/clock", api.ScopeAdmin, s.confirmClock},
		{"POST", "/v1/backups", api.ScopeAdmin, s.backupFinished},
		{"GET", "/tile/entries/**", api.ScopeRead, s.entryBundle},
		{"GET", "/tile/**", public, s.hashTile},
		{"GET", "/v1/ledger", public, s.info},
		{"GET", "/v1/openapi.json", public, s.openAPI},
		{"GET", "/v1/schemas/", public, s.schemaIndex},
		{"GET", "/v1/schemas/*", public, s.schemaFile},
		{"GET", "/v1/witnesses", api.ScopeRead, s.witnesses},
		{"GET", "/", public, s.toExplorer},
		{"GET", "/explorer", public, s.toExplorer},
		{"GET", "/explorer/**", public, s.explorerFile},
		{"POST", "/v1/links", api.ScopeAdmin, s.createLink},
		{"POST", "/v1/sessions", public, s.signIn},
		{"DELETE", "/v1/sessions", api.ScopeRead, s.signOut},
		{"GET", "/healthz", public, s.health},
		{"GET", "/readyz", public, s.ready},
		{"GET", "/metrics", api.ScopeMetrics, s.serveMetrics},
		{"POST", "/v1/tokens", api.ScopeAdmin, s.createToken},
		{"GET", "/v1/tokens", api.ScopeAdmin, s.listTokens},
		{"DELETE", "/v1/tokens/*", api.ScopeAdmin, s.revokeToken},
	}
}

// match returns what the pattern's wildcard stands for in an escaped path.
func (r route) match(path string) (wildcard string, ok bool) {
	prefix, suffix, wild := strings.Cut(r.pattern, "*")
	rest, ok := strings.CutPrefix(path, prefix)
	if !ok || !wild || suffix == "*" {
		return rest, ok && (wild || rest == "")
	}
	segment, ok := strings.CutSuffix(rest, suffix)
	wildcard, err := url.PathUnescape(segment)
	return wildcard, ok && err == nil && segment != "" && !strings.Contains(segment, "/")
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, c := time.Now(), &call{w: w, r: r, params: api.NewParams(r.URL.RawQuery), claim: claim{load: s.load, connection: connectionOf(r)}}
	defer c.leave()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err := s.dispatch(c); err != nil {
		if c.retryAfter > 0 {
			c.pause()
		}
		s.refuse(c, err)
	}
	s.metrics.Answered(c.route.name(), c.code, time.Since(start)-c.aside)
	if s.logger.Enabled(r.Context(), slog.LevelDebug) {
		s.logger.Debug("request", "route", c.route.name(), "caller", c.caller.ID, "status", c.status, "code", string(c.code), "took", time.Since(start))
	}
}

func (s *Server) dispatch(c *call) error {
	// RawPath is the path as sent, if its escapes matter. EscapedPath gives it
	// up as soon as some other character was left unescaped.
	path := cmp.Or(c.r.URL.RawPath, c.r.URL.EscapedPath())
	var allowed []string
	for _, r := range s.routes {
		var ok bool
		if c.wildcard, ok = r.match(path); !ok {
			continue
		}
		if c.r.Method != r.method && (c.r.Method != http.MethodHead || r.method != http.MethodGet) {
			allowed = append(allowed, r.method)
			continue
		}
		c.route = r
		if err := s.sync(r); err != nil {
			return err
		}
		if err := s.admit(c, r.scope); err != nil {
			return err
		}
		if err := s.enter(c); err != nil {
			return err
		}
		if hold := s.Ledger.Hold(); hold != nil && r.vouches() {
			return hold.Refusal()
		}
		return r.handle(c)
	}
	if allowed == nil {
		return problem.New(problem.NotFound, "there is nothing at %.200q; GET /v1/ledger describes this ledger, and a / in an id is written %%2F", path)
	}
	allowed = slices.Compact(allowed)
	c.w.Header().Set("Allow", api.List(allowed))
	return problem.New(problem.MethodNotAllowed, "this path takes %s", strings.Join(allowed, " or "))
}

// sync makes a node answer as any other would.
func (s *Server) sync(r route) error {
	switch {
	case r.pattern == "/healthz" || r.pattern == "/metrics": // with the tokens that it last saw
		return nil
	case r.method == http.MethodPost && strings.HasPrefix(r.pattern, "/v1/actions"):
		return s.Ledger.SyncFiles()
	}
	return s.Ledger.Sync()
}

func (s *Server) admit(c *call, scope api.Scope) (err error) {
	if s.isBackup(c) {
		c.caller.ID = auth.BackupFile
		return nil
	}
	bearer := c.bearer() != ""
	if c.public = scope == public || scope == api.ScopeRead && s.publicRead; c.public {
		c.w.Header().Set("Access-Control-Allow-Origin", "*")
	}
	if c.token = nil; bearer { // on a public read, a token can still add content
		c.token, err = s.authenticate(c.bearer())
	}
	c.shown = c.token
	if c.token != nil && c.caller.ID == "" {
		c.caller.ID = c.token.ID
	}
	if scope == public { // here it only keeps its holder out of the crowd at its address
		c.token = nil
	}
	switch {
	case c.public:
		return nil
	case !bearer:
		return problem.New(problem.Unauthorized, `this takes a token with the scope %s, sent as "Authorization: Bearer TOKEN"; a ledger's first is in %s in its data folder`, scope, auth.AdminFile)
	case err != nil:
		return err
	}
	return auth.CheckScope(c.token, scope)
}
