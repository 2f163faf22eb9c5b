package anchor_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/handshake"
)

// A link leads to a register. It counts requests, and can lose those with one method.
type link struct {
	http.RoundTripper
	losing      atomic.Value
	asked, lost atomic.Int64
}

func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.losing.Load() == r.Method {
		l.lost.Add(1)
		return nil, http.ErrHandlerTimeout
	}
	defer l.asked.Add(1)
	return l.RoundTripper.RoundTrip(r)
}

// linked returns a ledger that attests nobody by itself, the register that it uses, and the link between them.
func linked(t *testing.T) (s, register *site, between *link) {
	t.Parallel()
	s = start(t, httpapi.Options{})
	register = start(t, httpapi.Options{RegisterFor: []*merkle.Policy{s.Config.Policy}})
	between = &link{RoundTripper: register.Config.Transport}
	config := register.Config
	config.Token, config.Transport = register.token(api.ScopeAppend), between
	at := must.Get(anchor.NewClient(config))(t)
	s.reopen(httpapi.Options{Attest: httpapi.Attesting{At: at, Every: time.Millisecond}})
	return s, register, between
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("never came true: ", what)
		}
	}
}

func (s *site) record(id string) anchor.Record { return must.Get(s.registerAs("").Get(ctx, id))(s.t) }

func (s *site) awaitLapse(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		eventually(t, id+" is out of force", func() bool { return s.record(id).Problem("") != "" })
	}
}

func (s *site) reportTheft(did string) {
	s.state(schema.Statement{Type: schema.KeyRevoke, Key: did, StolenSince: schema.FormatTime(noon)})
}

func TestARevocationReachesTheRegisterByItself(t *testing.T) {
	t.Parallel()
	unnamed := identity.KeyFromSeed([32]byte{9})
	for name, test := range map[string]struct {
		agent   string
		rotated bool
		end     func(s *site, first string)
	}{
		"stolen":                {"ann", false, (*site).reportTheft},
		"rotated":               {"ann", false, func(s *site, _ string) { s.rotateAnn() }},
		"recovered":             {"ann", false, func(s *site, _ string) { s.bind("ann") }},
		"rotated to by a thief": {"ann", true, (*site).reportTheft},
		"a did:key":             {unnamed.DID(), false, (*site).reportTheft},
	} {
		t.Run(name, func(t *testing.T) {
			s, register, _ := linked(t)
			s.keys[unnamed.DID()] = unnamed
			first := s.keys[test.agent].DID()
			if test.rotated {
				s.rotateAnn()
			}
			anchored := func(agent string) string {
				return register.anchor(anchor.Submission{Bundle: s.fresh(agent)}).ID
			}
			older, newer, other := anchored(test.agent), anchored(test.agent), anchored("bob")
			stamps := &handshake.StampClient{Remote: register.register().Remote}
			request := handshake.StampRequest{Agent: test.agent, Key: s.keys[test.agent].DID(), Criteria: "Reviewed"}
			stamp, stale := must.Get(stamps.Issue(ctx, request))(t), s.fresh(test.agent)

			test.end(s, first)
			register.awaitLapse(t, older, newer)
			if got := register.ids(anchor.Query{}); len(got) != 3 || register.record(other).Problem("") != "" {
				t.Errorf("the register has %v, and bob's record is %+v", got, register.record(other).Standing)
			}
			if !must.Get(stamps.Get(ctx, stamp.ID))(t).KeyRevoked || register.record(older).StampID != nil {
				t.Error("the stamp for that key is still in force")
			}
			_, err := stamps.Issue(ctx, request)
			wantRefusal(t, err, problem.KeyRevoked, "")
			_, _, err = register.register().Anchor(ctx, anchor.Submission{Bundle: stale})
			wantRefusal(t, err, problem.KeyRevoked, "")
		})
	}
}

func TestANoticeIsRetriedAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		t.Run("losing "+method, func(t *testing.T) {
			s, register, between := linked(t)
			id := register.anchor(anchor.Submission{Bundle: s.fresh("ann")}).ID
			between.losing.Store(method)
			s.reportTheft(s.keys["ann"].DID())
			eventually(t, "it tries", func() bool { return between.lost.Load() > 0 })
			s.Restart()
			before := between.lost.Load()
			eventually(t, "it tries after the restart", func() bool { return between.lost.Load() > before })
			if why := register.record(id).Problem(""); why != "" {
				t.Fatalf("with the link down: %s", why)
			}
			between.losing.Store("")
			register.awaitLapse(t, id)
		})
	}
}

