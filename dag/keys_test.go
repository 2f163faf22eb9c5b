package dag_test

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

var key1, key2, key3 = newAgent(11), newAgent(12), newAgent(13)

func possession(name, did string) string {
	return hex.EncodeToString(keys[did].Sign(schema.PossessionMessage(charter.Origin, name, did)))
}

func bind(id, agent, name, did string) step {
	return state(id, agent, schema.Statement{Type: schema.KeyBind, Name: name, Key: did, Possession: possession(name, did)})
}

func rotate(id, agent, did string) step {
	return state(id, agent, schema.Statement{Type: schema.KeyRotate, Key: did, Possession: possession(agent, did)})
}

func revoke(id, agent, did string) step {
	return state(id, agent, schema.Statement{Type: schema.KeyRevoke, Key: did})
}

func (s step) proving(possession string) step   { s.Statement.Possession = possession; return s }
func (s step) stolenSince(d time.Duration) step { s.Statement.StolenSince = at(d); return s }

// eve has key1, and after rotated key2.
func bound() step   { return bind("bound", authority, "eve", key1) }
func rotated() step { return rotate("rotated", "eve", key2).signedBy(key1) }

func TestWhichKeySigns(t *testing.T) {
	by := func(did string) step { return reason("x", "eve").signedBy(did) }
	revoked := revoke("revoked", authority, key1)
	checkRules(t, []rule{
		{"a name with no key", nil, by(key1), "unknown_agent"},
		{"its key", steps{bound()}, by(key1), "ok"},
		{"a bound key as a did:key", steps{bound()}, reason("x", key1), "key_revoked"},
		{"a replaced key as a did:key", steps{bound(), rotated()}, reason("x", key1), "key_revoked"},
		{"its new key", steps{bound(), rotated()}, by(key2), "ok"},
		{"its replaced key", steps{bound(), rotated()}, by(key1), "bad_signature"},
		{"its replaced key, backdated", steps{bound(), rotated()}, by(key1).stamped(-time.Minute), "bad_signature"},
		{"its revoked key", steps{bound(), revoked}, by(key1), "key_revoked"},
		{"its key, with an earlier one revoked", steps{bound(), rotated(), revoked}, by(key2), "ok"},
		{"its key after a recovery", steps{bound(), revoked, bind("again", authority, "eve", key2)}, by(key2), "ok"},
		{"a revoked did:key", steps{revoked}, reason("x", key1), "key_revoked"},
		{"a retry from before the revocation", steps{bound(), by(key1), revoked}, by(key1), "duplicate of x"},
		{"a name keeps its actions", steps{bound(), assert("a", "eve").signedBy(key1), rotated()}, revise("x", "eve", "a").signedBy(key2), "ok"},
	})
}

// The server and the auditor check signatures early, and a rotation may overtake that.
func TestAnEarlyCheckUnderAReplacedKeyDoesNotCount(t *testing.T) {
	h := history(t, bound(), rotated())
	for signer, want := range map[string]string{key1: "bad_signature", key2: "ok"} {
		c := reason("x", "eve").signedBy(signer).candidate(t)
		c.CheckedKey, c.Valid = keys[key1].Public(), signer == key1
		if _, err := charter.Judge(h, c, noon); outcome(err) != want {
			t.Errorf("got %s, want %s", outcome(err), want)
		}
	}
}

func TestBind(t *testing.T) {
	x := func(did string) step { return bind("x", authority, "fay", did) }
	checkRules(t, []rule{
		{"by the authority", nil, x(key1), "ok"},
		{"by another", nil, bind("x", key1, "fay", key1), "not_permitted"},
		{"a key that has acted as a did:key", steps{reason("r", key1)}, x(key1), "ok"},
		{"possession for another name", nil, x(key1).proving(possession("eve", key1)), "invalid_transition"},
		{"possession by another key", nil, x(key1).proving(possession("fay", key2)), "invalid_transition"},
		{"another name's key", steps{bound()}, x(key1), "invalid_transition"},
		{"a replaced key", steps{bound(), rotated()}, x(key1), "invalid_transition"},
		{"a revoked key", steps{revoke("r", key1, key1)}, x(key1), "invalid_transition"},
		{"the authority's key", nil, x(authority), "invalid_transition"},
		{"no row comes before no permission", steps{bound()}, bind("x", ann, "fay", key1), "invalid_transition"},
	})
}

func TestRotate(t *testing.T) {
	to := func(did string) step { return rotate("x", "eve", did).signedBy(key1) }
	checkRules(t, []rule{
		{"by a name", steps{bound()}, to(key2), "ok"},
		{"by a did:key", nil, rotate("x", ann, key2), "not_permitted"},
		{"signed by the new key", steps{bound()}, to(key2).signedBy(key2), "bad_signature"},
		{"bad possession", steps{bound()}, to(key2).proving(possession("fay", key2)), "invalid_transition"},
		{"to the same key", steps{bound()}, to(key1), "invalid_transition"},
		{"back to a replaced key", steps{bound(), rotated()}, to(key1).signedBy(key2), "invalid_transition"},
		{"to the authority's key", steps{bound()}, to(authority), "invalid_transition"},
		{"away from a revoked key", steps{bound(), revoke("r", authority, key1)}, to(key2), "key_revoked"},
		{"the loser of two rotations", steps{bound(), rotated()}, to(key3), "bad_signature"},
	})
}

func TestRevoke(t *testing.T) {
	checkRules(t, []rule{
		{"a did:key by itself", nil, revoke("x", ann, ann), "ok"},
		{"a did:key by the authority", nil, revoke("x", authority, ann), "ok"},
		{"a did:key by another", nil, revoke("x", bob, ann), "not_permitted"},
		{"a did:key by a name", steps{bound()}, revoke("x", "eve", ann).signedBy(key1), "not_permitted"},
		{"a name's key by the name", steps{bound()}, revoke("x", "eve", key1).signedBy(key1), "ok"},
		{"a name's earlier key", steps{bound(), rotated()}, revoke("x", "eve", key1).signedBy(key2), "ok"},
		{"by another name", steps{bound(), bind("b", authority, "fay", key3)}, revoke("x", "fay", key1).signedBy(key3), "not_permitted"},
		{"again", steps{bound(), rotated(), revoke("r", authority, key1)}, revoke("x", "eve", key1).signedBy(key2), "ok"},
		{"the authority's key", nil, revoke("x", authority, authority), "invalid_transition"},
	})
}

func TestKeyHistory(t *testing.T) {
	h := history(t, bound(), rotated(), revoke("first", authority, key1),
		revoke("theft", authority, key1).stolenSince(-time.Hour), revoke("milder", authority, key1).stolenSince(-time.Minute),
		bind("recovered", authority, "eve", key3))
	// The entry that replaces a key is still signed with it.
	for id, want := range map[string]string{"bound": "", "rotated": key1, "first": key2, "recovered": key2} {
		n := node(t, h, id)
		if got, recovery := dag.KeyAt(h, "eve", n.Index), dag.IsRecovery(h, n); got != want || recovery != (id == "recovered") {
			t.Errorf("at %q: the key is %q, want %q; a recovery: %t", id, got, want, recovery)
		}
	}
	s := dag.StateOfKey(h, key1)
	if s.Binding.ID != "bound" || s.Revocation.ID != "first" || s.Theft.ID != "theft" || !s.StolenSince.Equal(noon.Add(-time.Hour)) {
		t.Errorf("bound by %q, revoked by %q, and by %q stolen since %v", s.Binding.ID, s.Revocation.ID, s.Theft.ID, s.StolenSince)
	}
}
