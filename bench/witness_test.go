package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
)

// serveWitnessed is serve for a ledger that needs two of three witnesses, each of
// which is a process of the given program.
func serveWitnessed(b *testing.B, program string) poccd {
	created := ledgertest.Start(b, httpapi.Options{Ledger: ledger.Options{Origin: origin}})
	created.Stop()
	for i := range 3 {
		data := b.TempDir()
		address := start(b, `msg=serving url=(\S+)`, program, "witness", "--data", data, "--listen", "127.0.0.1:0",
			"--name", fmt.Sprint("w", i), "--log", filepath.Join(created.Dir, ledger.PolicyFile)).match[1]
		key := must.Get(os.ReadFile(filepath.Join(data, "witness.vkey")))(b)
		if output, err := exec.Command(program, "witness", "add", "--data", created.Dir, string(key), address).CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
	}
	return serveIn(b, created.Dir)
}

// BenchmarkWitnessedProof times the Go client with two of three witnesses. Proof is the
// wait for the verified proof of an action that has just been logged, so it takes a whole
// round with the witnesses. Record is the append and that round together.
func BenchmarkWitnessedProof(b *testing.B) {
	config := serveWitnessed(b, serve(b).Path).Config
	witnessed := must.Get(client.Dial(b.Context(), config))(b)
	config.Policy = config.Policy.WithoutQuorum()
	plain := must.Get(client.Dial(b.Context(), config))(b)
	record := func(b *testing.B, c *client.Client) *client.Record {
		return must.Get(c.Agent(keyOf(0)).Record(b.Context(), client.Assert(client.Text(client.NewID()))))(b)
	}
	b.Run("proof", func(b *testing.B) {
		var waits []time.Duration
		for b.Loop() {
			id, begun := record(b, plain).Action.ID, time.Now()
			must.Get(witnessed.Prove(b.Context(), id))(b)
			waits = append(waits, time.Since(begun))
		}
		reportWaits(b, waits)
	})
	b.Run("record", func(b *testing.B) {
		var waits []time.Duration
		for b.Loop() {
			begun := time.Now()
			record(b, witnessed)
			waits = append(waits, time.Since(begun))
		}
		reportWaits(b, waits)
	})
}

// BenchmarkWitnessedAppend sends the same actions to a ledger with no witnesses and to
// one with two of three, in turns, and gives the medians. No append waits for a quorum.
func BenchmarkWitnessedAppend(b *testing.B) {
	const turns = 7
	for _, test := range []struct{ batch, streams, actions int }{
		{batch: 256, streams: 8, actions: 60_000},
		{batch: 1, streams: 128, actions: 25_000},
	} {
		b.Run(fmt.Sprint("batch=", test.batch), func(b *testing.B) {
			for b.Loop() {
				plain := serve(b)
				servers := [2]poccd{plain, serveWitnessed(b, plain.Path)}
				var rates [2][]float64
				var shares []float64
				for turn := range turns {
					w := newWorkload(b, test.streams, test.actions, 64, 0)
					for i := range 2 {
						i ^= turn % 2 // the second shares the machine with what the first has left to fold
						rates[i] = append(rates[i], send(b, servers[i].Config, w, test.batch))
					}
					shares = append(shares, 100*rates[1][turn]/rates[0][turn])
				}
				must.Get(must.Get(client.Dial(b.Context(), servers[1].Config))(b).Refresh(b.Context()))(b) // or the witnesses were idle
				b.ReportMetric(0, "ns/op")
				for unit, figures := range map[string][]float64{"none-appends/s": rates[0], "witnessed-appends/s": rates[1], "witnessed-%": shares} {
					slices.Sort(figures)
					b.ReportMetric(figures[turns/2], unit)
				}
			}
		})
	}
}
