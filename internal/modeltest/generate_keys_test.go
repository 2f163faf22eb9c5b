package modeltest

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/schema"
)

var names = []string{"ann", "bob.v2"}

// newKey returns the did:key of a key that nothing has used.
func (g *generator) newKey() string {
	key := identity.KeyFromSeed([32]byte(fmt.Appendf(nil, "%032d", len(g.keys))))
	g.keys[key.DID()] = key
	return key.DID()
}

// drifter returns the did:key agent whose key is fair game. Some time after that
// is spent, another takes its place.
func (g *generator) drifter(m *model) string {
	last := &g.agents[len(g.agents)-1]
	if !m.active(*last) && g.chance(70) {
		*last = g.newKey()
	}
	return *last
}

// usedKey returns a key that has been seen, and is mostly a name's.
func (g *generator) usedKey(m *model) string {
	if held := m.keysOf(oneOf(g, names...)); held != nil && g.chance(55) {
		return oneOf(g, held[max(0, len(held)-3):]...).Key
	}
	return oneOf(g, m.authority, g.drifter(m), g.drifter(m))
}

// grant returns a statement that gives a key to a name.
func (g *generator) grant(t schema.StatementType, name, did string) schema.Statement {
	s := schema.Statement{Type: t, Key: did, Possession: hex.EncodeToString(g.keys[did].Sign(possessionMessage(name, did)))}
	if t == schema.KeyBind {
		s.Name = name
	}
	return s
}

// anyGrant is a grant whose key may be spent, or have agreed to another name.
func (g *generator) anyGrant(m *model, t schema.StatementType, name string) schema.Statement {
	s := g.grant(t, name, cmp.Or(maybe(g, 35, g.usedKey(m)), g.newKey()))
	if g.chance(12) {
		s.Possession = g.grant(t, "other", s.Key).Possession
	}
	return s
}

func moveBind(g *generator, m *model, _ time.Time) schema.Action {
	name := oneOf(g, names...)
	if g.chance(20) {
		name = fmt.Sprint("extra-", g.IntN(3))
	}
	for _, lockedOut := range names {
		if !m.active(lockedOut) {
			name = lockedOut
		}
	}
	return stating(g.usually(maybe(g, 80, m.authority)), g.anyGrant(m, schema.KeyBind, name))
}

func moveRotate(g *generator, m *model, _ time.Time) schema.Action {
	agent := g.usually(maybe(g, 70, oneOf(g, names...)))
	return stating(agent, g.anyGrant(m, schema.KeyRotate, agent))
}

func isRevocation(e *entry) bool { return e.statement().Type == schema.KeyRevoke }

func moveRevoke(g *generator, m *model, _ time.Time) schema.Action {
	did := g.usedKey(m)
	if earlier := g.sample(m, isRevocation); isRevocation(earlier) && g.chance(40) {
		did = earlier.Statement.Key
	}
	holder, since := cmp.Or(m.key(did).Name, did), g.spell(g.around(oneOf(g, m.log...).receivedAt))
	return stating(g.usually(oneOf(g, holder, holder, m.authority)), schema.Statement{Type: schema.KeyRevoke, Key: did, StolenSince: maybe(g, 60, since)})
}

// handover returns a batch in which a name gets a new key and acts with it.
func (g *generator) handover(m *model, now time.Time, name string) []*action {
	did := g.newKey()
	move := stating(m.authority, g.grant(schema.KeyBind, name, did))
	if m.active(name) {
		move = stating(name, g.grant(schema.KeyRotate, name, did))
	}
	return []*action{
		sign(g.complete(m, now, move), g.keys[m.keyOf(move.Agent)], origin),
		sign(g.complete(m, now, schema.Action{Type: schema.Reason, Agent: name}), g.keys[did], origin),
	}
}