func TestARecordThatIsMadeAfterTheRevocationIsWithdrawn(t *testing.T) {
	s, register, between := linked(t)
	stale := s.fresh("ann")
	between.losing.Store(http.MethodPost)
	s.reportTheft(s.keys["ann"].DID())
	before := between.asked.Load()
	eventually(t, "a whole round has passed", func() bool { return between.asked.Load() > before+4 })
	if between.lost.Load() != 0 {
		t.Error("the register was told of an agent that has no record there")
	}
	between.losing.Store("")
	register.awaitLapse(t, register.anchor(anchor.Submission{Bundle: stale}).ID)
}

func TestAKeyThatAThiefRotatedToGetsNoRecord(t *testing.T) {
	t.Parallel()
	atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
		stolen := s.keys["ann"].DID()
		s.rotateAnn()
		s.reportTheft(stolen)
		_, err := s.register().Attest(ctx, "ann")
		wantRefusal(t, err, problem.KeyRevoked, "--recover")
		_, _, err = register.register().Anchor(ctx, anchor.Submission{Bundle: s.fresh("ann")})
		wantRefusal(t, err, problem.KeyRevoked, "--recover")
		s.bind("ann")
		if why := must.Get(s.register().Attest(ctx, "ann"))(t).Problem(""); why != "" {
			t.Errorf("after the recovery: %s", why)
		}
	})
}

func TestARetiredLedgersRecordsAreNotInForce(t *testing.T) {
	t.Parallel()
	atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
		older := register.anchor(anchor.Submission{Bundle: s.fresh("ann")}).ID
		newer := register.anchor(anchor.Submission{Bundle: s.fresh("bob")}).ID
		var own []string
		if register != s {
			own = append(own, register.anchor(anchor.Submission{Bundle: register.fresh("ann")}).ID)
		}
		s.keys[s.Authority.DID()] = s.Authority
		s.act(s.Authority.DID(), client.Retire(""))
		register.awaitLapse(t, older, newer)
		verdict := register.get("/api/v1/records/" + older + "/verify")
		if verdict["valid"] != false || verdict["status"] != book.Retired {
			t.Errorf("the verdict is %v, with the status %v", verdict["valid"], verdict["status"])
		}
		if active := register.ids(anchor.Query{Status: book.Active}); !slices.Equal(active, own) {
			t.Errorf("%v are listed as active, want %v", active, own)
		}
	})
}

func TestARecordRevokedForCauseSuspendsItsAgent(t *testing.T) {
	t.Parallel()
	atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
		anchored := func(of *site, agent string) string {
			return register.anchor(anchor.Submission{Bundle: of.fresh(agent)}).ID
		}
		earlier, revoked, spared := anchored(s, "ann"), anchored(s, "ann"), []string{anchored(s, "bob")}
		clearAs := "ann"
		if register != s {
			spared, clearAs = append(spared, anchored(register, "ann")), s.keys["ann"].DID()
		}
		must.Get(register.register().Revoke(ctx, revoked, "Misused"))(t)
		if register != s { // that is the register's own ann
			register.state(schema.Statement{Type: schema.AgentClear, Agent: "ann"})
		} else {
			s.Restart()
		}
		if got := register.record(earlier); got.Status != book.Suspended || got.Problem("") == "" {
			t.Errorf("the earlier record is %s", got.Status)
		}
		for _, id := range spared {
			if why := register.record(id).Problem(""); why != "" {
				t.Errorf("another agent's %s: %s", id, why)
			}
		}
		s.rotateAnn()
		_, err := s.register().Attest(ctx, "ann")
		wantRefusal(t, err, problem.NotPermitted, "agent clear "+clearAs)

		register.state(schema.Statement{Type: schema.AgentClear, Agent: clearAs})
		why := must.Get(s.register().Attest(ctx, "ann"))(t).Problem("")
		if why != "" || register.record(revoked).Status != book.Revoked {
			t.Errorf("once cleared: %q, and the revoked record is %s", why, register.record(revoked).Status)
		}
	})
}

func TestAStandInReportAccusesTheAgentThatIsSuspended(t *testing.T) {
	t.Parallel()
	atEachRegister(t, httpapi.Attesting{}, func(t *testing.T, s, register *site) {
		id := register.anchor(anchor.Submission{Bundle: s.fresh("ann")}).ID
		for _, only := range []bool{true, false} {
			must.Do(t, register.Register.Revoke(id, anchor.Revocation{Reason: "Misused", Only: only}))
		}
		want := "ann"
		if register != s {
			want = s.keys["ann"].DID()
		}
		must.Do(t, book.Read(register.Server.Ledger, func(h dag.History) error {
			if _, ok := h.Last(dag.WithSubject(schema.AgentReport, "agent_id", want), h.Size()); !ok {
				t.Errorf("no report names %s", want)
			}
			return nil
		}))
		s.say("ann") // or else there is nothing new to attest
		_, err := s.register().Attest(ctx, "ann")
		wantRefusal(t, err, problem.NotPermitted, "agent clear "+want)
	})
}
