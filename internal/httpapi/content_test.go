package httpapi_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// holding returns an ASSERT of Alice's, in the run "run", that has the hash of c.
func (s site) holding(id string, c *schema.Content) *schema.Signed {
	s.t.Helper()
	return must.Get(schema.Sign(schema.Action{
		ID: id, Type: schema.Assert, Agent: alice.DID(), Timestamp: schema.FormatTime(now), RunID: "run", ContentHash: c.Hash(), Salted: c.Salt != nil,
	}, alice, s.Server.Ledger.Info().Origin))(s.t)
}

// saying is holding, as a submission with c attached.
func (s site) saying(id string, c *schema.Content) string {
	action := s.holding(id, c)
	action.Attached = c // unchecked, so that it can be too large
	return string(action.Submission())
}

func contentPath(id string) string { return "/v1/actions/" + url.PathEscape(id) + "/content" }

func (s site) put(id string, c *schema.Content) answer {
	s.t.Helper()
	return s.with(api.SaltHeader, hex.EncodeToString(c.Salt)).do("PUT", contentPath(id), bytes.NewReader(c.Data))
}

func (s site) serves(id string, c *schema.Content) {
	s.t.Helper()
	got := s.get(contentPath(id))
	if got.hasHeader(api.SaltHeader, hex.EncodeToString(c.Salt)); !bytes.Equal(got.is(200, binaryType), c.Data) {
		s.t.Errorf("%s is %.100q", id, got.body)
	}
}

func TestContentComesBackAsItWasSent(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for i, text := range []string{"", "<script>", "\ufeff{}\r\n", "\xff\x00\xfe"} {
		for j, c := range []*schema.Content{{Data: []byte(text)}, schema.Salted([]byte(text))} {
			id := func(how string) string { return fmt.Sprint(how, "/", i, "/", j) }
			s.post("/v1/actions", s.saying(id("alone"), c)).object(201).has("content", "stored")
			batch := s.saying(id("batch"), c) + string(s.holding(id("put"), c).Bytes()) + string(s.holding(id("again"), c).Bytes())
			s.post("/v1/actions/batch", batch).object(200).list("results", 3)[0].has("content", "stored")
			s.get(contentPath(id("put"))).problem(404, "content_not_stored")
			s.put(id("put"), c).object(200).has("content", "stored")
			s.post("/v1/actions", s.saying(id("again"), c)).object(200).has("content", "stored")
			for _, how := range []string{"alone", "batch", "put", "again"} {
				s.serves(id(how), c)
			}
		}
	}
	s.get("/v1/actions/put%2F0%2F0").object(200).has("content", map[string]any{"status": "stored", "text": ""})
	s.get("/v1/actions/put%2F3%2F0").object(200).has("content", map[string]any{"status": "stored", "base64": "/wD+"})
}

func TestContentAtTheLimit(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	over := schema.Salted(bytes.Repeat([]byte("x"), schema.MaxContentSize+1))
	most := schema.Salted(over.Data[1:])
	s.post("/v1/actions", s.saying("posted", most)).object(201)
	s.post("/v1/actions", s.saying("over", over)).problem(413, "too_large").has("field", "/content")
	s.post("/v1/actions", string(s.holding("put", most).Bytes())).object(201)
	s.do("PUT", contentPath("put"), chunked(string(over.Data))).problem(413, "too_large")
	s.put("put", most).object(200)
	s.Restart()
	s.serves("posted", most)
	s.serves("put", most)
}

func TestRefusedPuts(t *testing.T) {
	s, c := newSite(t, httpapi.Options{}), schema.Salted([]byte("yes"))
	s.post("/v1/actions", string(s.holding("a", c).Bytes())).object(201)
	s.put("absent", c).problem(404, "not_found")
	s.put("a", &schema.Content{Data: c.Data}).problem(422, "content_mismatch").has("field", "/content/salt")
	s.put("a", &schema.Content{Data: c.Data, Salt: c.Salt[1:]}).problem(400, "invalid_action").has("field", "/content/salt")
	s.grant(api.ScopeAppend, bob.DID()).put("a", c).problem(403, "forbidden")
	if detail := s.grant(api.ScopeAppend).put("a", schema.Salted(c.Data)).problem(422, "content_mismatch").text("detail"); strings.Contains(detail, c.Hash()) {
		t.Errorf("a token that cannot read learns the hash: %s", detail)
	}
	s.get("/v1/actions/a").object(200).has("content", map[string]any{"status": "never_stored"})

	s.put("a", c).object(200)
	s.post("/v1/statements", `{"action_id":"erasure","statement":{"type":"content.erase","run_id":"run"}}`).object(201)
	s.put("a", c).problem(410, "content_erased")
	s.post("/v1/actions", s.saying("a", c)).object(200).has("content", "erased")
	s.get(contentPath("a")).problem(410, "content_erased")
	s.get("/v1/actions/a").object(200).has("content", map[string]any{"status": "erased", "erased_by": "erasure"})
}

