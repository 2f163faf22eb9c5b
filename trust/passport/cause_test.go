package passport_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/passport"
)

// revokeUnmarked logs a revocation under a plain action id, as stored logs have them.
func (w *world) revokeUnmarked(v passport.Verdict, reason string) {
	issued, _, err := book.VerifyProof(w.Config.Policy, v.Proof)
	must.Do(w.t, err)
	w.do(w.operator(), client.State(schema.Statement{
		Type: schema.PassportRevoke, Serial: v.ID, TargetID: issued.Action.ID, Reason: reason,
	}))
}

// unserved changes the log while there is no server, so nothing can sweep in between.
func (w *world) unserved(change func()) {
	w.Stop()
	w.Server.Ledger = must.Get(ledger.Open(w.Dir, ledger.Options{}))(w.t)
	change()
	must.Do(w.t, w.Server.Ledger.Close())
	w.Restart()
}

func TestARevocationForCauseHoldsUntilTheAgentIsCleared(t *testing.T) {
	t.Parallel()
	byAdmin := func(reason string) func(*world, agent, passport.Verdict) {
		return func(w *world, _ agent, v passport.Verdict) {
			must.Get(w.admin().Revoke(w.t.Context(), v.ID, reason, nil))(w.t)
		}
	}
	stored := func(reason string) func(*world, agent, passport.Verdict) {
		return func(w *world, _ agent, v passport.Verdict) { w.revokeUnmarked(v, reason) }
	}
	byHolder := func(w *world, a agent, v passport.Verdict) {
		must.Get(w.admin().Revoke(w.t.Context(), v.ID, "Mine", a.key))(w.t)
	}
	for name, test := range map[string]struct {
		revoke   func(*world, agent, passport.Verdict)
		forCause bool
	}{
		"by an admin":                        {byAdmin("Misused"), true},
		"by an admin, in the ledger's words": {byAdmin(byScore), true},
		"by an admin, after its holder": {func(w *world, a agent, v passport.Verdict) {
			byHolder(w, a, v)
			byAdmin("Misused")(w, a, v)
		}, true},
		"by an admin, in a stored log":       {stored("Misused"), true},
		"by the ledger, in a stored log":     {stored(byScore), false},
		"by its holder, with an admin token": {byHolder, false},
		"by an admin, only that one": {func(w *world, _ agent, v passport.Verdict) {
			must.Get(w.admin().RevokeOnly(w.t.Context(), v.ID, "A slip"))(w.t)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			coder := w.join("coder")
			earlier, revoked, other := w.issue(coder), w.issue(coder), w.issue(w.join("other"))
			test.revoke(w, coder, revoked)
			for range 2 {
				v := w.get(earlier.ID)
				if v.Valid == test.forCause || v.Revoked != test.forCause || !w.get(other.ID).Valid {
					t.Errorf("the earlier passport: valid %v, revoked %v", v.Valid, v.Revoked)
				}
				_, err := w.apply(coder)
				if errors.Is(err, problem.NotPermitted) != test.forCause || !test.forCause && err != nil {
					t.Errorf("applying again: %v", err)
				}
				w.Restart()
			}
			w.decree(schema.AgentClear, coder, "")
			if !w.issue(coder).Valid || w.get(earlier.ID).Valid == test.forCause {
				t.Error("a clear must allow new passports, and leave the old ones as they are")
			}
		})
	}
}

func TestANewKeyDoesNotEndASuspension(t *testing.T) {
	w := start(t)
	coder, key := w.join("coder"), identity.GenerateKey()
	must.Get(w.admin().Revoke(t.Context(), w.issue(coder).ID, "Misused", nil))(t)
	w.do(coder, client.Rotate(key))
	coder.key = key
	_, err := w.apply(coder)
	expect(t, "applying", err, problem.NotPermitted)
}

// The clear is signed by the authority's key, and follows its cause with no sweep in between.
func TestAClearThatOvertakesTheSweepRevivesNoPassport(t *testing.T) {
	for name, bar := range map[string]func(cast, passport.Verdict){
		"a detector": func(c cast, _ passport.Verdict) { c.detect(c.a, schema.SandboxViolation) },
		"reports":    func(c cast, _ passport.Verdict) { c.report(schema.Malicious, c.a, c.b, c.c) },
		"an admin":   func(c cast, v passport.Verdict) { c.revokeUnmarked(v, "Misused") },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t).cast("")
			first, second := c.issue(c.suspect), c.issue(c.suspect)
			c.unserved(func() {
				bar(c, second)
				c.decree(schema.AgentClear, c.suspect, "")
				c.decree(schema.AgentClear, c.suspect, "")
			})
			if !c.get(first.ID).Revoked || !c.issue(c.suspect).Valid {
				t.Errorf("%s is not revoked, or a new one is not valid", first.ID)
			}
		})
	}
}

