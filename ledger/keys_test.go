package ledger

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// Every signature here is checked ahead of the sequencer, under the old key. The
// rotation is then being written, or waits in the same round as the others.
func TestRotationRacingWithAppends(t *testing.T) {
	for _, sameRound := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			const name = "planner"
			bind := schema.Statement{Type: schema.KeyBind, Name: name, Key: alice.DID(), Possession: schema.Possession(origin, name, alice)}
			rotate := schema.Statement{Type: schema.KeyRotate, Key: bob.DID(), Possession: schema.Possession(origin, name, bob)}
			r.add(r.sign(r.authority, schema.Action{ID: "bind", Statement: &bind}))
			s := r.stall()
			want := map[*pending]bool{}
			race := func(when string, rotated bool) {
				want[begin(r.Ledger, r.sign(alice, schema.Action{ID: "old key " + when, Agent: name}))] = !rotated
				want[begin(r.Ledger, r.sign(bob, schema.Action{ID: "new key " + when, Agent: name}))] = rotated
			}
			if sameRound {
				begin(r.Ledger, r.sign(r.authority, schema.Action{ID: "in the way"}))
				race("before", false)
			}
			rotation := begin(r.Ledger, r.sign(alice, schema.Action{ID: "rotate", Agent: name, Statement: &rotate}))
			race("after", true)
			s.end()
			must.Do(t, rotation.err)
			for p, accepted := range want {
				if accepted && p.err != nil || !accepted && !errors.Is(p.err, problem.BadSignature) {
					t.Errorf("same round %t: got %+v, want accepted %t", sameRound, p, accepted)
				}
			}
			if got := fmt.Sprint(s.commits); got != map[bool]string{false: "[1 1]", true: "[1 3]"}[sameRound] {
				t.Errorf("commits of %s entries", got)
			}
		})
	}
}
