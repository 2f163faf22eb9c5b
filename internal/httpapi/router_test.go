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

func TestUnknownPathsAndMethods(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, path := range []string{
		"/", "/v2/ledger", "/v1/ledger/", "/v1/actions/", "/v1/actions/absent", "/v1/actions/%ff", "/v1/actions/a/b", "/v1/actions/absent/proof",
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
