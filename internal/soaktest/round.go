package soaktest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// A round is a few things to fight over, and every move that can be made on them. Each
// move comes after those that it refers to.
type round struct {
	name string
	base uint64
	// outcome is the listing with which it has ended.
	outcome string
	moves   []*move
	random  *rand.Rand
}

func newRound(t *testing.T, c *client.Client, seed uint64) *round {
	r := &round{name: fmt.Sprint("round-", seed), random: rand.New(rand.NewPCG(seed, 0))}
	add := func(m move, agent *client.Agent, what client.Draft, options ...client.Option) string {
		id := client.WithID(fmt.Sprint(r.name, ".", len(r.moves)))
		m.Signed = must.Get(agent.Sign(what, append([]client.Option{id, client.InRun(r.name)}, options...)...))(t)
		r.moves = append(r.moves, &m)
		return m.ID
	}
	text, author := client.Text("words"), c.Agent(identity.GenerateKey())

	for range 2 {
		offer := add(move{kind: offers}, author, client.Delegate(schema.Offer, text))
		for range 2 {
			rival := c.Agent(identity.GenerateKey())
			add(move{kind: claims, on: offer}, rival, client.Claim(client.ID(offer)))
			for range 2 {
				add(move{kind: fulfils, on: offer}, rival, client.Fulfill(client.ID(offer), text))
			}
		}
	}
	for level := []string{add(move{}, author, client.Assert(text))}; len(level) < 4; {
		originals := slices.Concat(level, level)
		level = nil
		for _, original := range originals {
			level = append(level, add(move{kind: revises, on: original}, author, client.Revise(client.ID(original), text)))
		}
	}
	for i := range 6 {
		add(move{}, author, client.Assert(text), client.WithID(fmt.Sprint(r.name, ".contested.", i%3)))
	}
	keys := []*identity.Key{identity.GenerateKey(), identity.GenerateKey(), identity.GenerateKey(), identity.GenerateKey()}
	for i, key := range keys {
		for range 3 {
			add(move{named: true, key: i}, c.Named(r.name, key), client.Assert(text))
		}
		for to := i + 1; to < min(i+3, len(keys)); to++ {
			add(move{kind: rotates, named: true, key: i, to: to}, c.Named(r.name, key), client.Rotate(keys[to]))
		}
	}
	binding := client.Bind(r.name, keys[0].DID(), schema.Possession(c.Origin(), r.name, keys[0]))
	r.base = must.Get(c.Authority().Record(t.Context(), binding))(t).Index + 1
	return r
}

func (r *round) pick() int { return r.random.IntN(len(r.moves)) }

func (r *round) draw() call {
	switch n := r.random.IntN(20); {
	case n < 12:
		return call{moves: []*move{r.moves[r.pick()]}}
	case n < 14:
		first := r.pick()
		return call{moves: r.moves[first:min(first+2+r.random.IntN(2), len(r.moves))]}
	case n < 18:
		return call{id: r.moves[r.pick()].ID}
	case n < 19:
		return call{run: r.name}
	}
	return call{}
}
