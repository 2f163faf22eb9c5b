package audit_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/internal/modeltest/forge"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

var junk = []byte("junk")

// In these logs every hash holds: the operator itself has signed what is wrong.
func TestForgedEntry(t *testing.T) {
	x := entryOf(thought("x"), agent, noon)
	_, signature, _ := strings.Cut(string(x), `"signature":"`)
	signature = signature[:128]
	for name, c := range map[string]struct {
		entry []byte
		want  string
	}{
		"not an entry":          {junk, "entry 3: not an entry"},
		"empty":                 {nil, "not an entry"},
		"white space":           {replace(x, `"action_id":`, `"action_id": `), "canonical"},
		"upper-case signature":  {replace(x, signature, strings.ToUpper(signature)), "canonical"},
		"time in whole seconds": {replace(x, `"received_at":"2027-01-02T12:00:00.000Z"`, `"received_at":"2027-01-02T12:00:00Z"`), "not an entry"},
		"invalid action":        {replace(x, "REASON", "PONDER"), "invalid_action"},
		"words put in a mouth":  {replace(x, agent.DID(), stranger.DID()), `entry 3 ("x"): bad_signature`},
		"a name with no key":    {replace(x, agent.DID(), "nobody"), "unknown_agent"},
		"duplicate":             {entries(2)[1], "repeats entry 1"},
		"id used before":        {entryOf(thought("e1"), stranger, noon), "id_conflict"},
		"received_at goes back": {entryOf(thought("x"), agent, noon.Add(-time.Millisecond)), "received_at goes back"},
		"backdated":             {entryOf(thought("x"), agent, noon.Add(time.Hour)), "timestamp_skew"},
		"a reference to come":   {entryOf(thought("x", "e3"), agent, noon), "unknown_reference"},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, run(t, logOf(3, c.entry, entries(4)[3], junk)), 3, c.want) })
	}
}

func TestFirstFaultIsNamedThoughLaterBundlesAreReadAhead(t *testing.T) {
	forged := entries(520)
	forged[257], forged[515] = entryOf(thought("x", "absent"), agent, noon), junk
	files := forge.Log(signer, forged)
	delete(files, "tile/0/002.p/8")
	err := run(t, files)
	wantFault(t, err, 257, "")
	if fault, _ := errors.AsType[*audit.Fault](err); fault.ActionID != "x" || !errors.Is(err, problem.UnknownReference) {
		t.Errorf("got %+v, want the id x and the code unknown_reference", fault)
	}
}

func TestWrongGenesis(t *testing.T) {
	amended := func(change func(*dag.Charter)) []byte {
		c := charter
		change(&c)
		return genesisOf(c)
	}
	for name, c := range map[string]struct {
		entry []byte
		want  string
	}{
		"junk":            {junk, "not an entry"},
		"another action":  {entries(2)[1], "must begin with"},
		"another origin":  {amended(func(c *dag.Charter) { c.Origin = "audit.example/other" }), "not of the one in the policy"},
		"another log key": {amended(func(c *dag.Charter) { c.LogKey = fixed(merkle.LogKey(origin, stranger.Public())) }), "not of the one in the policy"},
		"another author":  {replace(genesisOf(charter), authority.DID(), stranger.DID()), "bad_signature"},
	} {
		t.Run(name, func(t *testing.T) { wantFault(t, run(t, logOf(0, c.entry, genesisOf(charter))), 0, c.want) })
	}
}

func TestSkewIsTheLogsOwn(t *testing.T) {
	strict := charter
	strict.MaxSkew = time.Second
	files := logOf(0, genesisOf(strict), entryOf(thought("a"), agent, noon.Add(time.Second)), entryOf(thought("b"), agent, noon.Add(2*time.Second)))
	wantFault(t, run(t, files), 2, "timestamp_skew")
}

func TestRetirement(t *testing.T) {
	retirement := decree(schema.Statement{Type: schema.LedgerRetire})
	if report := must.Get(audit.Run(t.Context(), logOf(2, retirement), policy, audit.Options{}))(t); !report.Retired {
		t.Error("the report does not say that the ledger is retired")
	}
	wantFault(t, run(t, logOf(2, retirement, entries(3)[2])), 3, "retired")
}

func TestNewerRules(t *testing.T) {
	upgrade := decree(schema.Statement{Type: schema.LedgerRules, Rules: dag.RulesVersion + 1})
	t.Run("only hashes are checked from there", func(t *testing.T) {
		err := run(t, logOf(2, upgrade, junk))
		if wantUndecided(t, err, audit.ErrNewerRules); err != nil && !strings.Contains(err.Error(), "from entry 3") {
			t.Errorf("%q does not say where the rules change", err)
		}
	})
	t.Run("from the genesis", func(t *testing.T) {
		newer := charter
		newer.Rules++
		wantUndecided(t, run(t, logOf(0, genesisOf(newer), junk)), audit.ErrNewerRules)
	})
	t.Run("with no entry under them, all was checked", func(t *testing.T) {
		if err := run(t, logOf(2, upgrade)); err != nil {
			t.Error(err)
		}
	})
	t.Run("damage is still a fault", func(t *testing.T) {
		files := logOf(2, upgrade, junk)
		files["tile/entries/000.p/4"] = replace(files["tile/entries/000.p/4"], "junk", "bunk")
		wantFault(t, run(t, files), 3, "does not match its hash")
	})
	t.Run("only the authority can switch the rules off", func(t *testing.T) {
		a := schema.Action{ID: "x", Type: schema.Assert, Statement: &schema.Statement{Type: schema.LedgerRules, Rules: dag.RulesVersion + 1}}
		wantFault(t, run(t, logOf(2, entryOf(a, agent, noon), junk)), 2, "not_permitted")
	})
}