// unwritable is a ledger whose statements fail.
type unwritable struct{ *ledger.Ledger }

func (unwritable) StateIf([]byte, func(dag.History) error) (api.Stated, error) {
	return api.Stated{}, problem.New(problem.Unavailable, "the disk is full")
}

func TestARevocationThatCannotBeLoggedCountsAfterAClear(t *testing.T) {
	c := start(t).cast("")
	id := c.issue(c.suspect).ID
	c.unserved(func() {
		issuer := passport.NewIssuer(unwritable{c.Server.Ledger}, nil, c.Authority, "")
		c.detect(c.a, schema.PaymentFraud)
		expect(t, "sweeping", issuer.Sweep(), problem.Unavailable)
		c.decree(schema.AgentClear, c.suspect, "")
		if v := must.Get(issuer.Get(c.Server.Ledger.Checkpoint(), id))(t); v.Valid || v.Revoked {
			t.Errorf("valid %v, revoked %v", v.Valid, v.Revoked)
		}
	})
}

func TestOnlyTheNewestPassportsAreLive(t *testing.T) {
	w := start(t)
	coder := w.join("coder")
	var ids []string
	for range passport.MaxLive + 1 {
		ids = append(ids, w.issue(coder).ID)
	}
	if got := w.revoked(); !slices.Equal(got, ids[:1]) {
		t.Errorf("the list is %v", got)
	}
	p := w.get(ids[1]).Passport
	w.unserved(func() { // a stored log may have any number
		for n := len(ids) + 1; n <= 60; n++ {
			p.ID, p.Signature = fmt.Sprintf("%s%05d", strings.TrimSuffix(ids[0], "00001"), n), ""
			w.do(w.operator(), client.State(schema.Statement{
				Type: schema.PassportIssue, Serial: p.ID, Agent: p.Agent, Key: coder.key.DID(), Body: p,
			}))
			ids = append(ids, p.ID)
		}
	})
	dropped, kept := ids[:60-passport.MaxLive], ids[60-passport.MaxLive]
	got := slices.Sorted(slices.Values(w.revoked()))
	if !slices.Equal(got, dropped) || !w.get(kept).Valid || !w.issue(coder).Valid {
		t.Errorf("the list is %v", got)
	}
}

func TestAKeyThatAThiefRotatedToHoldsNoPassport(t *testing.T) {
	w := start(t)
	coder := w.join("coder")
	thief := agent{coder.Agent, identity.GenerateKey(), coder.token}
	w.do(coder, client.Rotate(thief.key))
	id := w.issue(thief).ID
	w.do(w.operator(), client.Revoke(coder.key.DID(), time.Now().Add(-time.Hour)))
	thief.token = w.Config.Token // the name's own token has ended with the theft
	_, err := w.apply(thief)
	expect(t, "applying", err, problem.KeyRevoked)
	if !w.get(id).Revoked {
		t.Errorf("%s is not revoked", id)
	}
}

func TestARetiredLedgersPassportsAreNotInForce(t *testing.T) {
	w := start(t)
	alice, bob, coder := w.party("alice"), w.party("bob"), w.join("coder")
	due := w.issue(coder).ID
	w.unserved(func() {
		w.do(coder, client.Rotate(identity.GenerateKey()))
		w.do(w.operator(), client.Retire(""))
	})
	if v := w.get(alice.Passport.ID); v.Valid || v.Status != book.Retired {
		t.Errorf("valid %v, with the status %s", v.Valid, v.Status)
	}
	alice.Issuers, bob.Issuers = []*passport.Client{w.reader()}, []*passport.Client{w.reader()}
	_, _, err := wire{}.meet(t, alice, bob)
	refused(t, "meeting", err, "retired")
	if got := w.revoked(); !slices.Equal(got, []string{due, bob.Passport.ID, alice.Passport.ID}) {
		t.Errorf("the list is %v", got)
	}
}
