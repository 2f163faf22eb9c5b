package httpapi_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/api/openapi"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
)

// newRefereedSite's every request and answer is judged by the document.
func newRefereedSite(t *testing.T, witnesses int) (site, *referee) {
	s, r := newSite(t, httpapi.Options{}), newReferee(t)
	if witnesses > 0 {
		s.AddWitnesses(witnesses, "", nil)
	}
	s.Config.Transport = r.watch(t, s.Config.Transport)
	return s, r
}

// scope is public if one of the operation's alternatives takes no token.
func (op *operation) scope() string {
	security := op.part["security"].([]any)
	if len(security) == 0 || len(security[0].(part)) == 0 {
		return "public"
	}
	return strings.Trim(fmt.Sprint(security[0].(part)["token"]), "[]")
}

// example returns a path that reaches the operation, and its required parameters.
func (op *operation) example() (string, url.Values) {
	path, query := op.path, url.Values{}
	for _, p := range op.parameters {
		switch name, value := p["name"].(string), fmt.Sprint(p["example"]); {
		case p["in"] == "path":
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(value), 1)
		case p["required"] == true:
			query.Set(name, value)
		}
	}
	return path, query
}

func TestOpenAPIIsServedFromWhereItsServerURLHolds(t *testing.T) {
	t.Parallel()
	s, r := newRefereedSite(t, 0)
	if !bytes.Equal(s.as("").get("/v1/openapi.json").is(200, "application/json"), openapi.JSON()) {
		t.Error("another document is served")
	}
	address := must.Get(url.Parse("https://example.com/ledger/v1/openapi.json"))(t)
	if base := must.Get(address.Parse(itemsOf(r.document["servers"])[0].(part)["url"].(string)))(t); base.String() != "https://example.com/ledger/" {
		t.Errorf("behind a proxy, the server is at %s", base)
	}
}

func TestOpenAPIHasTheRoutesAndTheirScopes(t *testing.T) {
	t.Parallel()
	s, r := newRefereedSite(t, 0)
	documented := map[string]string{}
	for _, op := range r.operations {
		documented[op.method+" "+strings.Replace(pathParameter.ReplaceAllString(op.path, "*"), "*/*", "*", 1)] = op.scope()
		if path, _ := op.example(); op.scope() != "public" {
			s.as("").do(op.method, path, nil).problem(401, "unauthorized")
		}
	}
	for route, scope := range s.Scopes() {
		route = strings.Replace(route, "**", "*", 1)
		if documented[route] != scope {
			t.Errorf("%s has the scope %s, and in api/openapi %q", route, scope, documented[route])
		}
		delete(documented, route)
	}
	for route := range documented {
		t.Errorf("the server has no route %s", route)
	}
}

func TestOpenAPIHasTheParameters(t *testing.T) {
	t.Parallel()
	s, r := newRefereedSite(t, 0)
	for _, op := range r.operations {
		// Each request has an unknown parameter, whose refusal comes after any other.
		refusal := func(change func(url.Values)) object {
			path, query := op.example()
			query.Set("unknown", "1")
			change(query)
			return s.do(op.method, path+"?"+query.Encode(), nil).problem(400, "bad_request")
		}
		listed := func(refusal object, after string) []string {
			_, list, _ := strings.Cut(refusal.text("detail"), after)
			return slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(strings.TrimSuffix(list, "none"), ",", "")))
		}
		parameters := map[string]part{}
		for _, p := range op.parameters {
			if p["in"] == "query" {
				parameters[p["name"].(string)] = p
			}
		}
		unknown := refusal(func(url.Values) {}).has("parameter", "unknown")
		if taken, documented := listed(unknown, "this request takes "), slices.Sorted(maps.Keys(parameters)); !slices.Equal(taken, documented) {
			t.Errorf("%s takes %q, and in api/openapi %q", op.id, taken, documented)
		}
		for name, p := range parameters {
			if p["required"] == true {
				refusal(func(query url.Values) { query.Del(name) }).has("parameter", name)
			}
			documented := strings.Fields(strings.Trim(fmt.Sprint(itemsOf(r.in(p, "schema")["enum"])), "[]"))
			if len(documented) == 0 && r.in(p, "schema")["type"] == "boolean" {
				documented = []string{"true", "false"}
			}
			taken := listed(refusal(func(query url.Values) { query.Set(name, "~") }), "must be one of ")
			if slices.Sort(documented); !slices.Equal(taken, documented) {
				t.Errorf("%s of %s is one of %q, and in api/openapi of %q", name, op.id, taken, documented)
			}
		}
	}
}
