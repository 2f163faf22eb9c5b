package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

const origin = "model.example/test"

// A generator makes actions that are mostly right for a model. It only aims:
// whether an action is right is for the model to say.
type generator struct {
	*rand.Rand
	// agents are few, so that they often meet: the steady ones, then the names, and
	// last a did:key that is replaced at times, since its key gets bound and revoked.
	agents []string
	// steady are the authority, and did:keys that no key statement is aimed at.
	steady []string
	keys   map[string]*identity.Key // by did:key
	made   int
}

func newGenerator(seed uint64, authority *identity.Key) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), keys: map[string]*identity.Key{authority.DID(): authority}}
	g.steady = []string{authority.DID(), g.newKey(), g.newKey()}
	g.agents = slices.Concat(g.steady, names, []string{g.newKey()})
	return g
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// maybe returns value with the given chance, and otherwise its type's zero.
func maybe[T any](g *generator, percent int, value T) (result T) {
	if g.chance(percent) {
		return value
	}
	return result
}

func (g *generator) agent() string { return oneOf(g, g.agents...) }

func (g *generator) agentOtherThan(agent string) string {
	return oneOf(g, slices.DeleteFunc(slices.Clone(g.agents), func(a string) bool { return a == agent })...)
}

// usually returns the agent that a rule wants, if there is one, and at times any.
func (g *generator) usually(agent string) string {
	if agent == "" || g.chance(20) {
		return g.agent()
	}
	return agent
}

// Hashes, runs and traces come from small sets, so that filters find several.
func (g *generator) hash() string  { return schema.HashOf([]byte{byte(g.IntN(6))}) }
func (g *generator) trace() string { return strings.Repeat(oneOf(g, "a", "b"), 32) }

// run moves on as the history does, so that some runs are never closed.
func (g *generator) run() string { return fmt.Sprint(oneOf(g, "run-", "run/"), g.made/60) }

func (g *generator) id() string {
	g.made++
	return fmt.Sprintf(oneOf(g, "a%d", "a%d", "a%d", "job/%d", "é %d?"), g.made)
}

// entry picks a recent entry that passes as many of the tests, in turn, as can be
// passed. Each test is dropped now and then, with those after it.
func (g *generator) entry(m *model, tests ...func(*entry) bool) *entry {
	pool := m.where(func(*entry) bool { return true })
	for _, test := range tests {
		passed := slices.DeleteFunc(slices.Clone(pool), func(e *entry) bool { return !test(e) })
		if len(passed) == 0 || g.chance(15) {
			break
		}
		pool = passed
	}
	if g.chance(70) {
		pool = pool[max(0, len(pool)-3):]
	}
	return oneOf(g, pool...)
}

// spell writes a time in one of several zones, since times compare as instants.
func (g *generator) spell(t time.Time) string {
	return t.In(time.FixedZone("", oneOf(g, 0, 0, 5*3600+1800, -8*3600))).Format(time.RFC3339Nano)
}

// around returns t or an instant next to it.
func (g *generator) around(t time.Time) time.Time { return t.Add(oneOf[time.Duration](g, -1, 0, 1)) }

// tick returns how far the clock moves. Steps are mostly whole seconds, so that
// the clock often lands exactly on a deadline.
func (g *generator) tick() time.Duration {
	if g.chance(6) {
		return oneOf(g, -time.Second, -5*time.Second, 400*time.Microsecond, 10*time.Minute)
	}
	return oneOf(g, 0, time.Second, time.Second)
}

// complete adds to a move the members that any action may have.
func (g *generator) complete(m *model, now time.Time, move schema.Action) *action {
	a := &action{Action: move}
	a.ID, a.TraceID = g.id(), maybe(g, 25, g.trace())
	if a.RunID == "" && g.chance(30) {
		a.RunID = g.run()
	}
	if a.Statement == nil || g.chance(50) {
		g.fill(a)
	}
	for range oneOf(g, 0, 0, 1, 2) {
		a.dependOn(g.entry(m).ID)
	}
	if a.statement().Type == schema.RunClose {
		a.dependOn(g.sample(m, func(e *entry) bool { return e.RunID == a.RunID }).ID)
	}
	a.Pins = map[string]string{}
	for _, id := range a.references() {
		e := m.find(id)
		if g.chance(30) {
			a.Pins[id] = e.pin()
		}
		if instant(e.Timestamp).After(now) {
			now = instant(e.Timestamp)
		}
	}
	a.Timestamp = g.spell(now)
	return a
}

