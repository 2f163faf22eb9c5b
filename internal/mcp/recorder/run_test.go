package recorder

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

func TestAJoinedRunIsNotClosedAsSucceeded(t *testing.T) {
	for _, sameKey := range []bool{true, false} {
		t.Run(fmt.Sprint("the same key: ", sameKey), func(t *testing.T) {
			w := newWorld(t)
			orchestrator := w.journal.Agent
			if !sameKey {
				orchestrator = w.ledger.Dial().Agent(identity.GenerateKey(), client.InRun("r"))
			}
			must.Get(orchestrator.Record(t.Context(), client.Commit(client.Text("the job"), map[string]string{})))(t)
			w.up(callOf(1, "t"))
			w.down(resultOf(1, "{}"))
			must.Do(t, w.finish())
			w.logged("COMMIT the job", "COMMIT", "FULFILL")
		})
	}
}

func TestAJoinedRunIsClosedAsFailed(t *testing.T) {
	w := newWorld(t)
	must.Get(w.journal.Agent.Record(t.Context(), client.Assert(client.Text("begun"))))(t)
	w.up(callOf(1, "t"))
	must.Do(t, w.finish())
	w.logged("ASSERT begun", "COMMIT", "task.close failed", "run.close failed")
}

func TestARetryDependsOnTheFailure(t *testing.T) {
	w := newWorld(t)
	call := func(tool, arguments, result string) {
		w.up(fmt.Sprintf(`{"id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments))
		w.down(resultOf(1, result))
	}
	expect := func(want ...bool) {
		t.Helper()
		var recovered []bool
		for row, err := range w.ledger.Dial().Report(t.Context(), api.Filter{Run: "r"}, api.FailedTask) {
			must.Do(t, err)
			recovered = append(recovered, row.RecoveredBy != "")
		}
		if !slices.Equal(recovered, want) {
			t.Errorf("recovered: got %v, want %v", recovered, want)
		}
	}
	call("pay", `{"to":9007199254740993,"token":"t"}`, `{"isError":true}`)
	call("pay", `{"token": "t", "to": 9007199254740993}`, `{"isError":true}`)
	call("pay", `{"to":9007199254740992,"token":"t"}`, `{}`)
	call("pay", `{"to":9007199254740993,"token":"another that is masked alike"}`, `{}`)
	call("bill", `{"to":9007199254740993,"token":"t"}`, `{}`)
	expect(false, false)
	call("pay", `{"to":9007199254740993,"token":"t"}`, `{}`)
	expect(true, true)
	must.Do(t, w.finish())
}

func TestOnlyTheLatestFailuresAreRemembered(t *testing.T) {
	var f failures
	for n := range maxFailures + 1 {
		f.add(fmt.Append(nil, n), &schema.Signed{})
	}
	if f.take([]byte("0")) != nil || f.take([]byte("1")) == nil || len(f.latest) != maxFailures-1 {
		t.Errorf("the wrong failures are remembered, %d in all", len(f.latest))
	}
}
