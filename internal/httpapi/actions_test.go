package httpapi_test

import (
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	textType   = "text/plain; charset=utf-8"
	binaryType = "application/octet-stream"
)

func (o object) hashes(name string) (hashes []merkle.Hash) {
	o.t.Helper()
	must.Do(o.t, json.Unmarshal(must.Get(json.Marshal(o.members[name]))(o.t), &hashes))
	return hashes
}

// entryOf spells an entry as the contract does.
func entryOf(action string, result object) []byte {
	return fmt.Appendf(nil, `{"action":%s,"received_at":"%s"}`, action, result.text("received_at"))
}

// proves checks the inclusion proof in a result.
func (s site) proves(checkpoint, action string, result object) {
	s.t.Helper()
	head := must.Get(s.Config.Policy.Open(checkpoint))(s.t).Head
	must.Do(s.t, merkle.CheckInclusion(head, uint64(result.members["index"].(float64)), merkle.LeafHash(entryOf(action, result)), result.hashes("inclusion")))
}

func TestLedgerInfo(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	checkpoint := must.Get(s.Config.Policy.Open(string(s.get("/checkpoint").is(200, textType))))(t)
	info := s.get("/v1/ledger").object(200).named("origin", "log_key", "authority", "max_skew_seconds", "time", "limits").
		has("origin", checkpoint.Origin).has("log_key", checkpoint.LogKey).has("authority", s.Authority.DID()).has("max_skew_seconds", 300).
		has("limits", map[string]int{"action_bytes": 48000, "nesting": 32, "dependencies": 256, "batch_actions": 1000, "request_bytes": 16 << 20, "page_items": 1000, "content_bytes": 8 << 20})
	if !regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`).MatchString(info.text("time")) {
		t.Errorf("time %q", info.text("time"))
	}
}

func TestAppendAndRead(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	action := s.sign(alice, "a")
	first := s.post("/v1/actions", action).object(201).named("action_id", "index", "received_at", "checkpoint", "inclusion").has("action_id", "a").has("index", 1)
	s.proves(first.text("checkpoint"), action, first)

	s.post("/v1/actions", s.sign(bob, "b", "a")).object(201)
	again := s.post("/v1/actions", action).object(200).has("index", 1).has("received_at", first.text("received_at")).has("duplicate", true)
	s.proves(again.text("checkpoint"), action, again)

	item := s.get("/v1/actions/a").object(200).named("action", "index", "received_at", "state", "content").
		has("action", jsontext.Value(action)).has("index", 1).has("received_at", first.text("received_at")).
		has("state", map[string]any{"status": "current", "overdue": false, "late": false, "delayed": false, "taint": "none"})
	proved := s.get("/v1/actions/a?proofs=true").object(200)
	s.proves(proved.text("checkpoint"), action, proved)

	proof := must.Get(merkle.ParseProofFile(s.get("/v1/actions/a/proof").is(200, textType)))(t)
	if _, err := proof.Check(s.Config.Policy); err != nil || string(proof.Entry) != string(entryOf(action, first)) {
		t.Errorf("the proof of %s: %v", proof.Entry, err)
	}

	page := s.get("/v1/actions?limit=2").object(200).named("items", "next_cursor", "as_of")
	page.list("items", 2)[1].named("action", "index", "received_at", "state", "content").has("action", item.members["action"])
	s.get("/v1/actions?cursor="+page.text("next_cursor")).object(200).named("items", "as_of").list("items", 1)[0].has("index", 2)
	s.get("/v1/actions?depends_on=a&type=ASSERT&status=current&agent="+bob.DID()).object(200).list("items", 1)[0].has("index", 2)
	s.get("/v1/actions?run=none").object(200).named("items", "as_of").list("items", 0)
}

func TestRefusals(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	good := s.sign(alice, "a")
	s.post("/v1/actions", good).object(201)
	for _, tc := range []struct {
		body, code, field string
		status            int
	}{
		{"", "malformed_json", "", 400},
		{good + good, "malformed_json", "", 400},
		{strings.Replace(good, "ASSERT", "SHOUT", 1), "invalid_action", "/action_type", 400},
		{strings.Replace(good, "{", `{"pad":"`+strings.Repeat("x", schema.MaxActionSize)+`",`, 1), "too_large", "", 413},
		{strings.Replace(good, `"a"`, `"b"`, 1), "bad_signature", "/signature", 422},
		{s.sign(bob, "a"), "id_conflict", "/action_id", 409},
		{s.sign(bob, "b", "a", "absent"), "unknown_reference", "/dependencies/1", 422},
	} {
		refusal := s.post("/v1/actions", tc.body).problem(tc.status, tc.code)
		if refusal.text("field") != tc.field || (refusal.text("message") != "") != (tc.code == "bad_signature") {
			t.Errorf("%s: %v", tc.code, refusal.members)
		}
	}
	s.get("/v1/actions").object(200).list("items", 2)
}

func TestAwkwardIDs(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for i, id := range []string{"/", "//", "a//b", "a/../b", "../a", "...", "batch", "proof", "x", "x/proof", "/proof", "%", "%2F", "?", "#", "a b+c", "a;b&c=d", "*", `\`, "é/日本/🙂"} {
		s.post("/v1/actions", s.sign(alice, id)).object(201)
		s.post("/v1/actions", s.sign(bob, fmt.Sprint(i), id)).object(201)
		// Clients differ in what they escape.
		for _, segment := range []string{url.PathEscape(id), strings.NewReplacer("%", "%25", "/", "%2f", "?", "%3f", " ", "%20").Replace(id)} {
			s.get("/v1/actions/"+segment).object(200).object("action").has("action_id", id)
			if proof := must.Get(merkle.ParseProofFile(s.get("/v1/actions/"+segment+"/proof").is(200, textType)))(t); proof.Index != uint64(1+2*i) {
				t.Errorf("%q: a proof of entry %d", id, proof.Index)
			}
		}
		s.get("/v1/actions?depends_on="+url.QueryEscape(id)).object(200).list("items", 1)[0].has("index", 2+2*i)
	}
}

// chunked hides a body's length from net/http.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func TestBodyForms(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	pretty := jsontext.Value(s.sign(alice, "pretty"))
	must.Do(t, pretty.Indent())
	s.with("Content-Type", "application/x-www-form-urlencoded").post("/v1/actions", s.sign(alice, "a=b&c")).object(201).has("action_id", "a=b&c")
	s.post("/v1/actions", "\ufeff"+strings.ReplaceAll(string(pretty), "\n", "\r\n")+"\r\n").object(201)
	// The room for a chunked body starts at 2 KiB, and doubles.
	for _, size := range []int{2047, 2048, 2049, 100_000} {
		s.do("POST", "/v1/actions", chunked(fmt.Sprintf("%*s", size, s.sign(alice, fmt.Sprint(size))))).object(201)
	}
}

func TestOversizedBodies(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	pad := func(body string, size int) string { return strings.Repeat(" ", size-len(body)) + body }
	const grant = `{"name":"n","scopes":["read"]}`
	s.post("/v1/tokens", pad(grant, 1<<20)).object(201)
	s.do("POST", "/v1/tokens", chunked(pad(grant, 1<<20))).object(201)
	over := pad(s.sign(alice, "a"), schema.MaxRequestSize+1)
	s.do("POST", "/v1/actions/batch", chunked(over)).problem(413, "too_large")
	// A stated length is refused before any of the body is asked for.
	for _, path := range []string{"/v1/actions", "/v1/actions/batch"} {
		response, _ := s.announce(path, len(over))
		if response != "HTTP/1.1 413 Request Entity Too Large" {
			t.Errorf("%s: %s", path, response)
		}
	}
}

func TestCrowdOfBodiesIsTurnedAway(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.do("POST", "/v1/actions", chunked(strings.Repeat("x", 10_000))).problem(400, "malformed_json")
	release, ok := s.FillBodyPool()
	if !ok {
		t.Fatal("a request that has ended still holds room")
	}
	busy := s.post("/v1/actions", s.sign(alice, "a"))
	busy.problem(503, "unavailable")
	busy.hasHeader("Retry-After", "1")
	release()
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
}

func TestBatchForms(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for i, form := range []string{"%s\n%s\n%s\n", "\ufeff%s\r\n\r\n%s\r\n%s", "[%s,%s,%s]", "\ufeff [\n%s ,\n%s ,\n%s\n]\n"} {
		early, late := fmt.Sprint("early", i), fmt.Sprint("late", i)
		actions := []any{s.sign(alice, late, early), s.sign(bob, early), s.sign(alice, "in every batch")}
		results := s.post("/v1/actions/batch", fmt.Sprintf(form, actions...)).object(200).named("checkpoint", "results").list("results", 3)
		results[1].named("action_id", "index", "received_at").has("action_id", early)
		results[0].has("action_id", late).has("index", results[1].members["index"].(float64)+1)
		results[2].has("index", 3)

		proved := s.post("/v1/actions/batch?proofs=true", fmt.Sprintf(form, actions...)).object(200)
		for position, result := range proved.list("results", 3) {
			s.proves(proved.text("checkpoint"), actions[position].(string), result)
		}
	}
}

func TestRefusedBatches(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	good, dangling := s.sign(alice, "a"), s.sign(alice, "b", "absent")
	type failure struct {
		position int
		code     string
	}
	for _, tc := range []struct {
		members []string
		status  int
		want    []failure
	}{
		{[]string{good, s.sign(bob, "a"), dangling}, 409, []failure{{1, "id_conflict"}, {2, "unknown_reference"}}},
		{[]string{dangling, "{}", good, "{"}, 400, []failure{{1, "invalid_action"}, {3, "malformed_json"}}},
		{[]string{s.sign(alice, "x", "y"), s.sign(alice, "y", "x"), good}, 422, []failure{{0, "dependency_cycle"}, {1, "dependency_cycle"}}},
	} {
		refusal := s.post("/v1/actions/batch", strings.Join(tc.members, "\n")).problem(tc.status, tc.want[0].code)
		for i, member := range refusal.list("errors", len(tc.want)) {
			if member.has("position", tc.want[i].position).has("code", tc.want[i].code).text("detail") == "" {
				t.Errorf("no detail in %v", member.members)
			}
		}
	}
	s.post("/v1/actions/batch", "[]").problem(400, "bad_request")
	s.post("/v1/actions/batch", strings.Repeat(good, schema.MaxBatch+1)).problem(413, "too_large")
	s.get("/v1/actions/a").problem(404, "not_found")
}