// fill gives an action content, which is often the same as another's.
func (g *generator) fill(a *action) {
	a.content, a.attached = &schema.Content{Data: []byte{byte(g.IntN(6))}}, g.chance(50)
	if a.Salted = g.chance(30); a.Salted {
		a.content.Salt = fmt.Appendf(nil, "%032d", g.Uint64())
	}
	*a.Content() = a.content.Hash()
}

// again returns a logged action to be sent once more, with its content if it has any.
func again(e *entry) *action {
	a := *e.action
	a.attached = a.content != nil
	return &a
}

func (a *action) dependOn(id string) {
	if !slices.Contains(a.Dependencies, id) {
		a.Dependencies = append(a.Dependencies, id)
	}
}

// action returns a signed action. Some have faults, and those often several, so
// that the order of the checks matters.
func (g *generator) action(m *model, now time.Time) *action {
	if g.chance(5) {
		return again(g.entry(m))
	}
	a := g.complete(m, now, g.move(m, now))
	if g.chance(30) {
		for range oneOf(g, 1, 1, 2, 3) {
			g.spoil(m, now, a)
		}
	}
	return g.seal(m, a)
}

// batch returns shuffled members that build on each other.
func (g *generator) batch(m *model, now time.Time) []*action {
	var batch []*action
	trial, careless := m.clone(), g.chance(35)
	for size := 2 + g.IntN(6); len(batch) < size; {
		if a := g.action(trial, now); trial.submit(a, now).code == "" || careless {
			batch = append(batch, a)
		}
	}
	if g.chance(25) {
		batch = append(batch, oneOf(g, batch...))
	}
	// Nobody need wait for a member that the log holds already.
	if e := m.find(oneOf(g, batch...).subject()); e != nil && g.chance(50) {
		batch = append(batch, again(e))
	}
	if g.chance(25) {
		batch = append(batch, g.tangle(trial, now)...)
	}
	return g.shuffled(batch)
}

// bulk returns a batch in which each member is right after those before it.
func (g *generator) bulk(m *model, now time.Time, size int) (batch []*action) {
	for trial := m.clone(); len(batch) < size; {
		if a := g.seal(trial, g.complete(trial, now, g.move(trial, now))); trial.submit(a, now).code == "" {
			batch = append(batch, a)
		}
	}
	return batch
}

// tangle returns actions that depend on each other at random, often in loops.
func (g *generator) tangle(m *model, now time.Time) []*action {
	members := make([]*action, 2+g.IntN(4))
	for i := range members {
		members[i] = g.complete(m, now, schema.Action{Type: schema.Reason, Agent: g.agent()})
	}
	for _, a := range members {
		for range oneOf(g, 0, 1, 1, 2) {
			a.dependOn(oneOf(g, members...).ID)
		}
		g.seal(m, a)
	}
	return members
}

// chain returns delegations, each the parent of the next.
func (g *generator) chain(now time.Time, length int) []*action {
	chain, parent := make([]*action, length), &action{Action: schema.Action{DelegateID: g.steady[0]}}
	for i := range chain {
		chain[i] = sign(&action{Action: schema.Action{
			ID: g.id(), Type: schema.Delegate, Agent: parent.DelegateID, Timestamp: g.spell(now),
			DelegateID: g.steady[(i+1)%len(g.steady)], TaskHash: g.hash(), ParentID: parent.ID,
		}}, g.keys[parent.DelegateID], origin)
		parent = chain[i]
	}
	return chain
}

func (g *generator) shuffled(batch []*action) []*action {
	g.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	return batch
}
