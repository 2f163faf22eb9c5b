package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

// BenchmarkLongHistory times batches that add to a revision chain, or to the
// dependants of one action, that has 100,000 members already. It alternates them
// with batches that add to new ones in the same ledger.
func BenchmarkLongHistory(b *testing.B) {
	text := client.Hash(schema.HashOf(nil))
	for name, extend := range map[string]func(a *client.Agent, first, last client.Ref) (*schema.Signed, error){
		"revisions": func(a *client.Agent, _, last client.Ref) (*schema.Signed, error) {
			return a.Sign(client.Revise(last, text))
		},
		"dependants": func(a *client.Agent, first, _ client.Ref) (*schema.Signed, error) {
			return a.Sign(client.Reason(text), client.DependsOn(first))
		},
	} {
		b.Run(name, func(b *testing.B) {
			server := serve(b)
			agent := must.Get(client.Dial(b.Context(), server.Config))(b).Agent(keyOf(0))
			// begin returns a function that adds n to a new history, and gives their rate.
			begin := func() func(n int) float64 {
				var first client.Ref = must.Get(agent.Record(b.Context(), client.Assert(text)))(b)
				last := first
				return func(n int) float64 {
					stream := make([]*schema.Signed, n)
					for i := range stream {
						stream[i] = must.Get(extend(agent, first, last))(b)
						last = client.Held{Signed: stream[i]}
					}
					return send(b, server.Config, workload{stream}, 100)
				}
			}
			long := begin()
			long(100_000)
			var longRates, shortRates []float64
			for b.Loop() {
				longRates, shortRates = append(longRates, long(100)), append(shortRates, begin()(100))
			}
			b.ReportMetric(0, "ns/op")
			for unit, rates := range map[string][]float64{"long-µs": longRates, "short-µs": shortRates} {
				slices.Sort(rates)
				b.ReportMetric(float64(time.Second/time.Microsecond)/rates[len(rates)/2], unit)
			}
		})
	}
}
