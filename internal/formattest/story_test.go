package formattest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// A story fills a ledger with every type of action and of statement.
type story struct {
	t                        *testing.T
	client                   *client.Client
	remote                   *book.Remote
	planner, coder, operator *client.Agent
	// paths are the reads that show what it has done.
	paths []string
}

func tell(t *testing.T, l *ledgertest.Ledger) (paths []string) {
	s := &story{t: t, client: l.Dial(), remote: must.Get(book.NewRemote(l.Config))(t)}
	for _, chapter := range []func(){s.keys, s.claims, s.tasks, s.erasures, s.reports, s.issues, s.board} {
		chapter()
	}
	return s.paths
}

func (s *story) act(agent *client.Agent, id string, what client.Draft, options ...client.Option) *client.Record {
	s.t.Helper()
	return must.Get(agent.Record(s.t.Context(), what, append(options, client.WithID(id))...))(s.t)
}

func (s *story) show(paths ...string) { s.paths = append(s.paths, paths...) }

func seeded(seed byte) *identity.Key { return identity.KeyFromSeed([32]byte{seed}) }

func (s *story) keys() {
	desk := enroll.Client{Remote: s.remote}
	must.Get(desk.Register(s.t.Context(), "planner", seeded(1), ""))(s.t)
	must.Get(desk.Register(s.t.Context(), "coder", seeded(2), ""))(s.t)
	s.act(s.client.Named("coder", seeded(2)), "rotation", client.Rotate(coderKey))
	must.Get(desk.Heartbeat(s.t.Context(), "coder", coderKey))(s.t)
	s.planner, s.coder = s.client.Named("planner", seeded(1), client.InRun("run")), s.client.Named("coder", coderKey, client.InRun("run"))
	s.operator = s.client.Authority()

	stolen := s.act(s.client.Agent(seeded(4)), "stolen", client.Assert(client.Text("Pay me")))
	s.act(s.operator, "revocation", client.Revoke(seeded(4).DID(), stolen.ReceivedAt.Add(-time.Hour)), client.Because(client.Text("It leaked")))
	s.show("/v1/agents/coder", "/v1/agents/"+seeded(4).DID(), "/v1/actions?agent=planner&content=false&limit=3")
}

func (s *story) claims() {
	claim := s.act(s.coder, "claim", client.Assert(client.Text("Die Größe ist 42 ✓")), client.Reporting("tool", "grep"), client.Label("Coder"),
		client.Trace(strings.Repeat("ab", 16), strings.Repeat("cd", 8)), client.Metadata(map[string]any{"model": "m-1", "share": 0.25}), client.LogWithin(time.Hour))
	challenge := s.act(s.planner, "challenge", client.Challenge(claim, client.Bytes([]byte{0, 0xff, 0xfe})))
	revision := s.act(s.coder, "a/revision", client.Revise(claim, client.Text(strings.Repeat("It is 43. ", 1000))), client.DependsOn(challenge))
	s.act(s.planner, "resolution", client.Resolve(challenge, schema.Upheld))
	s.act(s.coder, "unsalted", client.Assert(client.Unsalted([]byte("Anyone can hash this"))))
	s.act(s.coder, "hash-only", client.Assert(client.Hash(schema.HashOf([]byte("never sent")))))
	s.act(s.coder, "empty", client.Assert(client.Text("")))
	s.act(s.planner, "dispute", client.Challenge(s.act(s.coder, "reason", client.Reason(client.Text("So it is odd")), client.DependsOn(revision)), client.Text("No")))
	s.show("/v1/actions/claim/state", "/v1/actions/claim/impact?content=false", "/v1/actions/claim/proof", "/v1/actions?status=superseded",
		"/v1/actions?trace="+strings.Repeat("ab", 16), "/v1/actions?hash="+schema.HashOf([]byte("never sent")), "/v1/actions?type=CHALLENGE",
		fmt.Sprint("/v1/actions/claim?as_of=", revision.Index))
}

