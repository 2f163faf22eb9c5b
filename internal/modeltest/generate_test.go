package modeltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

const origin = "model.example/test"

// A generator makes actions that are mostly right for a model. It only aims:
// whether an action is right is for the model to say.
type generator struct {
	*rand.Rand
	// agents are few, so that they often meet. The first is the authority.
	agents []string
	keys   map[string]*identity.Key
	made   int
}

func newGenerator(seed uint64, authority *identity.Key) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), keys: map[string]*identity.Key{}}
	for _, key := range []*identity.Key{authority, identity.KeyFromSeed([32]byte{1}), identity.KeyFromSeed([32]byte{2}), identity.KeyFromSeed([32]byte{3})} {
		g.agents, g.keys[key.DID()] = append(g.agents, key.DID()), key
	}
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
func (g *generator) run() string   { return oneOf(g, "run-1", "run/2") }
func (g *generator) trace() string { return strings.Repeat(oneOf(g, "a", "b"), 32) }

func (g *generator) id() string {
	g.made++
	return fmt.Sprintf(oneOf(g, "a%d", "a%d", "a%d", "job/%d", "é %d?"), g.made)
}

// entry picks a recent entry that passes as many of the tests, in turn, as can be
// passed. Each test is dropped now and then, with those after it.
func (g *generator) entry(m *model, tests ...func(*entry) bool) *entry {
	var pool []*entry
	for i := range m.log {
		pool = append(pool, &m.log[i])
	}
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
	if g.chance(30) || a.statement().Type == schema.RunClose {
		a.RunID = g.run()
	}
	if a.Statement == nil || g.chance(50) {
		*a.Content() = g.hash()
	}
	for range oneOf(g, 0, 0, 1, 2) {
		a.dependOn(g.entry(m).ID)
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

func (a *action) dependOn(id string) {
	if !slices.Contains(a.Dependencies, id) {
		a.Dependencies = append(a.Dependencies, id)
	}
}

// action returns a signed action. Some have faults, and those often several, so
// that the order of the checks matters.
func (g *generator) action(m *model, now time.Time) *action {
	if g.chance(3) {
		return g.entry(m).action
	}
	a := g.complete(m, now, g.move(m, now))
	if g.chance(30) {
		for range oneOf(g, 1, 1, 2, 3) {
			g.spoil(m, now, a)
		}
	}
	return g.seal(a)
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
		batch = append(batch, e.action)
	}
	if g.chance(25) {
		batch = append(batch, g.tangle(trial, now)...)
	}
	return g.shuffled(batch)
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
		g.seal(a)
	}
	return members
}

// chain returns delegations, each the parent of the next.
func (g *generator) chain(now time.Time, length int) []*action {
	chain, parent := make([]*action, length), &action{Action: schema.Action{DelegateID: g.agent()}}
	for i := range chain {
		chain[i] = sign(&action{Action: schema.Action{
			ID: g.id(), Type: schema.Delegate, Agent: parent.DelegateID, Timestamp: g.spell(now),
			DelegateID: g.agentOtherThan(parent.DelegateID), TaskHash: g.hash(), ParentID: parent.ID,
		}}, g.keys[parent.DelegateID], origin)
		parent = chain[i]
	}
	return chain
}

func (g *generator) shuffled(batch []*action) []*action {
	g.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	return batch
}

// filter returns a filter with a few of its parameters set.
func (g *generator) filter(m *model) api.Filter {
	bound := func() time.Time { return g.around(oneOf(g, m.log...).receivedAt) }
	var f api.Filter
	for range oneOf(g, 1, 1, 2, 2, 3) {
		oneOf(g,
			func() { f.Agent = g.agent() },
			func() { f.Type = oneOf(g, schema.Types...) },
			func() {
				f.DependsOn = oneOf(g, append(slices.Clone(g.entry(m, hasReferences).references()), "absent")...)
			},
			func() { f.Run = g.run() },
			func() { f.Trace = g.trace() },
			func() { f.Hash = oneOf(g, g.hash(), g.entry(m).hash()) },
			func() { f.Status = oneOf(g, dag.Statuses...) },
			func() { f.From = bound() },
			func() { f.To = bound() },
		)()
	}
	return f
}

func hasReferences(e *entry) bool { return len(e.references()) > 0 }
