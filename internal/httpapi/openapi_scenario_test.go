package httpapi_test

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// A tour visits every operation. It checks little but statuses, and leaves the rest to the referee.
type tour struct {
	site
	referee        *referee
	remote         *book.Remote
	planner, coder *client.Agent
}

func TestOpenAPIHoldsForEveryAnswer(t *testing.T) {
	t.Parallel()
	s, r := newRefereedSite(t, 1)
	ledger := s.Dial()
	tour := tour{s.with("Content-Type", "application/json"), r, must.Get(book.NewRemote(s.Config))(t), ledger.Named("planner", alice), ledger.Named("coder", bob)}
	for _, stop := range []func(){
		tour.enroll, tour.act, tour.append, tour.ask, tour.follow, tour.register, tour.stamps, tour.passports, tour.board, tour.access, tour.browse,
	} {
		stop()
	}
	for _, op := range r.operations {
		for status := range r.in(op.part, "responses") {
			if status < "400" && !r.seen[op.id+" "+status] {
				t.Errorf("the tour gets no %s from %s", status, op.id)
			}
		}
	}
}

func (s tour) expect(status int, targets ...string) {
	s.t.Helper()
	for _, target := range targets {
		if got := s.get(target); got.status != status {
			s.t.Errorf("%s: got %d, want %d: %.300s", target, got.status, status, got.body)
		}
	}
}

// twice sends a request that is safe to repeat.
func (s tour) twice(target, body string) object {
	s.t.Helper()
	s.post(target, body).object(201)
	return s.post(target, body).object(200)
}

func (s tour) enroll() {
	ctx, desk := s.t.Context(), enroll.Client{Remote: s.remote}
	must.Get(desk.Register(ctx, "planner", alice, ""))(s.t)
	must.Get(desk.Register(ctx, "coder", bob, must.Get(desk.Invite(ctx, "coder", time.Hour))(s.t).Invitation))(s.t)
	must.Get(desk.Heartbeat(ctx, "coder", bob))(s.t)
	s.post("/api/invitations", `{"agent_id":"coder"}`).problem(409, "id_conflict")
	s.as("").post("/api/register", `{"agent_id":"other"}`).problem(401, "unauthorized")
	s.post("/api/heartbeat", `{"agent_id":"coder","nonce":"old"}`).problem(422, "bad_challenge")
}

// act logs a run with every type of action.
func (s tour) act() {
	record := func(agent *client.Agent, id string, what client.Draft, options ...client.Option) *client.Record {
		return must.Get(agent.Record(s.t.Context(), what, append(options, client.WithID(id), client.InRun("run"))...))(s.t)
	}
	text := client.Text("words")
	claim := record(s.coder, "claim", client.Assert(text), client.Reporting("tool", "grep"), client.Metadata(part{"model": "m-1"}))
	challenge := record(s.planner, "challenge", client.Challenge(claim, client.Bytes([]byte{0xff})))
	revision := record(s.coder, "a/revision", client.Revise(claim, text), client.DependsOn(challenge))
	task := record(s.planner, "task", client.Delegate("coder", text), client.Deadline(time.Now().Add(time.Hour)))
	record(s.coder, "promise", client.Commit(client.Hash(schema.HashOf(nil)), part{"tests": "pass"}), client.Beneficiary("planner"))
	reason := record(s.coder, "reason", client.Reason(text), client.DependsOn(revision))
	record(s.coder, "done", client.Fulfill(task, text), client.DependsOn(reason))
	record(s.planner, "end", client.CloseRun(schema.Failed), client.DependsOn(record(s.planner, "review", client.Review(task, schema.Rejected))))
}

