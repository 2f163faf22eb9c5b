package bench_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness/bundle"
)

// oneRun signs n actions that take turns among some agents, each pinning the one before.
// Their content is random hex, which packs about as badly as prose.
func oneRun(b *testing.B, c *client.Client, id string, n, content int) []*schema.Signed {
	texts := make([][]byte, n)
	parallel.For(n, func(i int) {
		for len(texts[i]) < content {
			texts[i] = append(texts[i], schema.HashOf(fmt.Append(nil, i, len(texts[i])))...)
		}
	})
	run := make([]*schema.Signed, n)
	var last []client.Ref
	for i := range run {
		run[i] = must.Get(c.Agent(keyOf(i%agents)).Sign(client.Assert(client.Bytes(texts[i][:content])), client.InRun(id), client.DependsOn(last...)))(b)
		last = []client.Ref{client.Held{Signed: run[i]}}
	}
	return run
}

// BenchmarkBundle times the bundle of a run: the server's part over HTTP, the verifier's,
// and both as a client has them. One run is every tenth action of 100,000, so its proofs
// share little. The other comes after those, and is nearly as large as a bundle can be.
func BenchmarkBundle(b *testing.B) {
	server := serve(b)
	c, transport := must.Get(client.Dial(b.Context(), server.Config))(b), client.NewTransport(nil)
	others := slices.Collect(slices.Chunk(newWorkload(b, 1, 90_000, agents, 600)[0], 9))
	for i, action := range oneRun(b, c, "10000", len(others), 600) {
		others[i] = append(others[i], action)
	}
	send(b, server.Config, workload{slices.Concat(others...)}, 1000)

	for _, test := range []struct {
		actions int
		content bool
	}{{10_000, false}, {10_000, true}, {99_990, false}} {
		actions, content := test.actions, test.content
		if actions > len(others) {
			send(b, server.Config, workload{oneRun(b, c, fmt.Sprint(actions), actions, 0)}, 1000)
		}
		q := api.BundleQuery{Subject: api.Subject{Run: fmt.Sprint(actions)}, Content: content}
		var zip bytes.Buffer
		ask := func(b *testing.B) {
			zip.Reset()
			must.Do(b, request(transport, http.MethodGet, server.URL+"/v1/bundle?"+q.Values().Encode(), server.Token, nil, &zip))
		}
		measure := func(name string, step func(*testing.B)) {
			b.Run(fmt.Sprintf("actions=%d/content=%t/%s", actions, content, name), func(b *testing.B) {
				if zip.Len() == 0 {
					ask(b)
				}
				var waits []time.Duration
				for b.Loop() {
					start := time.Now()
					step(b)
					waits = append(waits, time.Since(start))
				}
				slices.Sort(waits)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
				b.ReportMetric(float64(zip.Len())/1e6, "zip-MB")
			})
		}
		measure("make", ask)
		measure("verify", func(b *testing.B) {
			if got := must.Get(bundle.Verify(zip.Bytes(), server.Policy))(b).Count(); got.Matches != actions || content != (got.Content == actions) {
				b.Fatalf("the bundle holds %+v", got)
			}
		})
		measure("fetch", func(b *testing.B) {
			_, _, err := bundle.Fetch(b.Context(), c, q)
			must.Do(b, err)
		})
	}
}
