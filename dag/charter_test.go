package dag_test

import (
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

func TestReadCharter(t *testing.T) {
	genesis := step{Action: charter.Genesis(noon)}
	if got, err := dag.ReadCharter(genesis.candidate(t).Signed); got != charter || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, charter)
	}

	oneKey := charter
	oneKey.LogKey = must.Get(merkle.LogKey(charter.Origin, keys[authority].Public()))(t)
	for name, c := range map[string]struct {
		step
		want string
	}{
		"another id":        {state("first", authority, *genesis.Statement), "must begin with"},
		"no statement":      {assert(dag.GenesisID, authority), "must begin with"},
		"another statement": {retire(dag.GenesisID, authority), "must begin with"},
		"a named author":    {state(dag.GenesisID, "operator", *genesis.Statement), "must be a did:key"},
		"one key for both":  {step{Action: oneKey.Genesis(noon)}, "different keys"},
	} {
		if _, err := dag.ReadCharter(c.candidate(t).Signed); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestRulesAfter(t *testing.T) {
	for i, c := range []struct {
		history dag.History
		want    uint64
	}{
		{dag.NewMemory(0), 1},
		{history(t), 1},
		{history(t, rules("v3", authority, 3)), 3},
		{history(t, rules("v3", authority, 3), assert("a", ann)), 3},
	} {
		if got := charter.RulesAfter(c.history); got != c.want {
			t.Errorf("history %d: got version %d, want %d", i, got, c.want)
		}
	}
}