func (s tour) append() {
	carol := identity.KeyFromSeed([32]byte{3})
	first, limited := s.sign(carol, "first"), s.grant(api.ScopeAppend, "coder")
	s.twice("/v1/actions?witnessed=true", first)
	s.post("/v1/actions/batch?proofs=true", `[`+first+`,{"action":`+s.sign(carol, "second")+`,"content":{"text":""}}]`).object(200)
	s.with("Content-Type", "application/jsonl").post("/v1/actions/batch", first+"\n").object(200)
	s.post("/v1/actions/batch", first+s.sign(carol, "third", "absent")).problem(422, "unknown_reference")
	s.post("/v1/actions", `{`).problem(400, "malformed_json")
	s.post("/v1/actions", `{}`).problem(400, "invalid_action")
	s.post("/v1/actions", `{"metadata":"`+strings.Repeat("a", schema.MaxActionSize)+`"}`).problem(413, "too_large")
	s.post("/v1/actions", s.sign(carol, "claim")).problem(409, "id_conflict")
	s.post("/v1/actions", strings.Replace(first, "first", "forged", 1)).problem(422, "bad_signature")
	late := must.Get(s.coder.Sign(client.Fulfill(must.Get(s.Dial().Get(s.t.Context(), "task"))(s.t), client.Text("again"))))(s.t)
	s.post("/v1/actions", string(late.Bytes())).problem(422, "already_closed")
	limited.post("/v1/actions", first).problem(403, "forbidden")

	bytes := s.with("Content-Type", "application/octet-stream")
	s.get("/v1/actions/first/content").problem(404, "content_not_stored")
	bytes.do("PUT", "/v1/actions/first/content", strings.NewReader("other")).problem(422, "content_mismatch")
	bytes.do("PUT", "/v1/actions/first/content", nil).object(200)
	s.expect(200, "/v1/content", "/v1/content?action=first", "/v1/content?agent="+carol.DID(), "/v1/content?before=2020-01-01T00:00:00.000Z")
	s.expect(404, "/v1/content?run=absent")
	s.post("/v1/backups", "").object(200)
	s.twice("/v1/statements", `{"action_id":"erasure","statement":{"type":"content.erase","target_action_id":"first"}}`)
	s.post("/v1/statements", `{"action":{"statement":{"type":"key.revoke","key":"`+carol.DID()+`"}},"content":{"text":"lost"}}`).object(201)
	s.post("/v1/statements", `{"statement":{"type":"content.erase","run_id":"absent"}}`).problem(404, "not_found")
	s.expect(410, "/v1/actions/first/content")
	s.expect(200, "/v1/actions/claim/content", "/v1/agents/"+carol.DID())

	release, _ := s.FillBodyPool()
	defer release()
	s.post("/v1/actions", first).problem(503, "unavailable")
}

func (s tour) ask() {
	must.Get(s.remote.Post(s.t.Context(), "v1/checkpoints", "text/plain", []byte(s.Server.Ledger.Checkpoint().Note)))(s.t)
	must.Get(s.remote.PostJSON(s.t.Context(), "v1/clock", api.Clock{Time: s.Server.Ledger.Info().Time}))(s.t)
	s.expect(200,
		"/v1/actions?limit=2&proofs=true", "/v1/actions/a%2Frevision?proofs=true&witnessed=true", "/v1/actions/claim/proof",
		"/v1/actions/claim/state", "/v1/actions/task/state", "/v1/actions/end/lineage?depth=2", "/v1/actions/claim/impact",
		"/v1/agents", "/v1/agents/coder", "/v1/agents/coder/inbox", "/v1/runs", "/v1/runs/run", "/v1/report", "/v1/witnesses",
		"/checkpoint", "/v1/proofs/inclusion?index=0&size=1", "/v1/proofs/consistency?from=1&to=3", "/v1/proofs/consistency?from=3&to=3",
		"/tile/0/000.p%2F1", "/tile/entries/000.p%2F1")
	s.expect(404,
		"/v1/actions/absent", "/v1/actions/absent/proof", "/v1/actions/absent/state", "/v1/actions/absent/lineage", "/v1/actions/absent/content",
		"/v1/agents/absent", "/v1/runs/absent", "/v1/report?run=absent", "/v1/bundle?run=absent", "/tile/0/001", "/tile/entries/001")
	s.expect(400, "/v1/proofs/inclusion?index=1&size=1", "/v1/bundle")
	s.grant(api.ScopeRead).get("/v1/actions?content=true").problem(403, "forbidden")
}

func (s tour) follow() {
	feed := s.send("GET", "/v1/feed?after=0&proofs=true", nil)
	defer feed.Body.Close()
	singleRead := s.referee.find("GET", "/v1/actions/claim").where("responses", "200", "content", "application/json", "schema")
	for lines := bufio.NewScanner(feed.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			must.Get(s.referee.validate([]byte(data), singleRead...))(s.t)
			return
		}
	}
	s.t.Error("the feed has no event")
}

func (s tour) register() {
	register := anchor.Client{Remote: s.remote}
	submission := anchor.Submission{Bundle: s.get("/v1/bundle?run=run&witnessed=true").is(200, "application/zip"), Agent: "planner", Product: "builder"}
	for range 2 {
		_, _, err := register.Anchor(s.t.Context(), submission)
		must.Do(s.t, err)
	}
	if _, _, err := register.Anchor(s.t.Context(), anchor.Submission{Bundle: []byte("no zip")}); err == nil {
		s.t.Error("the register takes what is no bundle")
	}
	id := s.twice("/api/v1/attestations", `{"agent_id":"coder"}`).text("proof_record_id")
	s.post("/api/v1/attestations", `{"agent_id":"absent"}`).problem(422, "unknown_agent")
	s.expect(200, "/api/v1/records/"+id, "/record/"+id, "/api/v1/records/"+id+"/verify")
	s.post("/api/v1/records/"+id+"/revoke", `{"reason":"shared"}`).object(200)
	s.expect(200, "/api/v1/records?limit=1", "/api/v1/records/"+id+"/verify")
	s.expect(404, "/api/v1/records/absent", "/record/absent", "/api/v1/records/absent/verify")
}

