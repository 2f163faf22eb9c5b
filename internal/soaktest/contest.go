package soaktest

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

// callers is twice the number of requests beyond which a client begins to batch.
const callers, callsEach = 12, 20

// A Fault is done to a ledger that is in use. Each call of await returns after some more answers.
type Fault func(await func())

// Contest has callers fight over a few things, through the nodes of a ledger and across a fault,
// and checks that their history is linearizable. The nodes' clients must not retry, and the
// umpire must. It returns the number of calls, and of the appends that got no answer at first.
func Contest(t *testing.T, seed uint64, fault Fault, umpire *client.Client, nodes ...*client.Client) (calls, inDoubt int) {
	r := newRound(t, umpire, seed)
	history := r.play(t, overHTTP, fault, umpire, nodes...)
	r.check(t, history)
	for _, op := range history {
		if op.Output == unanswered {
			inDoubt++
		}
	}
	return len(history) - inDoubt, inDoubt
}

// play has the callers make their calls at once, between two listings of the round. After a
// failure that a fault explains, a caller repeats its call at the next node.
func (r *round) play(t *testing.T, w way, fault Fault, umpire *client.Client, nodes ...*client.Client) []porcupine.Operation {
	var (
		clock   atomic.Int64
		playing sync.WaitGroup
		history [callers][]porcupine.Operation
	)
	if nodes == nil {
		nodes = []*client.Client{umpire}
	}
	do := func(caller int, what call, next func(failed bool) *client.Client) {
		for try := 0; t.Context().Err() == nil; try++ {
			op := porcupine.Operation{ClientId: caller, Input: what, Call: clock.Add(1)}
			answer, err := w.ask(t.Context(), next(try > 0), what)
			refusal, _ := errors.AsType[*problem.Error](err)
			if err == nil || fault == nil || refusal != nil && refusal.Code != problem.Unavailable {
				if op.Output, op.Return = answer, clock.Add(1); err != nil {
					t.Errorf("%v: %v", what, err)
				}
				history[caller] = append(history[caller], op)
				return
			}
			if op.Output, op.Return = unanswered, math.MaxInt64; try == 0 && what.moves != nil {
				history[caller] = append(history[caller], op)
			}
			time.Sleep(time.Duration(min(try, 50)) * time.Millisecond)
		}
	}
	list := func(last bool) { do(0, call{run: r.name, last: last}, func(bool) *client.Client { return umpire }) }
	list(false)
	answers := make(chan struct{}, callers*callsEach)
	for caller := range callers {
		calls, at := make([]call, callsEach), caller
		for i := range calls {
			calls[i] = r.draw()
		}
		playing.Go(func() {
			for _, what := range calls {
				do(caller, what, func(failed bool) *client.Client {
					if failed {
						at++
					}
					return nodes[at%len(nodes)]
				})
				answers <- struct{}{}
			}
		})
	}
	if fault != nil {
		fault(func() {
			for range callers * callsEach / 5 {
				<-answers
			}
		})
	}
	playing.Wait()
	// Whatever is going to land has landed before this does.
	must.Get(umpire.Agent(identity.GenerateKey()).Record(t.Context(), client.Assert(client.Text("the end"))))(t)
	list(true)
	r.outcome = history[0][len(history[0])-1].Output.(string)
	return slices.Concat(history[:]...)
}

func (r *round) check(t *testing.T, history []porcupine.Operation) {
	model := r.model()
	if porcupine.CheckOperationsTimeout(model, history, time.Minute) == porcupine.Ok {
		return
	}
	verdict, info := porcupine.CheckOperationsVerbose(model, history, time.Minute)
	picture := filepath.Join(t.ArtifactDir(), "history.html")
	must.Do(t, porcupine.VisualizePath(model, info, picture))
	t.Fatalf("the history of %s is %s; with -artifacts, see %s", r.name, verdict, picture)
}
