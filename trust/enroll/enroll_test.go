package enroll_test

import (
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/trust/enroll"
)

// An office is a ledger whose clock moves only when it is told to.
type office struct {
	*ledgertest.Ledger
	t       *testing.T
	elapsed atomic.Int64
}

func open(t *testing.T) *office {
	t.Parallel()
	o, start := &office{t: t}, time.Now()
	o.Ledger = ledgertest.Start(t, httpapi.Options{Ledger: ledger.Options{Now: func() time.Time { return start.Add(time.Duration(o.elapsed.Load())) }}})
	return o
}

func (o *office) pass(d time.Duration) { o.elapsed.Add(int64(d)) }

func (o *office) with(token string) enroll.Client {
	config := o.Config
	config.Token = token
	return enroll.Client{Remote: must.Get(book.NewRemote(config))(o.t)}
}

func (o *office) admin() enroll.Client { return o.with(o.Config.Token) }

func (o *office) invite(name string, lifetime time.Duration) string {
	return must.Get(o.admin().Invite(o.t.Context(), name, lifetime))(o.t).Invitation
}

func (o *office) join(name string) (*identity.Key, string) {
	key := identity.GenerateKey()
	return key, must.Get(o.admin().Register(o.t.Context(), name, key, ""))(o.t).Token
}

func (o *office) nonce(name string) string {
	nonce, _, err := o.with("").Challenge(o.t.Context(), name)
	must.Do(o.t, err)
	return nonce
}

func (o *office) post(path string, body any) error {
	_, err := o.admin().PostJSON(o.t.Context(), path, body)
	return err
}

func answer(name, nonce string, key *identity.Key) enroll.Answer {
	return enroll.Answer{Agent: name, Nonce: nonce, Signature: hex.EncodeToString(key.Sign([]byte("challenge:" + nonce)))}
}

func (o *office) registration(name string, key *identity.Key) enroll.Registration {
	return enroll.Registration{Answer: answer(name, o.nonce(name), key), PublicKey: key.DID(), Possession: schema.Possession(o.Dial().Origin(), name, key)}
}