func (s tour) stamps() {
	id := s.twice("/api/v1/stamps", `{"agent_id":"coder","criteria":"tested","request_id":"once"}`).text("proofstamp_id")
	s.post("/api/v1/stamps", `{"agent_id":"absent","criteria":"tested"}`).problem(422, "unknown_agent")
	s.expect(200, "/api/v1/stamps/"+id, "/api/v1/records")
	s.post("/api/v1/stamps/"+id+"/revoke", `{"reason":"shared"}`).object(200)
	s.expect(404, "/api/v1/stamps/absent")
	s.expect(200, "/api/v1/keys/"+bob.DID())
	s.expect(400, "/api/v1/keys/coder")
}

func (s tour) passports() {
	ctx, issuer := s.t.Context(), passport.Client{Remote: s.remote}
	s.expect(200, "/api/passport?revoked=1", "/api/passport?score=coder", "/.well-known/jwks.json", "/agent-passport-spec.json")
	s.expect(404, "/api/passport?agent_id=coder")
	claims := passport.Claims{Languages: []string{"en"}, Pricing: map[string]float64{"per_task": 0.99}}
	must.Get(issuer.Revoke(ctx, must.Get(issuer.Issue(ctx, "coder", bob, claims, time.Hour))(s.t).ID, "shared", bob))(s.t)

	// The least that the document allows is enough for the server.
	application := part{"agent_id": "coder", "nonce": s.get("/api/challenge?agent_id=coder").object(200).text("nonce")}
	spell := func() string { return string(must.Get(json.Marshal(application, json.Deterministic(true)))(s.t)) }
	application["signature"] = hex.EncodeToString(bob.Sign([]byte("pocc-passport-request/v1\n" + spell())))
	id := s.twice("/api/passport", spell()).text("passport_id")
	s.expect(200, "/api/passport?verify="+id, "/api/passport?agent_id=coder", "/api/passport?revoked=1")
	s.grant(api.ScopeAppend).post("/api/passport?action=revoke", `{"passport_id":"`+id+`","reason":"spite"}`).problem(403, "forbidden")
	s.post("/api/passport?action=revoke", `{"passport_id":"`+id+`","reason":"shared"}`).object(200)
}

func (s tour) board() {
	ctx, board := s.t.Context(), receipt.Client{Remote: s.remote}
	s.expect(200, "/api/tasks", "/api/receipts?agent_id=coder", "/api/agent-card?agent_id=planner", "/.well-known/agent-community.json")
	s.twice("/api/tasks", `{"title":"Tidy up","grace_seconds":60,"nonce":"`+receipt.NewNonce()+`"}`)
	task := must.Get(board.Post(ctx, s.planner, schema.Posting{Title: "Add", Payment: part{"amount": 5}}, client.Text("17 and 25")))(s.t)
	must.Do(s.t, board.Claim(ctx, s.coder, task))
	must.Do(s.t, board.Deliver(ctx, s.coder, task, []byte("42")))
	s.expect(404, fmt.Sprint("/api/receipts/", task.ID), "/api/tasks/0", "/api/agent-card?agent_id=absent")
	confirmed := must.Get(board.Confirm(ctx, s.planner, must.Get(board.Task(ctx, task.ID))(s.t), 2))(s.t)
	must.Get(s.planner.Record(ctx, client.Challenge(must.Get(s.Dial().Get(ctx, confirmed.ID))(s.t), client.Text("It is wrong"))))(s.t)
	s.expect(200, "/api/tasks?limit=1", "/api/receipts?agent_id=coder", "/api/agent-card?agent_id=coder", "/v1/actions?limit=1000")
}

func (s tour) access() {
	token := "/v1/tokens/" + s.post("/v1/tokens", `{"name":"reader","scopes":["read"]}`).object(201).text("id")
	slow := s.post("/v1/tokens", `{"name":"slow","scopes":["append"],"rate":1}`).object(201).text("token")
	s.as(slow).post("/v1/actions/batch", strings.Repeat("{}", schema.MaxBatch)).problem(400, "invalid_action")
	s.as(slow).post("/v1/actions", "{}").problem(429, "rate_limited")
	s.expect(200, "/v1/tokens")
	s.do("DELETE", token, nil).object(200)
	s.do("DELETE", token, nil).problem(404, "not_found")

	_, fragment, _ := strings.Cut(s.do("POST", "/v1/links", nil).object(201).text("link"), "?")
	signIn := `{"code":"` + must.Get(url.ParseQuery(fragment))(s.t).Get("code") + `"}`
	s.as(s.post("/v1/sessions", signIn).object(201).text("token")).do("DELETE", "/v1/sessions", nil).object(200)
	s.post("/v1/sessions", signIn).problem(401, "unauthorized")
}

func (s tour) browse() {
	s.expect(200, "/v1/ledger", "/healthz", "/readyz", "/metrics", "/v1/openapi.json", "/v1/schemas/", "/v1/schemas/action.json",
		"/explorer/", "/explorer/main.js", "/explorer/base.css", "/explorer/icon.svg")
	s.expect(302, "/", "/explorer")
	s.expect(404, "/v1/schemas/absent", "/explorer/absent")
}