func (s *story) tasks() {
	text, due := client.Text("Add them up"), client.Deadline(time.Now().Add(time.Hour))
	task := s.act(s.planner, "task", client.Delegate("coder", text), due)
	s.act(s.coder, "part", client.Delegate("planner", text), client.Under(task), due)
	s.act(s.coder, "done", client.Fulfill(task, client.Text("42")), client.DependsOn(client.ID("reason")))
	review := s.act(s.planner, "review", client.Review(task, schema.Accepted))
	promise := s.act(s.coder, "promise", client.Commit(text, map[string]any{"tests": "pass"}), client.Beneficiary("planner"))
	s.act(s.coder, "failure", client.CloseTask(promise, schema.Failed))
	s.act(s.coder, "taken", client.Claim(s.act(s.planner, "open-task", client.Delegate(schema.Offer, text), due)))
	s.act(s.planner, "end", client.CloseRun(schema.Succeeded), client.DependsOn(review))
	s.show("/v1/actions/task/state", "/v1/actions/end/lineage?content=false", "/v1/agents/coder/inbox", "/v1/runs/run?content=false", "/v1/actions?status=open")
}

func (s *story) erasures() {
	secret := client.Text("To be forgotten")
	s.act(s.operator, "erase-one", client.Erase(s.act(s.coder, "erased", client.Assert(secret))))
	s.act(s.coder, "erased-with-run", client.Assert(secret), client.InRun("private"))
	s.act(s.operator, "erase-run", client.EraseRun("private"))
	s.act(s.operator, "erase-agent", client.EraseAgent(seeded(4).DID()))
	s.act(s.operator, "erase-old", client.EraseBefore(time.Now().Add(-time.Hour)))
}

func (s *story) reports() {
	detector := schema.Statement{Type: schema.DetectorAppoint, Agent: "planner", Category: schema.PaymentFraud}
	s.act(s.operator, "appointment", client.State(detector))
	detector.Type = schema.DetectorDismiss
	s.act(s.operator, "dismissal", client.State(detector))
	s.act(s.planner, "report", client.Report("coder", schema.Malicious))
	s.act(s.operator, "clearing", client.State(schema.Statement{Type: schema.AgentClear, Agent: "coder"}))
	s.act(s.planner, "handshake", client.State(schema.Statement{Type: schema.HandshakeResult, Outcome: schema.Succeeded, Tier: "T1", Key: coderKey.DID()}))
}

// issues leaves one of each kind in force, and one revoked.
func (s *story) issues() {
	ctx, register, stamps, passports := s.t.Context(), anchor.Client{Remote: s.remote}, handshake.StampClient{Remote: s.remote}, passport.Client{Remote: s.remote}
	for agent, key := range map[string]*identity.Key{"planner": seeded(1), "coder": coderKey} {
		record := must.Get(register.Attest(ctx, agent))(s.t).ID
		stamp := must.Get(stamps.Issue(ctx, handshake.StampRequest{Agent: agent, Criteria: "tested"}))(s.t).ID
		held := must.Get(passports.Issue(ctx, agent, key, passport.Claims{Languages: []string{"en"}, Pricing: map[string]float64{"per_task": 0.99}}, time.Hour))(s.t).ID
		if agent == "planner" {
			must.Get(register.Revoke(ctx, record, "shared"))(s.t)
			must.Get(stamps.Revoke(ctx, stamp, "shared"))(s.t)
			must.Get(passports.Revoke(ctx, held, "shared", key))(s.t)
		}
		s.show("/api/v1/records/"+record, "/api/v1/stamps/"+stamp, "/api/passport?verify="+held)
	}
	s.show("/api/passport?revoked=1", "/api/passport?score=coder", "/.well-known/jwks.json")
}

func (s *story) board() {
	ctx, board := s.t.Context(), receipt.Client{Remote: s.remote}
	s.act(s.coder, "profile", receipt.Profile{Name: "Coder", Skills: []string{"sums"}}.Draft())
	task := must.Get(board.Post(ctx, s.planner, schema.Posting{Title: "Add"}, client.Text("17 and 25")))(s.t)
	must.Do(s.t, board.Claim(ctx, s.coder, task))
	must.Do(s.t, board.Deliver(ctx, s.coder, task, []byte("42")))
	must.Get(board.Confirm(ctx, s.planner, must.Get(board.Task(ctx, task.ID))(s.t), 2))(s.t)
	s.show(fmt.Sprint("/api/tasks/", task.ID), fmt.Sprint("/api/receipts/", task.ID), "/api/agent-card?agent_id=coder")
}
