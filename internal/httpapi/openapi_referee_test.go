package httpapi_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pocc-ledger/pocc/api/openapi"
	"github.com/pocc-ledger/pocc/internal/must"
)

// A part is an object of the OpenAPI document.
type part = map[string]any

// A referee judges requests and answers by the OpenAPI document. It refuses a member that
// the document does not name, unless that says in so many words that there may be more.
type referee struct {
	document   part
	operations []*operation
	compiler   *jsonschema.Compiler

	mu sync.Mutex
	// seen holds each operation's id with the statuses that it has answered.
	seen map[string]bool
}

type operation struct {
	part
	id, method, path string
	pattern          *regexp.Regexp
	parameters       []part
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func newReferee(t *testing.T) *referee {
	r := &referee{compiler: jsonschema.NewCompiler(), seen: map[string]bool{}}
	r.document = must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(openapi.JSON())))(t).(part)
	closeSchemas(r.document, "")
	must.Do(t, r.compiler.AddResource("pocc:///openapi.json", r.document))
	for path, methods := range r.in(r.document, "paths") {
		for method, o := range methods.(part) {
			pattern := pathParameter.ReplaceAllString(strings.Replace(path, "{tile}", ".+", 1), "[^/]*")
			op := &operation{part: o.(part), method: strings.ToUpper(method), path: path, pattern: regexp.MustCompile("^" + pattern + "$")}
			op.id = op.part["operationId"].(string)
			for _, parameter := range itemsOf(op.part["parameters"]) {
				op.parameters = append(op.parameters, r.in(parameter.(part)))
			}
			r.operations = append(r.operations, op)
		}
	}
	// A path that is spelled out goes before one that only matches.
	slices.SortFunc(r.operations, func(a, b *operation) int {
		return cmp.Or(strings.Count(a.path, "{")-strings.Count(b.path, "{"), strings.Compare(a.id, b.id))
	})
	return r
}

// closeSchemas closes each schema where it is used, so that allOf can still add to a
// component.
func closeSchemas(value any, name string) {
	for _, item := range itemsOf(value) {
		closeSchemas(item, "")
	}
	members, _ := value.(part)
	for key, member := range members {
		closeSchemas(member, key)
		if s, ok := member.(part); ok && (name == "properties" || key == "items" || key == "schema") {
			s["unevaluatedProperties"] = false
		}
	}
}

func itemsOf(value any) []any { items, _ := value.([]any); return items }

// in returns the object at a path, or nil. It follows references.
func (r *referee) in(p part, path ...string) part {
	if ref, ok := p["$ref"].(string); ok {
		p = r.in(r.document, strings.Split(ref, "/")[1:]...)
	}
	if len(path) == 0 {
		return p
	}
	next, _ := p[path[0]].(part)
	return r.in(next, path[1:]...)
}

func (r *referee) find(method, path string) *operation {
	for _, op := range r.operations {
		if op.method == method && op.pattern.MatchString(path) {
			return op
		}
	}
	return nil
}

// validate checks JSON against the schema at a path in the document.
func (r *referee) validate(body []byte, path ...string) (any, error) {
	location := "pocc:///openapi.json#"
	for _, name := range path {
		location += "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~1"))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s, err := r.compiler.Compile(location)
	if err != nil {
		return nil, err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return value, s.Validate(value)
}

// judgeBody returns the body, decoded if it is JSON. Where is the path of a request body or a response.
func (r *referee) judgeBody(where []string, header http.Header, body []byte) (any, error) {
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if r.in(r.document, slices.Concat(where, []string{"content", mediaType})...) == nil {
		return nil, fmt.Errorf("the media type %q is not documented", mediaType)
	}
	if !strings.HasSuffix(mediaType, "json") {
		return body, nil
	}
	return r.validate(body, slices.Concat(where, []string{"content", mediaType, "schema"})...)
}

func (op *operation) where(path ...string) []string {
	return append([]string{"paths", op.path, strings.ToLower(op.method)}, path...)
}

