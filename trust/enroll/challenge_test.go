package enroll_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
)

const heartbeat = "api/heartbeat"

func TestAChallengeLasts300Seconds(t *testing.T) {
	o := open(t)
	key, _ := o.join("coder")
	inTime, late, lateName := o.nonce("coder"), o.nonce("coder"), o.registration("late", identity.GenerateKey())
	o.pass(300 * time.Second)
	must.Do(t, o.post(heartbeat, answer("coder", inTime, key)))
	o.pass(time.Millisecond)
	expect(t, "a heartbeat", o.post(heartbeat, answer("coder", late, key)), problem.BadChallenge)
	expect(t, "a registration", o.post("api/register", lateName), problem.BadChallenge)
}

func TestAChallengeIsForOneNameOnOneLedger(t *testing.T) {
	o := open(t)
	key, _ := o.join("coder")
	elsewhere := &office{t: t, Ledger: ledgertest.Start(t, httpapi.Options{})}
	origin, ticket, _ := strings.Cut(o.nonce("coder"), " ")
	_, foreign, _ := strings.Cut(elsewhere.nonce("coder"), " ")
	for _, nonce := range []string{
		o.nonce("other"), elsewhere.nonce("coder"), origin + " " + foreign, ticket, "", origin + " ", origin + " ..",
		// Another spelling would count as another nonce.
		origin + " 0" + ticket, origin + " +" + ticket, origin + "  " + ticket, origin + " " + ticket + ".", origin + " " + strings.ToUpper(ticket),
	} {
		expect(t, nonce, o.post(heartbeat, answer("coder", nonce, key)), problem.BadChallenge)
	}

	relayed := o.Config
	relayed.URL = elsewhere.Config.URL
	_, _, err := enroll.Client{Remote: must.Get(book.NewRemote(relayed))(t)}.Challenge(t.Context(), "coder")
	expect(t, "a challenge that a server passes on", err, client.ErrEvidence)
}

func TestAChallengeIsGoodOnce(t *testing.T) {
	o := open(t)
	key := identity.GenerateKey()
	r := o.registration("coder", key)
	race(t, problem.IDConflict, func(int) error { return o.post("api/register", r) })
	expect(t, "a registration's, for a heartbeat", o.post(heartbeat, r.Answer), problem.BadChallenge)

	used, unused := answer("coder", o.nonce("coder"), key), answer("coder", o.nonce("coder"), key)
	race(t, problem.BadChallenge, func(int) error { return o.post(heartbeat, used) })
	o.pass(time.Second)
	o.Restart()
	expect(t, "used before the restart", o.post(heartbeat, used), problem.BadChallenge)
	expect(t, "given before the restart", o.post(heartbeat, unused), nil)
	if size := o.Ledger.Ledger.Checkpoint().Size; size != 4 {
		t.Errorf("three nonces have led to %d statements", size-1)
	}
}

func TestAHeartbeatTakesThePresentKey(t *testing.T) {
	o := open(t)
	old, token := o.join("coder")
	key := identity.GenerateKey()
	beat := func(name string, key *identity.Key) error {
		return o.post(heartbeat, answer(name, o.nonce("coder"), key))
	}
	must.Get(o.Dial().Named("coder", old).Record(t.Context(), client.Rotate(key)))(t)
	stated := must.Get(o.with(token).Heartbeat(t.Context(), "coder", key))(t)
	if s := must.Get(schema.Parse(stated.Action))(t).Statement; s.Type != schema.AgentAlive || s.Agent != "coder" || s.Key != key.DID() {
		t.Errorf("it logged %s", stated.Action)
	}
	expect(t, "the old key", beat("coder", old), problem.BadSignature)
	expect(t, "no such name", beat("nobody", key), problem.UnknownAgent)
	expect(t, "a did:key", beat(key.DID(), key), problem.UnknownAgent)
	must.Get(o.Dial().Authority().Record(t.Context(), client.Revoke(key.DID(), time.Time{})))(t)
	expect(t, "a revoked key", beat("coder", key), problem.KeyRevoked)
}
