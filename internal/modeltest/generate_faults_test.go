package modeltest

import (
	"cmp"
	"encoding/hex"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// spoil changes an unsigned action so that it is wrong, or only just right.
func (g *generator) spoil(m *model, now time.Time, a *action) {
	stamp := func(t time.Time) { a.Timestamp, a.LogBy = g.spell(g.around(t)), "" }
	oneOf(g,
		func() { g.misshape(a) },
		func() { a.Agent, a.ChallengerID = "nobody", "" },
		func() { a.ID = g.entry(m).ID },
		func() { a.ID = "pocc:" + a.ID },
		func() { stamp(now.Add(oneOf(g, maxSkew, -maxSkew))) },
		func() {
			a.Dependencies, a.Pins = nil, map[string]string{} // most would be later than it
			stamp(now.Add(-time.Hour))
			a.LogBy = g.spell(g.around(now))
		},
		func() { a.dependOn(a.ID) },
		func() { a.dependOn("absent") },
		func() {
			e := g.entry(m)
			a.dependOn(e.ID)
			a.Pins[e.ID] = g.hash()
		},
		func() {
			e := g.entry(m)
			a.dependOn(e.ID)
			stamp(instant(e.Timestamp))
		},
	)()
}

// misshape gives an action a fault that shows without the log.
func (g *generator) misshape(a *action) {
	oneOf(g,
		func() { a.Pins["stray"] = g.hash() },
		func() { a.LogBy = g.spell(g.around(instant(a.Timestamp).Add(30 * 24 * time.Hour))) },
		func() { a.Metadata = map[string]any{"padding": strings.Repeat("x", 48_000)} },
		func() {
			switch a.RunID = ""; a.Type {
			case schema.Challenge:
				a.ChallengerID = g.agentOtherThan(a.Agent)
			case schema.Commit:
				a.BeneficiaryID = a.Agent
			case schema.Delegate:
				a.DelegateID = a.Agent
			}
		},
	)()
}

// seal signs an action, now and then wrongly.
func (g *generator) seal(m *model, a *action) *action {
	key, audience := g.keys[cmp.Or(m.keyOf(a.Agent), m.authority)], origin
	switch g.IntN(60) {
	case 0:
		key = g.keys[oneOf(g, g.steady...)]
	case 1:
		audience = "model.example/other"
	case 2, 3, 4, 5:
		if held := m.keysOf(a.Agent); held != nil {
			key = g.keys[oneOf(g, held...).Key]
		}
	}
	sign(a, key, audience)
	switch {
	case len(a.raw) > 48_000:
		a.garbled = problem.TooLarge
	case g.chance(1):
		a.raw, a.garbled = append([]byte(`{"twice":1,"twice":2,`), a.raw[1:]...), problem.MalformedJSON
	}
	return a
}

// sign does without schema.Sign, which refuses to sign what is invalid.
func sign(a *action, key *identity.Key, audience string) *action {
	if len(a.Pins) == 0 {
		a.Pins = nil
	}
	if a.Statement != nil {
		a.ContentHash = schema.HashOf(canonical(a.Statement))
	}
	signature := key.Sign(append([]byte("pocc-action/v1\n"+audience+"\n"), canonical(a.Action)...))
	a.raw = canonical(struct {
		schema.Action
		Signature string `json:"signature"`
	}{a.Action, hex.EncodeToString(signature)})
	if audience == origin {
		a.signer = key.DID()
	}
	return a
}

func canonical(value any) []byte {
	text, err := json.Marshal(value)
	if err == nil {
		err = (*jsontext.Value)(&text).Canonicalize()
	}
	if err != nil {
		panic(err)
	}
	return text
}