func expect(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// race returns which of eight calls at once succeeded, and expects the others to lose alike.
func race(t *testing.T, loss error, call func(i int) error) (winner int) {
	t.Helper()
	var all sync.WaitGroup
	var errs [8]error
	for i := range errs {
		all.Go(func() { errs[i] = call(i) })
	}
	all.Wait()
	wins := 0
	for i, err := range errs {
		if err == nil {
			winner, wins = i, wins+1
		} else {
			expect(t, "a loser", err, loss)
		}
	}
	if wins != 1 {
		t.Fatalf("%d won: %v", wins, errs)
	}
	return winner
}

func TestRegistrationTakesAnAdminOrAnInvitationForThatName(t *testing.T) {
	o := open(t)
	_, agentToken := o.join("insider")
	used, expired, week := o.invite("first", 0), o.invite("coder", time.Hour), o.invite("late", 0)
	must.Get(o.with("").Register(t.Context(), "first", identity.GenerateKey(), " "+used+"\r\n"))(t)
	o.pass(time.Hour + time.Millisecond)
	_, ticket, _ := strings.Cut(o.nonce("coder"), " ")
	elsewhere := &office{t: t, Ledger: ledgertest.Start(t, httpapi.Options{})}
	size := o.Ledger.Ledger.Checkpoint().Size
	for what, c := range map[string]struct {
		name, token, invitation string
		want                    error
	}{
		"neither":                   {"coder", "", "", problem.Unauthorized},
		"an agent's token":          {"coder", agentToken, "", problem.Forbidden},
		"another name's":            {"coder", "", week, problem.Unauthorized},
		"expired":                   {"coder", "", expired, problem.Unauthorized},
		"with a later expiry":       {"coder", "", "9" + expired[1:], problem.Unauthorized},
		"another ledger's":          {"coder", "", elsewhere.invite("coder", 0), problem.Unauthorized},
		"a challenge as invitation": {"coder", "", ticket, problem.Unauthorized},
		"blank":                     {"coder", "", " ", problem.Unauthorized},
		"used":                      {"first", "", used, problem.IDConflict},
		"an admin, a taken name":    {"first", o.Config.Token, "", problem.IDConflict},
		"a did:key":                 {identity.GenerateKey().DID(), o.Config.Token, "", problem.BadRequest},
		"no name":                   {"Two Words", o.Config.Token, "", problem.BadRequest},
	} {
		_, err := o.with(c.token).Register(t.Context(), c.name, identity.GenerateKey(), c.invitation)
		expect(t, what, err, c.want)
	}
	if now := o.Ledger.Ledger.Checkpoint().Size; now != size {
		t.Errorf("refusals have grown the log from %d to %d", size, now)
	}
	o.Restart()
	o.pass(7*24*time.Hour - time.Hour - time.Millisecond)
	must.Get(o.with("").Register(t.Context(), "late", identity.GenerateKey(), week))(t)
}

func TestOnlyAnAdminInvitesAndOnlyToAFreeName(t *testing.T) {
	o := open(t)
	_, token := o.join("coder")
	for _, c := range []struct {
		name, token string
		days        time.Duration
		want        error
	}{
		{"new", "", 0, problem.Unauthorized}, {"new", token, 0, problem.Forbidden}, {"coder", o.Config.Token, 0, problem.IDConflict},
		{"*", o.Config.Token, 0, problem.BadRequest}, {"new", o.Config.Token, 91, problem.BadRequest}, {"new", o.Config.Token, 90, nil},
	} {
		_, err := o.with(c.token).Invite(t.Context(), c.name, c.days*24*time.Hour)
		expect(t, c.name, err, c.want)
	}
}

func TestARegistrationProvesItsKey(t *testing.T) {
	o := open(t)
	bound, _ := o.join("other")
	key, stranger := identity.GenerateKey(), identity.GenerateKey()
	for what, c := range map[string]struct {
		change func(*enroll.Registration)
		want   error
	}{
		"another's signature":  {func(r *enroll.Registration) { r.Answer = answer("coder", r.Nonce, stranger) }, problem.BadSignature},
		"another's possession": {func(r *enroll.Registration) { r.Possession = o.registration("coder", stranger).Possession }, problem.InvalidTransition},
		"no possession":        {func(r *enroll.Registration) { r.Possession = "" }, problem.InvalidAction},
		"no key":               {func(r *enroll.Registration) { r.PublicKey = "abc" }, problem.BadRequest},
		"a key with a name":    {func(r *enroll.Registration) { *r = o.registration("coder", bound) }, problem.InvalidTransition},
	} {
		r := o.registration("coder", key)
		c.change(&r)
		expect(t, what, o.post("api/register", r), c.want)
	}
	r := o.registration("coder", key)
	r.PublicKey = hex.EncodeToString(key.Public().SPKI())
	must.Do(t, o.post("api/register", r))
}

func TestTheTokenAppendsForItsNameAlone(t *testing.T) {
	o := open(t)
	name := strings.Repeat("x", 128)
	key, token := o.join(name)
	otherKey, _ := o.join("other")
	config := o.Config
	config.Token = token
	c := must.Get(client.Dial(t.Context(), config))(t)
	for agent, want := range map[*client.Agent]error{c.Named(name, key): nil, c.Named("other", otherKey): problem.Forbidden, c.Agent(identity.GenerateKey()): problem.Forbidden} {
		_, err := agent.Record(t.Context(), client.Assert(client.Text("hello")))
		expect(t, agent.ID(), err, want)
	}
	_, err := o.with(token).Heartbeat(t.Context(), "other", otherKey)
	expect(t, "another's heartbeat", err, problem.Forbidden)
	_, err = c.Get(t.Context(), "pocc:genesis")
	expect(t, "reading", err, problem.Forbidden)
}

func TestOneOfManyRegistrationsGetsTheName(t *testing.T) {
	o := open(t)
	invitation, keys := o.invite("coder", 0), [8]*identity.Key{}
	winner := race(t, problem.IDConflict, func(i int) error {
		keys[i] = identity.GenerateKey()
		_, err := o.with("").Register(t.Context(), "coder", keys[i], invitation)
		return err
	})
	if agent := must.Get(o.Dial().Keys(t.Context(), "coder"))(t); len(agent.Keys) != 1 || agent.Keys[0].Key != keys[winner].DID() {
		t.Errorf("%s won, but the name has %+v", keys[winner].DID(), agent.Keys)
	}
}