func TestContentTakesItsScopeOnEveryRoute(t *testing.T) {
	for _, publicRead := range []bool{false, true} {
		s, c := newSite(t, httpapi.Options{PublicRead: publicRead}), schema.Salted([]byte("the secret"))
		s.post("/v1/actions", s.saying("a", c)).object(201)
		doubt := schema.Action{ID: "doubt", Type: schema.Challenge, Agent: bob.DID(), Timestamp: schema.FormatTime(now), TargetID: "a", ReasonHash: c.Hash(), Salted: true}
		s.post("/v1/actions", string(must.Get(schema.Sign(doubt, bob, s.Server.Ledger.Info().Origin))(t).Bytes())).object(201)
		s.put("doubt", c).object(200)
		shows := func(body []byte) bool {
			return bytes.Contains(body, c.Data) || bytes.Contains(body, hex.AppendEncode(nil, c.Salt))
		}
		strangers, shown := []site{s.as(""), s.as("pocc_wrong"), s.grant(api.ScopeRead), s.grant(api.ScopeAppend)}, 0
		for route, rule := range contract {
			if methodsOf(route)[0] != "GET" {
				continue
			}
			path := strings.NewReplacer("pocc:genesis", "a", "000.p/1", "000.p/3", "feed?after=1", "feed?after=0&run=run").Replace(rule.path)
			read := func(caller site, query string) []byte {
				if route == "GET /v1/feed" {
					return caller.firstEvent(path + "&" + query)
				}
				return caller.get(path + "?" + query).body
			}
			for _, query := range []string{"", "content=true", "proofs=true"} {
				for _, stranger := range strangers {
					if body := read(stranger, query); shows(body) {
						t.Errorf("%s?%s gave %s", path, query, body)
					}
				}
			}
			if shows(read(s, "content=false")) {
				t.Errorf("%s ignores content=false", path)
			}
			if shows(read(s, "")) {
				shown++
			}
		}
		if shown != 10 {
			t.Errorf("an admin gets content on %d routes", shown)
		}
		s.grant(api.ScopeRead).get("/v1/actions?content=true").problem(403, "forbidden")
	}
}

func TestStatementsAreSafeToRetry(t *testing.T) {
	var options httpapi.Options
	var ticks atomic.Int64
	options.Ledger.Now = func() time.Time { return now.Add(time.Duration(ticks.Add(1))*time.Millisecond - time.Minute) }
	s := newSite(t, options)
	s.post("/v1/actions", s.sign(alice, "ahead")).object(201) // of the ledger's clock
	for _, draft := range []string{
		`{"action_id":"dated","timestamp":"` + schema.FormatTime(now) + `","statement":{"type":"content.erase","agent_id":"` + alice.DID() + `"}}`,
		`{"action_id":"undated","statement":{"type":"content.erase","agent_id":"` + alice.DID() + `"}}`,
		`{"action_id":"by action","statement":{"type":"content.erase","target_action_id":"ahead"}}`,
		`{"action":{"action_id":"reasoned","statement":{"type":"content.erase","agent_id":"` + alice.DID() + `"}},"content":{"text":"on request"}}`,
	} {
		first := s.post("/v1/statements", draft).object(201)
		first.object("action").has("agent_id", s.Authority.DID())
		s.post("/v1/statements", draft).object(200).has("index", first.members["index"]).has("action", first.members["action"])
	}
	s.get("/v1/actions/reasoned").object(200).object("content").has("text", "on request")
	s.post("/v1/statements", `{"action_id":"undated","statement":{"type":"content.erase","target_action_id":"ahead"}}`).problem(409, "id_conflict")
}

func TestTheAuthoritySignsOnlyItsOwnStatements(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, draft := range []string{
		`{"type":"ledger.retire"}`, `{"content_hash":"` + schema.HashOf(nil) + `"}`, `{"action_type":"REASON","reasoning_hash":"` + schema.HashOf(nil) + `"}`,
		`{"agent_id":"planner","statement":{"type":"ledger.retire"}}`, `{"action":{},"content":{"text":"a claim"}}`,
	} {
		s.post("/v1/statements", draft).problem(400, "invalid_action").has("field", "/statement")
	}
	s.post("/v1/statements", `{"statement":{"type":"content.erase","target_action_id":"absent"}}`).problem(422, "unknown_reference")
	s.post("/v1/statements", `{"statement":{"type":"content.erase","run_id":"misspelt"}}`).problem(404, "not_found")
	s.post("/v1/statements", `{"statement":{"type":"content.erase","before":"2199-01-01T00:00:00Z"}}`).problem(400, "bad_request").has("field", "/statement/before")
	s.get("/v1/actions").object(200).list("items", 1)
}

func TestSendingContentDoesNotTellWhetherAReceiptExists(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	draft := `{"action_id": "pocc:receipt:1", "statement": {"type": "agent.clear", "agent_id": "` + alice.DID() + `"}}`
	must.Get(s.Server.Ledger.StateIf([]byte(draft), nil))(t)
	guess := &schema.Content{Data: []byte("A guess")}
	for _, writer := range []site{s.grant(api.ScopeAppend), s.grant(api.ScopeAppend, alice.DID())} {
		logged, absent := writer.put("pocc:receipt:1", guess), writer.put("pocc:receipt:2", guess)
		if logged.problem(403, "forbidden").text("detail") != absent.problem(403, "forbidden").text("detail") {
			t.Errorf("%s differs from %s", logged.body, absent.body)
		}
	}
	s.put("pocc:receipt:2", guess).problem(404, "not_found")
}
