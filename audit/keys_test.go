package audit_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

var first, second, third = identity.KeyFromSeed([32]byte{11}), identity.KeyFromSeed([32]byte{12}), identity.KeyFromSeed([32]byte{13})

// byName returns an entry of the agent "eve".
func byName(a schema.Action, key *identity.Key) []byte {
	a.Agent = "eve"
	return entryOf(a, key, noon)
}

func grant(t schema.StatementType, name string, key *identity.Key) schema.Action {
	possession := hex.EncodeToString(key.Sign(schema.PossessionMessage(origin, "eve", key.DID())))
	return schema.Action{ID: "grant " + key.DID(), Type: schema.Assert, Statement: &schema.Statement{Type: t, Name: name, Key: key.DID(), Possession: possession}}
}

// keyHistory is a key bound, replaced, revoked and recovered, with work in between.
// Each stage holds all before it.
func keyHistory(work int) (bound, rotated, revoked, recovered [][]byte) {
	then := func(log [][]byte, change []byte, key *identity.Key) [][]byte {
		log = append(slices.Clip(log), change)
		for range work {
			log = append(log, byName(thought(fmt.Sprint("work ", len(log))), key))
		}
		return slices.Clip(log)
	}
	bound = then(nil, entryOf(grant(schema.KeyBind, "eve", first), authority, noon), first)
	rotated = then(bound, byName(grant(schema.KeyRotate, "", second), first), second)
	revoked = slices.Concat(rotated, [][]byte{decree(schema.Statement{Type: schema.KeyRevoke, Key: second.DID(), StolenSince: schema.FormatTime(noon)})})
	return bound, rotated, revoked, then(revoked, entryOf(grant(schema.KeyBind, "eve", third), authority, noon), third)
}

// Signatures are checked ahead of the replay, with whichever key the name has by then.
func TestOldActionsVerifyUnderTheKeyOfTheirPlace(t *testing.T) {
	for _, work := range []int{1, merkle.TileWidth - 20} {
		_, _, _, all := keyHistory(work)
		must.Do(t, run(t, logOf(1, all...)))
	}
}

func TestKeyOutOfItsPlace(t *testing.T) {
	bound, rotated, revoked, recovered := keyHistory(2)
	x := thought("x")
	for name, c := range map[string]struct {
		log    [][]byte
		forged []byte
		want   string
	}{
		"before it is bound":       {nil, byName(x, first), "unknown_agent"},
		"before the rotation":      {bound, byName(x, second), "bad_signature"},
		"replaced":                 {rotated, byName(x, first), "bad_signature"},
		"revoked":                  {revoked, byName(x, second), "key_revoked"},
		"revoked, then recovered":  {recovered, byName(x, second), "bad_signature"},
		"bound, as a did:key":      {bound, entryOf(x, first, noon), "key_revoked"},
		"bound by its holder":      {nil, entryOf(grant(schema.KeyBind, "eve", first), first, noon), "not_permitted"},
		"rotated to by an old key": {rotated, byName(grant(schema.KeyRotate, "", third), first), "bad_signature"},
	} {
		t.Run(name, func(t *testing.T) {
			// The honest rest follows, so that a later key is there to be mistaken for the right one.
			forged := slices.Concat(c.log, [][]byte{c.forged}, recovered[len(c.log):])
			wantFault(t, run(t, logOf(1, forged...)), 1+len(c.log), c.want)
		})
	}
}
