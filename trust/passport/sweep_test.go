package passport_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// A cast is a suspect, and three registered agents that have nothing to do with it yet.
type cast struct {
	*world
	suspect, a, b, c agent
}

func (w *world) cast(n string) cast {
	return cast{w, w.join("suspect" + n), w.join("a" + n), w.join("b" + n), w.join("c" + n)}
}

func (c cast) report(category schema.Outcome, by ...agent) {
	for _, a := range by {
		c.do(a, client.Report(c.suspect.ID(), category))
	}
}

func (c cast) rejectedBy(orderers ...agent) {
	for _, a := range orderers {
		c.review(a, c.suspect, schema.Rejected)
	}
}

func (c cast) detect(detector agent, category schema.Outcome) {
	c.decree(schema.DetectorAppoint, detector, category)
	c.report(category, detector)
}

const (
	byKey     = "its key has been revoked or replaced"
	byScore   = "its trust score is below 3"
	byReports = "3 or more registered agents have reported it"
)

// causes are what revokes, with the reason that is logged, and what comes close but must not.
var causes = []struct {
	name, reason string
	happen       func(c cast)
}{
	{"key revoked by the operator", byKey, func(c cast) { c.do(c.operator(), client.Revoke(c.suspect.key.DID(), time.Time{})) }},
	{"key revoked by its holder", byKey, func(c cast) { c.do(c.suspect, client.Revoke(c.suspect.key.DID(), time.Time{})) }},
	{"key rotated", byKey, func(c cast) { c.do(c.suspect, client.Rotate(identity.GenerateKey())) }},
	{"name recovered", byKey, func(c cast) {
		key := identity.GenerateKey()
		c.do(c.operator(), client.Bind(c.suspect.ID(), key.DID(), schema.Possession(c.signer.Origin(), c.suspect.ID(), key)))
	}},
	{"a third rejection", byScore, func(c cast) { c.rejectedBy(c.a, c.b, c.c) }},
	{"a failed task", byScore, func(c cast) {
		c.rejectedBy(c.a, c.b)
		c.do(c.suspect, client.CloseTask(c.do(c.c, client.Delegate(c.suspect.ID(), work)), schema.Failed))
	}},
	{"an upheld challenge", byScore, func(c cast) {
		c.rejectedBy(c.a, c.b)
		c.do(c.operator(), client.Resolve(c.do(c.c, client.Challenge(c.do(c.suspect, client.Assert(work)), work)), schema.Upheld))
	}},
	{"three reporters", byReports, func(c cast) { c.report(schema.Malicious, c.a, c.b); c.report(schema.PaymentFraud, c.c) }},
	{"payment fraud", "a detector has reported payment fraud", func(c cast) { c.detect(c.a, schema.PaymentFraud) }},
	{"a sandbox violation", "a detector has reported a sandbox violation", func(c cast) { c.detect(c.throwaway(), schema.SandboxViolation) }},
	{"a detector appointed again, and dismissed after", "a detector has reported payment fraud", func(c cast) {
		c.decree(schema.DetectorDismiss, c.a, schema.PaymentFraud)
		c.detect(c.a, schema.PaymentFraud)
		c.decree(schema.DetectorDismiss, c.a, schema.PaymentFraud)
	}},

	{"a score of just 3", "", func(c cast) { c.rejectedBy(c.a, c.b, c.b, c.throwaway()) }},
	{"two reporters, one thrice, and itself", "", func(c cast) { c.report(schema.Malicious, c.a, c.b, c.b, c.b, c.suspect) }},
	{"did:key reporters", "", func(c cast) { c.report(schema.Malicious, c.throwaway(), c.throwaway(), c.throwaway()) }},
	{"a detector appointed too late", "", func(c cast) {
		c.report(schema.PaymentFraud, c.a)
		c.decree(schema.DetectorAppoint, c.a, schema.PaymentFraud)
	}},
	{"a dismissed detector", "", func(c cast) {
		c.decree(schema.DetectorAppoint, c.a, schema.PaymentFraud)
		c.decree(schema.DetectorDismiss, c.a, schema.PaymentFraud)
		c.report(schema.PaymentFraud, c.a)
	}},
	{"two detectors, each in the other's category", "", func(c cast) {
		c.decree(schema.DetectorAppoint, c.a, schema.PaymentFraud)
		c.decree(schema.DetectorAppoint, c.b, schema.SandboxViolation)
		c.report(schema.SandboxViolation, c.a)
		c.report(schema.PaymentFraud, c.b, c.throwaway())
		c.report(schema.Malicious, c.a)
	}},
}

