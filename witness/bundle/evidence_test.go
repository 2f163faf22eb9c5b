package bundle_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// An operator holds the log's key and the authority's, but no agent's.
func TestDishonestLog(t *testing.T) {
	template, _ := newSite(t, httpapi.Options{}).withRun().fetch(theRun)
	authority, first, second := keyOf(10), keyOf(11), keyOf(12)
	signer := must.Get(merkle.NewSigner(origin, keyOf(13)))(t)
	policy := must.Get(merkle.ParsePolicy(merkle.PolicyFile(signer.LogKey)))(t)
	verify := func(logKey string, actions ...*schema.Signed) error {
		charter := dag.Charter{Origin: origin, LogKey: logKey, Authority: authority.DID(), MaxSkew: time.Minute, Rules: 1}
		var entries [][]byte
		for _, a := range slices.Insert(actions, 0, sign(t, charter.Genesis(time.Now()), authority)) {
			entries = append(entries, schema.Entry{Action: a, ReceivedAt: a.Time()}.Bytes())
		}
		log, size, evidence := forge.Log(signer, entries), uint64(len(entries)), []byte{}
		tiles := merkle.Tiles{Size: size, Fetch: func(tile merkle.Tile) ([][]byte, error) { return tile.Split(log[tile.Path()]) }}
		for i, entry := range entries {
			proof := must.Get(merkle.ProveInclusion(tiles, size, uint64(i)))(t)[0]
			evidence = fmt.Appendf(evidence, `{"index":%d,"entry":%s,"inclusion":%s}`+"\n", i, entry, must.Get(json.Marshal(proof))(t))
		}
		head := must.Get(policy.Open(string(log["checkpoint"])))(t).Head
		f := files{"packet.json": template["packet.json"], "checkpoint": log["checkpoint"], "evidence.jsonl": evidence}
		_, err := bundle.Verify(f.sealed(t, authority, func(p *bundle.Packet) { p.TreeSize, p.RootHash = size, bundle.RootHash(head) }).zip(t), policy)
		return err
	}
	by := func(agent string, key *identity.Key, id string, a schema.Action) *schema.Signed {
		a.Agent, a.ID = agent, id
		return sign(t, a, key)
	}
	work := func(agent string, key *identity.Key) *schema.Signed {
		return by(agent, key, "work", schema.Action{Type: schema.Reason, RunID: "run"})
	}
	// schema.Sign refuses a key that is not the agent's.
	forged := must.Get(schema.Parse(bytes.ReplaceAll(work("", authority).Bytes(), []byte(authority.DID()), []byte(ann.DID()))))(t)
	bind := by("", authority, "bind", granting(schema.KeyBind, "eve", first))
	rotate := by("eve", first, "rotate", granting(schema.KeyRotate, "eve", second))
	revoke := by("", authority, "revoke", stating(schema.Statement{Type: schema.KeyRevoke, Key: first.DID()}))
	relying := schema.Action{Type: schema.Reason, Dependencies: []string{"work"}, Pins: map[string]string{"work": work("", bob).Pin()}}

	must.Do(t, verify(signer.LogKey, bind, work("eve", first), rotate, revoke))
	must.Do(t, verify(signer.LogKey, bind, rotate, revoke, work("eve", second)))
	wantError(t, verify(must.Get(merkle.LogKey(origin, bob.Public()))(t)), "evidence.jsonl", "genesis of another log")
	for name, c := range map[string]struct {
		log  []*schema.Signed
		want string
	}{
		"another's did:key":       {[]*schema.Signed{forged}, "entry 1: the log holds the action, but its agent did not sign it"},
		"before it is bound":      {[]*schema.Signed{work("eve", first), bind}, "entry 1, by the key statements before it: no key is bound"},
		"replaced":                {[]*schema.Signed{bind, rotate, work("eve", first)}, "entry 3: the log holds"},
		"before the rotation":     {[]*schema.Signed{bind, work("eve", second), rotate}, "entry 2: the log holds"},
		"revoked":                 {[]*schema.Signed{bind, revoke, work("eve", first)}, "was revoked"},
		"revoked did:key":         {[]*schema.Signed{revoke, work("", first)}, "was revoked"},
		"bound, as a did:key":     {[]*schema.Signed{bind, work("", first)}, "no longer acts as a did:key"},
		"bound by its holder":     {[]*schema.Signed{by("", first, "bind", granting(schema.KeyBind, "eve", first))}, "only the ledger's authority"},
		"rotated by the operator": {[]*schema.Signed{bind, by("eve", authority, "rotate", rotate.Action)}, "entry 2: the log holds"},
		"one id twice":            {[]*schema.Signed{work("", ann), work("", bob)}, "the id of an earlier one"},
		"swapped under a pin":     {[]*schema.Signed{work("", ann), by("", ann, "next", relying)}, "pins another action"},
		"reference to the future": {[]*schema.Signed{by("", ann, "next", relying), work("", bob)}, "does not come before it"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, verify(signer.LogKey, c.log...), "evidence.jsonl", c.want) })
	}
}
