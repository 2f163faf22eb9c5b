package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

var errDown = errors.New("the ledger is down")

func down(string, func()) error { return errDown }

func (w *world) spooled(suffix string) []string {
	return must.Get(filepath.Glob(filepath.Join(w.journal.Spool, "*"+suffix)))(w)
}

func TestACallThatIsNotConfirmedDoesNotHappen(t *testing.T) {
	for _, landed := range []bool{false, true} {
		t.Run(fmt.Sprint("landed=", landed), func(t *testing.T) {
			w := newWorld(t)
			w.setGate(func(body string, pass func()) error {
				doomed := strings.Contains(body, `"tool":"b"`)
				if !doomed || landed {
					pass()
				}
				if doomed {
					return errDown
				}
				return nil
			})
			w.say(w.client, "["+callOf(1, "a")+","+callOf(`"x"`, "b")+","+callOf(3, "c")+"]")
			w.holds(w.hear(w.client), `[{"jsonrpc":"2.0","id":1,"error"`, `"id":"x","error"`, `"id":3,"error"`, "the tool did not run", errDown.Error())
			w.up("{}") // the first that the server hears
			w.gate.Store(nil)
			must.Do(t, w.finish())
			run := must.Get(w.ledger.Dial().Timeline(t.Context(), "r"))(t)
			if run.ByType[schema.Commit] != 2 || run.OpenTasks != 0 || len(run.Uncovered) != 0 || len(w.spooled("")) != 0 {
				t.Errorf("the run is %+v, and the spool %v", run.Run, w.spooled(""))
			}
		})
	}
}

func TestAResultIsDeliveredInAnOutageAndLoggedAfterIt(t *testing.T) {
	w := newWorld(t)
	w.up(callOf(1, "t"))
	w.setGate(down)
	w.down(resultOf(1, `"late"`))
	w.holds(<-w.warnings, "FULFILL", w.spooled(unsentSuffix)[0])
	w.gate.Store(nil)
	w.up(callOf(2, "t"))
	w.journal.background.Wait()
	w.logged("COMMIT", "COMMIT", `FULFILL "late"`)
	must.Do(t, w.finish())
	if left := w.spooled(""); len(left) != 0 {
		t.Errorf("the spool holds %v", left)
	}
}

func TestASessionThatEndsInAnOutageLeavesWhatAppendTakes(t *testing.T) {
	w := newWorld(t)
	w.up(callOf(1, "t"))
	w.setGate(down)
	w.down(resultOf(1, `"late"`))
	w.holds(fmt.Sprint(w.finish()), "2 of the session's actions", "poccd append")
	for _, path := range w.spooled(unsentSuffix) {
		action := must.Get(schema.ParseSubmission(must.Get(os.ReadFile(path))(t)))(t)
		if must.Get(w.ledger.Dial().Append(t.Context(), action))(t); action.LogBy == "" || must.Get(os.Stat(path))(t).Mode().Perm() != 0o600 {
			t.Errorf("%s cannot wait, or others can read it", path)
		}
	}
	w.logged("COMMIT", `FULFILL "late"`, "run.close succeeded")
}

func TestADamagedSpoolFileIsKeptAndNotSentWithoutItsContent(t *testing.T) {
	w := newWorld(t)
	w.up(callOf(1, "t"))
	w.setGate(down)
	w.down(resultOf(1, `"late"`))
	path := w.spooled(unsentSuffix)[0]
	must.Do(t, os.Truncate(path, 100))
	w.gate.Store(nil)
	w.holds(fmt.Sprint(w.finish()), "2 of the session's actions")
	w.logged("COMMIT")
	must.Get(os.Stat(path))(t)
}

func TestAResultThatTheRulesRefuseIsSetAside(t *testing.T) {
	w := newWorld(t)
	w.up(callOf(1, "t"))
	must.Get(w.ledger.Dial().Authority().Record(t.Context(), client.CloseTask(w.records()[0], schema.Cancelled)))(t)
	w.down(resultOf(1, "{}"))
	w.holds(<-w.warnings, "already_closed", w.spooled(refusedSuffix)[0])
	w.holds(fmt.Sprint(w.finish()), "could not be recorded")
	w.logged("COMMIT", "run.close")
}

func TestAResultThatCannotBeSavedIsPrinted(t *testing.T) {
	w := newWorld(t)
	must.Do(t, os.WriteFile(w.journal.Spool, nil, 0o600))
	w.up(callOf(1, "t"))
	w.setGate(down)
	w.down(resultOf(1, "{}"))
	w.holds(<-w.warnings, "--spool")
	must.Get(w.ledger.Dial().Append(t.Context(), must.Get(schema.ParseSubmission([]byte(<-w.warnings)))(t)))(t)
	w.holds(fmt.Sprint(w.finish()), "could not be recorded")
}
