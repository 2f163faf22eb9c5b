package soaktest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
)

// start runs a ledger whose index folds and merges all the time.
func start(t *testing.T) *ledgertest.Ledger {
	return ledgertest.Start(t, httpapi.Options{Ledger: ledger.Options{FoldAfter: 100}})
}

func TestLinearizable(t *testing.T) {
	for name, w := range map[string]way{"over HTTP": overHTTP, "through one client": throughClient} {
		t.Run(name, func(t *testing.T) {
			// gathered is the batches that were sent, less those that were asked for.
			var gathered atomic.Int64
			l := start(t)
			config := l.Config
			config.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
				if strings.HasSuffix(r.URL.Path, "/batch") {
					gathered.Add(1)
				}
				return l.Config.Transport.RoundTrip(r)
			})
			c, calls, refusals := must.Get(client.Dial(t.Context(), config))(t), 0, map[problem.Code]int{}
			for seed := range uint64(Scale(8, 500)) {
				r := newRound(t, c, seed)
				history := r.play(t, w, nil, c)
				r.check(t, history)
				for _, op := range history {
					if calls++; len(op.Input.(call).moves) > 1 {
						gathered.Add(-1)
					}
					if words := strings.Fields(op.Output.(string)); len(words) > 1 && words[0] == "refused" {
						refusals[problem.Code(words[1])]++
					}
				}
			}
			t.Logf("%d calls, %d batches of the client's own, refusals %v", calls, gathered.Load(), refusals)
			for _, code := range []problem.Code{problem.AlreadyClaimed, problem.AlreadyClosed, problem.AlreadySuperseded, problem.IDConflict, problem.BadSignature} {
				if refusals[code] == 0 {
					t.Errorf("no race ended in %s", code)
				}
			}
			if name != "over HTTP" && gathered.Load() == 0 {
				t.Error("the client never batched")
			}
		})
	}
}

// Each answer that a cache gives was once true, so only its time is wrong.
func TestStaleReadsAreNotLinearizable(t *testing.T) {
	var cache sync.Map
	cached := func(ctx context.Context, c *client.Client, what call) (string, error) {
		answer, err := overHTTP(ctx, c, what)
		if what.run != "" {
			first, _ := cache.LoadOrStore(what.run, answer)
			answer = first.(string)
		}
		return answer, err
	}
	c := start(t).Dial()
	r := newRound(t, c, 0)
	history := r.play(t, cached, nil, c)
	if porcupine.CheckOperations(r.model(), history) {
		t.Error("a stale listing passed")
	}
	if fresh := slices.DeleteFunc(history, func(op porcupine.Operation) bool { return op.Input.(call).run != "" }); !porcupine.CheckOperations(r.model(), fresh) {
		t.Error("the other calls failed too")
	}
}
