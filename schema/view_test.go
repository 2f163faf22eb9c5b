package schema_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// everyKind returns actions that between them have every member.
func everyKind() [][]byte {
	all := [][]byte{action(schema.Assert, stating(members{"type": "ledger.retire", "successor": "next"}))}
	all = append(all, action(schema.Assert, stating(members{"type": "key.revoke", "key": bob.DID(), "stolen_since": noon})))
	for name, value := range erasures {
		all = append(all, action(schema.Assert, stating(members{"type": "content.erase", name: value})))
	}
	for _, t := range schema.Types {
		all = append(all, action(t), fullAction(t), action(t, members{"dependencies": []any{}, "pins": members{}, "metadata": members{}}))
	}
	for _, statement := range statements {
		all = append(all, action(schema.Assert, stating(statement, members{"reason_hash": hash})))
	}
	return all
}

func TestTheViewIsWhatUnmarshalGives(t *testing.T) {
	seen := map[string]bool{}
	note := func(value reflect.Value) {
		for field, member := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			seen[name] = seen[name] || !member.IsZero()
		}
	}
	for _, raw := range everyKind() {
		var want schema.Action
		must.Do(t, json.Unmarshal(raw, &want))
		if got := must.Get(schema.Parse(raw))(t).Action; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %s\nwant %s", encode(got), encode(want))
		}
		note(reflect.ValueOf(want))
		if want.Statement != nil {
			note(reflect.ValueOf(*want.Statement))
		}
	}
	for name, set := range seen {
		if !set {
			t.Errorf("no sample has %s, so the view may lack it", name)
		}
	}
}

func TestAnotherStatementsMemberMeansNothing(t *testing.T) {
	raw := action(schema.Assert, stating(members{"type": "task.claim", "task_id": "task", "outcome": "failed", "rules": "all", "origin": origin}))
	if got := must.Get(schema.Parse(raw))(t).Statement; *got != (schema.Statement{Type: schema.TaskClaim, TaskID: "task"}) {
		t.Errorf("got %+v", got)
	}
}

func TestReferences(t *testing.T) {
	for first, raw := range map[string][]byte{
		"/target_action_id=target":           fullAction(schema.Challenge),
		"/original_action_id=original":       fullAction(schema.Revise),
		"/commitment_id=commitment":          fullAction(schema.Fulfill),
		"/parent_delegation_id=parent":       fullAction(schema.Delegate),
		"/statement/target_action_id=target": fullAction(schema.Assert, stating(statements[3])),
		"/statement/challenge_id=challenge":  fullAction(schema.Assert, stating(statements[4])),
		"/statement/task_id=task":            fullAction(schema.Assert, stating(statements[5])),
	} {
		var got []string
		for i, ref := range must.Get(schema.Parse(raw))(t).References() {
			if got = append(got, ref.Field()+"="+ref.ID); ref.IsDependency() != (i > 0) {
				t.Errorf("%s is a dependency: %t", ref.Field(), ref.IsDependency())
			}
		}
		if want := []string{first, "/dependencies/0=first", "/dependencies/1=second"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestContentIsTheOneHashOrAStatementsReason(t *testing.T) {
	for _, raw := range everyKind() {
		s, want := must.Get(schema.Parse(raw))(t), hash
		if s.Statement != nil {
			want = s.Statement.ReasonHash
		}
		if got := *s.Content(); got != want {
			t.Errorf("%s: got %q", raw, got)
		}
	}
}