func TestWhatRevokesAPassportAndWhatDoesNot(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(map[bool]string{false: "while serving", true: "before a restart"}[restart], func(t *testing.T) {
			w := start(t)
			casts, passports := make([]cast, len(causes)), make([][2]string, len(causes))
			for i := range causes {
				casts[i] = w.cast(string(rune('a' + i)))
				passports[i] = [2]string{w.issue(casts[i].suspect).ID, w.issue(casts[i].suspect).ID}
			}
			var want []string
			check := func(i int) {
				for _, id := range passports[i] {
					// The client has verified the statement behind Revoked.
					v, reason := w.get(id), causes[i].reason
					if v.Revoked != (reason != "") || v.Valid == v.Revoked || strings.TrimPrefix(v.Reason, "it has been revoked: ") != reason {
						t.Errorf("%s: valid %v, revoked %v, %q", causes[i].name, v.Valid, v.Revoked, v.Reason)
					}
					if reason != "" {
						want = append(want, id)
					}
				}
			}
			if restart {
				// With no server, nothing can sweep between the cause and the restart.
				w.Stop()
				w.Server.Ledger = must.Get(ledger.Open(w.Dir, ledger.Options{}))(t)
			}
			for i, cause := range causes {
				if cause.happen(casts[i]); !restart {
					check(i)
				}
			}
			if restart {
				must.Do(t, w.Server.Ledger.Close())
				w.Restart()
				for i := range causes {
					check(i)
				}
			}
			if got := slices.Sorted(slices.Values(w.revoked())); !slices.Equal(got, want) {
				t.Errorf("the list is %v, want %v", got, want)
			}
		})
	}
}

func TestABarredAgentGetsAPassportOnlyOnceTheCauseIsGone(t *testing.T) {
	c := start(t).cast("")
	barred := func(before string) {
		t.Helper()
		_, err := c.apply(c.suspect)
		if expect(t, "applying", err, problem.NotPermitted); !c.get(before).Revoked {
			t.Errorf("%s is not revoked", before)
		}
	}
	first := c.issue(c.suspect).ID
	c.report(schema.Malicious, c.a, c.b, c.c)
	c.decree(schema.AgentClear, c.a, "")
	barred(first)
	c.decree(schema.AgentClear, c.suspect, "")
	c.report(schema.Malicious, c.a, c.b)
	second := c.issue(c.suspect).ID
	c.detect(c.a, schema.SandboxViolation)
	barred(second)
	c.decree(schema.AgentClear, c.suspect, "")

	third := c.issue(c.suspect).ID
	c.rejectedBy(c.a, c.b, c.c)
	c.decree(schema.AgentClear, c.suspect, "")
	barred(third)
	c.review(c.a, c.suspect, schema.Accepted)
	barred(third)
	c.review(c.a, c.suspect, schema.Accepted)
	fourth := c.issue(c.suspect).ID

	old, key := c.suspect.key, identity.GenerateKey()
	c.do(c.suspect, client.Rotate(key))
	c.suspect.Agent, c.suspect.key = c.signer.Named("suspect", key), key
	fifth := c.issue(c.suspect).ID
	c.do(c.suspect, client.Revoke(old.DID(), time.Time{}))
	if got := c.revoked(); !slices.Equal(got, []string{fourth, third, second, first}) || !c.get(fifth).Valid {
		t.Errorf("the list is %v", got)
	}
}

func TestOnlyLivePassportsAreRevokedHoweverOld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, -29*24*time.Hour)
	coder := w.join("coder")
	long := must.Get(w.admin().Issue(t.Context(), "coder", coder.key, w.issue(coder).Passport.Claims, 30*24*time.Hour))(t).ID
	w.offset.Store(0)
	w.Restart()
	w.do(coder, client.Rotate(identity.GenerateKey()))
	if got := w.revoked(); !slices.Equal(got, []string{long}) {
		t.Errorf("the list is %v, want only %s", got, long)
	}
}

// An application can pass its checks just before the entry that bars its agent.
func TestAPassportThatIsLoggedAfterItsCauseIsRevoked(t *testing.T) {
	c := start(t).cast("")
	p := c.issue(c.suspect).Passport
	c.report(schema.Malicious, c.a, c.b, c.c)
	first := c.get(p.ID).ID
	p.ID, p.Signature = strings.TrimSuffix(first, "1")+"2", ""
	c.do(c.operator(), client.State(schema.Statement{Type: schema.PassportIssue, Serial: p.ID, Agent: p.Agent, Key: c.suspect.key.DID(), Body: p}))
	if got := c.revoked(); !slices.Equal(got, []string{p.ID, first}) {
		t.Errorf("the list is %v", got)
	}
}

func TestWhatAStolenKeyHasSaidIsVoid(t *testing.T) {
	c := start(t).cast("")
	for name, bar := range map[string]func(third agent){
		"reports": func(third agent) { c.report(schema.Malicious, c.a, c.b, third) },
		"reviews": func(third agent) { c.rejectedBy(c.a, c.b, third) },
	} {
		third := c.join("third-" + name)
		bar(third)
		_, err := c.apply(c.suspect)
		expect(t, name, err, problem.NotPermitted)
		c.do(c.operator(), client.Revoke(third.key.DID(), time.Now().Add(-time.Hour)))
		c.issue(c.suspect)
	}
}

func TestAClearDoesNotOvertakeTheRevocation(t *testing.T) {
	c := start(t).cast("")
	id := c.issue(c.suspect).ID
	c.detect(c.a, schema.SandboxViolation)
	must.Get(c.Dial().Authority().Record(t.Context(), client.State(schema.Statement{Type: schema.AgentClear, Agent: c.suspect.ID()})))(t)
	if !c.get(id).Revoked {
		t.Errorf("%s is not revoked", id)
	}
}
