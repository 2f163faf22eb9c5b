package dag_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/schema"
)

func TestWhoMayStateWhatOfAnAgent(t *testing.T) {
	var table []rule
	for _, c := range []struct {
		schema.Statement
		byAnother string
	}{
		{schema.Statement{Type: schema.HandshakeResult, Outcome: schema.Failed, Tier: "T1"}, "ok"},
		{schema.Statement{Type: schema.AgentReport, Agent: bob, Category: schema.Malicious}, "ok"},
		{schema.Statement{Type: schema.AgentProfile, Body: map[string]any{"name": "Ann"}}, "ok"},
		{schema.Statement{Type: schema.AgentAlive, Agent: ann, Key: ann}, "not_permitted"},
		{schema.Statement{Type: schema.AgentClear, Agent: ann}, "not_permitted"},
		{schema.Statement{Type: schema.DetectorAppoint, Agent: ann, Category: schema.PaymentFraud}, "not_permitted"},
		{schema.Statement{Type: schema.DetectorDismiss, Agent: ann, Category: schema.SandboxViolation}, "not_permitted"},
	} {
		name := string(c.Type)
		table = append(table,
			rule{name + " by the authority", nil, state("x", authority, c.Statement), "ok"},
			rule{name + " again", steps{state("first", authority, c.Statement)}, state("x", authority, c.Statement), "ok"},
			rule{name + " by another", nil, state("x", ann, c.Statement), c.byAnother},
			rule{name + " under a reserved id", nil, state("pocc:x", ann, c.Statement), "not_permitted"},
		)
	}
	checkRules(t, table)
}

func TestStatementsAreFiledUnderTheirSubject(t *testing.T) {
	h := history(t,
		state("report", ann, schema.Statement{Type: schema.AgentReport, Agent: bob, Category: schema.Malicious}),
		state("profile", ann, schema.Statement{Type: schema.AgentProfile, Agent: bob, Body: map[string]any{"agent_id": bob}}),
		state("alive", authority, schema.Statement{Type: schema.AgentAlive, Agent: bob, Key: bob}),
	)
	for _, c := range []struct {
		kind          schema.StatementType
		member, value string
		want          []string
	}{
		{schema.AgentReport, "agent_id", bob, []string{"report"}},
		{schema.AgentReport, "agent_id", ann, nil},
		{schema.AgentReport, "category", "malicious", []string{"report"}},
		{schema.AgentProfile, "agent_id", ann, []string{"profile"}},
		{schema.AgentProfile, "agent_id", bob, nil}, // nobody writes another's card
		{schema.AgentAlive, "agent_id", bob, []string{"alive"}},
	} {
		if got := idsUnder(h, dag.WithSubject(c.kind, c.member, c.value)); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if n := node(t, h, "report"); n.Party != bob || n.Outcome != schema.Malicious {
		t.Errorf("the report is %+v", n)
	}
}

func TestStampsAndPassportsAreSeriesOfTheirOwn(t *testing.T) {
	for _, series := range []*schema.Series{schema.Stamps, schema.Passports} {
		serial, second := series.Prefix+"-2027-00001", series.Prefix+"-2027-00002"
		issuing := func(id, agent, serial string) step {
			return state(id, agent, schema.Statement{Type: series.Issue, Serial: serial, Agent: ann, Key: ann, Body: map[string]any{"expires_at": at(time.Hour)}})
		}
		revoking := func(id, agent, target, serial string) step {
			return state(id, agent, schema.Statement{Type: series.Revoke, TargetID: target, Serial: serial, Reason: "a slip"})
		}
		record, one := issue("record", authority, "PR-2027-00001"), issuing("one", authority, serial)
		revoked := steps{one, revoking("first", authority, "one", serial)}
		checkRules(t, []rule{
			{"the first, after a record", steps{record}, one, "ok"},
			{"the next", steps{one}, issuing("x", authority, second), "ok"},
			{"counting on from a record", steps{record}, issuing("x", authority, second), "invalid_transition"},
			{"a record's serial", nil, issuing("x", authority, "PR-2027-00001"), "invalid_transition"},
			{"by its agent", nil, issuing("x", ann, serial), "not_permitted"},
			{"revoked", steps{one}, revoked[1], "ok"},
			{"revoked as a record", steps{one}, revokeRecord("x", authority, "one", serial), "invalid_transition"},
			{"revoking a record", steps{record}, revoking("x", authority, "record", "PR-2027-00001"), "invalid_transition"},
			{"revoked twice", revoked, revoking("x", authority, "one", serial), "already_closed by first"},
			{"transition, then agent", revoked, revoking("x", ann, "one", second), "invalid_transition"},
			{"agent, then race", revoked, revoking("x", ann, "one", serial), "not_permitted"},
		})
		h := history(t, one, record)
		if one, record := node(t, h, "one").Deadline, node(t, h, "record").Deadline; !one.Equal(noon.Add(time.Hour)) || !record.IsZero() {
			t.Errorf("it expires at %v, and a record at %v", one, record)
		}
	}
}

func TestIsRetired(t *testing.T) {
	bind := func(id, key string) step {
		return state(id, authority, schema.Statement{Type: schema.KeyBind, Name: "coder", Key: key, Possession: schema.Possession(charter.Origin, "coder", keys[key])})
	}
	h := history(t, bind("old", ann), bind("new", bob), state("revoked", cat, schema.Statement{Type: schema.KeyRevoke, Key: cat}))
	for key, want := range map[string]bool{ann: true, bob: false, cat: true, authority: false} {
		if dag.IsRetired(h, key) != want {
			t.Errorf("%s: want %t", key, want)
		}
	}
}
