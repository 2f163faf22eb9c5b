package httpapi_test

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/httpapi"
)

func TestUnknownParameterOnEveryRoute(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for route, rule := range contract {
		path, query, _ := strings.Cut(rule.path, "?")
		s.do(methodsOf(route)[0], path+"?colour=red&"+query, nil).problem(400, "bad_request").has("parameter", "colour")
	}
}

func TestBadParameters(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	// In each query the last parameter is at fault.
	for path, queries := range map[string][]string{
		"/v1/actions": {
			"agent=", "agent=Not%20A%20Name", "type=assert", "type=ASSERT&type=REASON", "depends_on=..", "run=%00", "run=%ff", "run=%zz", "run=a;b",
			"trace=abc", "hash=" + strings.Repeat("A", 64), "status=done", "from=yesterday", "from=2027-02-30T00:00:00Z", "to=2027-01-02",
			"to=2027-01-02T07:00:00+01:00", "limit=0", "limit=1001", "limit=-1", "limit=1e2", "limit=99999999999999999999",
			"cursor=abc", "proofs=1", "proofs", "limit=1&Limit=1",
		},
		"/v1/actions/pocc:genesis": {"proofs=yes"},
		"/v1/proofs/inclusion":     {"index=0&size=2", "size=1&index=1", "size=0&index=0", "size=1&index=x", "index=0&size="},
		"/v1/proofs/consistency":   {"from=1&to=2", "to=1&from=2", "to=1&from=-1"},
	} {
		for _, query := range queries {
			name, _, _ := strings.Cut(query[strings.LastIndex(query, "&")+1:], "=")
			if detail := s.get(path+"?"+query).problem(400, "bad_request").has("parameter", name).text("detail"); !strings.Contains(detail, name) {
				t.Errorf("%s: %s", query, detail)
			}
		}
	}
	s.get("/v1/proofs/inclusion?size=1").problem(400, "bad_request").has("parameter", "index")
	s.get("/v1/proofs/consistency?from=1").problem(400, "bad_request").has("parameter", "to")

	s.post("/v1/actions/batch?proofs=yes", s.sign(alice, "a")).problem(400, "bad_request").has("parameter", "proofs")
	s.post("/v1/actions?dry_run=true", s.sign(alice, "a")).problem(400, "bad_request")
	s.get("/v1/actions/a").problem(404, "not_found")
}

func TestBadQuestions(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	const (
		asOf   = " as_of=0 as_of=2 as_of=-1 as_of=yesterday as_of=2027-01-02T07:00:00+01:00 as_of="
		period = " from=yesterday to=2027-02-30T00:00:00Z"
		page   = " limit=0 cursor=abc"
		filter = " agent=A type=assert statement=key about=.. chain=.. status=done performer=A orderer=A accused=A unreviewed=no content=no proofs=1"
		walk   = asOf + page + " depth=0 depth=-1 depth=all content=1 kind=tainted"
	)
	for path, queries := range map[string]string{
		"/v1/actions":                      asOf + period + page + filter + " depth=1",
		"/v1/actions/pocc:genesis":         asOf + " content=1 limit=1",
		"/v1/actions/pocc:genesis/state":   asOf + page,
		"/v1/actions/pocc:genesis/lineage": walk,
		"/v1/actions/pocc:genesis/impact":  walk,
		"/v1/actions/pocc:genesis/content": "as_of=1",
		"/v1/agents":                       asOf + page,
		"/v1/agents/planner":               asOf,
		"/v1/agents/planner/inbox":         asOf + page,
		"/v1/runs":                         asOf + period + page,
		"/v1/runs/run":                     asOf + page,
		"/v1/report":                       asOf + period + page + " kind=bad agent=A run=..",
		"/v1/feed":                         period + page + filter + " as_of=1 after=1 after=-1 after=last after= after=0&after=0",
	} {
		for query := range strings.FieldsSeq(queries) {
			name, _, _ := strings.Cut(query, "=")
			s.get(path+"?"+query).problem(400, "bad_request").has("parameter", name)
		}
	}
	s.get("/v1/agents/Planner/inbox").problem(400, "bad_request")
	s.with("Last-Event-Id", "1").get("/v1/feed").problem(400, "bad_request").has("parameter", "Last-Event-ID")
	for _, path := range []string{"/v1/actions", "/v1/agents", "/v1/runs", "/v1/report"} {
		s.get(path+"?as_of=1999-01-01T00:00:00Z").problem(400, "bad_request").has("parameter", "as_of") // before the genesis
	}
}

func TestUnknownPathsAndMethods(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, path := range []string{
		"/v2/ledger", "/v1/ledger/", "/v1/actions/", "/v1/actions/absent", "/v1/actions/%ff", "/v1/actions/a/b", "/v1/actions/absent/proof",
		"/v1/actions//proof", "/v1/schemas/absent.json", "/v1/schemas/.", "/tile/", "/tile/0/0", "/tile/64/000", "/tile/entries/",
	} {
		s.get(path).problem(404, "not_found")
	}
	for request, allowed := range map[string]string{
		"PUT /v1/actions": "POST, GET", "DELETE /v1/actions/pocc:genesis": "GET", "POST /checkpoint": "GET", "PUT /tile/entries/000": "GET", "GET /v1/tokens/x": "DELETE",
	} {
		method, path, _ := strings.Cut(request, " ")
		got := s.do(method, path, nil)
		got.problem(405, "method_not_allowed")
		got.hasHeader("Allow", allowed)
	}
}

func TestEveryListedSchemaIsServed(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	names, _ := s.get("/v1/schemas/").object(200).members["schemas"].([]any)
	if len(names) == 0 {
		t.Error("no schema is listed")
	}
	for _, name := range names {
		got := s.get("/v1/schemas/" + name.(string))
		got.decode(got.is(200, "application/schema+json")).has("$schema", "https://json-schema.org/draft/2020-12/schema")
	}
}