func (r *referee) judgeAnswer(op *operation, status int, header http.Header, body []byte) error {
	where := op.where("responses", strconv.Itoa(status))
	response := r.in(r.document, where...)
	if response == nil {
		return fmt.Errorf("the status %d is not documented", status)
	}
	if ref, shared := r.in(op.part, "responses")[strconv.Itoa(status)].(part)["$ref"].(string); shared {
		where = strings.Split(ref, "/")[1:]
	}
	for name, h := range r.in(response, "headers") {
		if h.(part)["required"] == true && header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	answer, err := r.judgeBody(where, header, body)
	if p, _ := answer.(part); err == nil && status >= 400 && !slices.Contains(itemsOf(response["x-problem-codes"]), p["code"]) {
		return fmt.Errorf("the code %s is not documented", p["code"])
	}
	return err
}

// judgeRequest is for a request that the server has taken.
func (r *referee) judgeRequest(op *operation, header http.Header, body []byte) error {
	if len(body) == 0 && op.part["requestBody"] == nil {
		return nil
	}
	_, err := r.judgeBody(op.where("requestBody"), header, body)
	return err
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// watch returns a transport that fails the test for whatever the document does not allow.
func (r *referee) watch(t *testing.T, next http.RoundTripper) http.RoundTripper {
	buffer := func(body *io.ReadCloser) (data []byte, err error) {
		if *body != nil {
			data, err = io.ReadAll(*body)
			err, *body = errors.Join(err, (*body).Close()), io.NopCloser(bytes.NewReader(data))
		}
		return data, err
	}
	return transportFunc(func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		path, _, _ := strings.Cut(request.URL.RequestURI(), "?")
		op := r.find(request.Method, path)
		sent, err := buffer(&request.Body)
		if op == nil || err != nil {
			return nil, cmp.Or(err, errors.New("the document has no such operation"))
		}
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		var received []byte
		if response.Header.Get("Content-Type") != "text/event-stream" {
			received, err = buffer(&response.Body)
		}
		if err == nil && response.StatusCode < 400 {
			err = r.judgeRequest(op, request.Header, sent)
		}
		if err := cmp.Or(err, r.judgeAnswer(op, response.StatusCode, response.Header, received)); err != nil {
			t.Errorf("%s %s: %.2000v", request.Method, request.URL.RequestURI(), err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seen[fmt.Sprint(op.id, " ", response.StatusCode)] = true
		return response, nil
	})
}

func TestRefereeCanFail(t *testing.T) {
	t.Parallel()
	r := newReferee(t)
	const (
		moment  = `"as_of":{"size":1,"time":"2027-01-02T07:04:18.123Z"}`
		refusal = `"type":"about:blank","title":"","status":400,"detail":""`
		plain   = "application/json"
		problem = "application/problem+json"
	)
	for _, c := range []struct {
		status                 int
		mediaType, body, fault string
	}{
		{200, plain, `{` + moment + `,"items":[{"agent_id":"a","active":true,"keys":[]}]}`, ""},
		{400, problem, `{` + refusal + `,"code":"bad_request"}`, ""},
		{200, plain, `{` + moment + `,"items":[],"extra":1}`, "/extra"},
		{200, plain, `{` + moment + `,"items":[{"agent_id":"a","active":true,"keys":[],"extra":1}]}`, "/items/0/extra"},
		{200, plain, `{` + strings.Replace(moment, "{", `{"extra":1,`, 1) + `,"items":[]}`, "/as_of/extra"},
		{200, plain, `{` + moment + `,"items":null}`, "want array"},
		{200, plain, `{"items":[]}`, "missing property 'as_of'"},
		{200, "text/plain", ``, "media type"},
		{201, plain, `{` + moment + `,"items":[]}`, "status 201"},
		{400, problem, `{` + refusal + `,"code":"malformed_json"}`, "code malformed_json"},
		{400, problem, `{` + refusal + `,"code":"bad_request","extra":1}`, "/extra"},
		{401, problem, `{` + refusal + `,"code":"unauthorized"}`, "WWW-Authenticate"},
	} {
		err := r.judgeAnswer(r.find("GET", "/v1/agents"), c.status, http.Header{"Content-Type": {c.mediaType}}, []byte(c.body))
		if (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%d %s: got %v, want %q", c.status, c.body, err, c.fault)
		}
	}
}
