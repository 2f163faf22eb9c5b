package soaktest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

// A user is one goroutine of a load, for the life of one server.
type user struct {
	*Load
	client *client.Client
	agent  *client.Agent
	random *rand.Rand
}

// habits are what the users do, over and over. Each reports false once the server is gone.
var habits = []func(*user) bool{(*user).single, (*user).single, (*user).batch, (*user).erasure, (*user).statements, (*user).races, (*user).read}

func (l *Load) newUser(c *client.Client) *user {
	return &user{Load: l, client: c, agent: c.Agent(identity.GenerateKey()), random: rand.New(rand.NewPCG(l.random.Uint64(), 0))}
}

func (u *user) sign(agent *client.Agent, what client.Draft, options ...client.Option) *schema.Signed {
	signed, err := agent.Sign(what, options...)
	if err != nil {
		panic(err) // every draft here is sound
	}
	return signed
}

func (u *user) add(actions ...*schema.Signed) bool {
	_, err := u.send(u.client, request{actions: actions})
	return err == nil
}

// text is mostly short, and now and then takes several writes.
func (u *user) text(start string) client.Content {
	size := u.random.IntN(200)
	if u.random.IntN(400) == 0 {
		size = 100 << 10
	}
	return client.Text(start + strings.Repeat(".", size))
}

// single sends an action with its content, or without and then again with it.
func (u *user) single() bool {
	action := u.sign(u.agent, client.Assert(u.text("")))
	bare, _ := schema.Parse(action.Bytes()) // it has just been signed
	return (u.random.IntN(4) > 0 || u.add(bare)) && u.add(action)
}

func (u *user) batch() bool {
	var last []client.Ref
	actions := make([]*schema.Signed, 2+u.random.IntN(20))
	for i := range actions {
		actions[i] = u.sign(u.agent, client.Reason(u.text("")), client.DependsOn(last...))
		last = []client.Ref{client.Held{Signed: actions[i]}}
	}
	return u.add(actions...)
}

// erasure stores content, erases it by action, run or agent, and tries to store it again.
func (u *user) erasure() bool {
	run := client.NewID()
	agent := u.client.Agent(identity.GenerateKey(), client.InRun(run))
	actions, ids := make([]*schema.Signed, 1+u.random.IntN(8)), []string{}
	for i := range actions {
		ids = append(ids, erasablePrefix+client.NewID())
		actions[i] = u.sign(agent, client.Assert(u.text(marker+ids[i])), client.WithID(ids[i]))
	}
	if !u.add(actions...) {
		return false
	}
	what := client.EraseRun(run)
	switch u.random.IntN(3) {
	case 0:
		what = client.EraseAgent(agent.ID())
	case 1:
		what, ids = client.Erase(client.ID(ids[0])), ids[:1]
	}
	erasure := u.sign(u.client.Authority(), what)
	wake(u.Erasing)
	_, err := u.send(u.client, request{[]*schema.Signed{erasure}, ids})
	return err == nil && u.add(actions[0])
}

// statements takes a name through its life.
func (u *user) statements() bool {
	name, first, second := "agent-"+client.NewID(), identity.GenerateKey(), identity.GenerateKey()
	return u.add(u.sign(u.client.Authority(), client.Bind(name, first.DID(), schema.Possession(u.client.Origin(), name, first)))) &&
		u.add(u.sign(u.client.Named(name, first), client.Rotate(second))) &&
		u.add(u.sign(u.client.Named(name, second), client.CloseRun(schema.Succeeded), client.InRun(name), client.Because(u.text(""))))
}

// races has rivals claim an offer, and then the winner fulfil it twice at once.
func (u *user) races() bool {
	offer := u.sign(u.agent, client.Delegate(schema.Offer, u.text("")))
	if !u.add(offer) {
		return false
	}
	winner := u.race(client.Claim(client.ID(offer.ID)), u.client.Agent(identity.GenerateKey()), u.client.Agent(identity.GenerateKey()))
	return winner != nil && u.race(client.Fulfill(client.ID(offer.ID), u.text("")), winner, winner) != nil
}

// race returns the agent that was told it had won, if any was.
func (u *user) race(what client.Draft, agents ...*client.Agent) (winner *client.Agent) {
	var rivals sync.WaitGroup
	won := make([]bool, len(agents))
	for i, agent := range agents {
		rivals.Go(func() { won[i] = u.add(u.sign(agent, what)) })
	}
	rivals.Wait()
	for i, agent := range agents {
		if won[i] && winner != nil {
			u.t.Error("a race had two winners")
		}
		if won[i] {
			winner = agent
		}
	}
	return winner
}

// read looks at an action that was acknowledged: just now, or at any time.
func (u *user) read() bool {
	if _, err := u.client.Refresh(u.t.Context()); err != nil {
		return u.readFailed(err)
	}
	u.mu.Lock()
	if len(u.ids) == 0 {
		u.mu.Unlock()
		return true
	}
	reach := [...]int{min(20, len(u.ids)), len(u.ids)}[u.random.IntN(2)]
	id := u.ids[len(u.ids)-1-u.random.IntN(reach)]
	want := u.promises[id]
	u.figures.Reads++
	u.mu.Unlock()
	got, err := u.client.Get(u.t.Context(), id)
	if err != nil {
		return u.readFailed(err)
	}
	if err := want.keptBy(got, true); err != nil {
		u.t.Error(err)
		return false
	}
	return true
}

func (u *user) readFailed(err error) bool {
	if !u.died(err) {
		u.t.Errorf("reading: %v", err)
	}
	return false
}

// Flood appends enough references at once to make an index of the default size fold. It
// returns as the fold begins.
func (l *Load) Flood(c *client.Client) error {
	const filings = 1 << 18
	u, tag := l.newUser(c), strconv.FormatUint(c.Checkpoint().Size, 36)
	nothing := client.Reason(client.Hash(strings.Repeat("0", 64)))
	bases, refs := make([]*schema.Signed, schema.MaxDependencies), []client.Ref{}
	for i := range bases {
		bases[i] = u.sign(u.agent, nothing, client.WithID(fmt.Sprintf("%s.%x", tag, i)))
		refs = append(refs, client.ID(bases[i].ID))
	}
	wide := make([]*schema.Signed, filings/len(refs))
	for i := range wide {
		wide[i] = u.sign(u.agent, nothing, client.DependsOn(refs...))
	}
	if !u.add(append(bases, wide[schema.MaxBatch:]...)...) || !u.add(wide[:schema.MaxBatch]...) {
		return errors.New("the flood was not taken")
	}
	return nil
}
