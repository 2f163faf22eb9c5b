package bench_test

import (
	"bytes"
	"crypto/ed25519"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/schema"
)

var rounds = flag.Int("rounds", 3, "how often BenchmarkThroughput and BenchmarkNodes take each turn")

// A contender starts a new log. Ours also returns its server.
type contender func(b *testing.B) (sender, *poccd)

func ours(way func(*testing.B, poccd) sender) contender {
	return func(b *testing.B) (sender, *poccd) {
		server := serve(b)
		return way(b, server), &server
	}
}

func startTessera(b *testing.B, flags ...string) string {
	return start(b, `url=(\S+)`, build(b, "tessera", ".", "./tessera"), append(flags, "-data", b.TempDir())...).match[1]
}

func tesseraLog(b *testing.B, streams int, flags ...string) sender {
	return posting(b, startTessera(b, flags...)+"/add", "", streams, 1)
}

func inBatches(b *testing.B, p poccd) sender {
	return posting(b, p.URL+"/v1/actions/batch", p.Token, 16, 256)
}

func singly(b *testing.B, p poccd) sender { return posting(b, p.URL+"/v1/actions", p.Token, 256, 1) }

// The peers' settings are the fastest that a search of batch size, batch age and streams found.
var contenders = map[string]contender{
	"batches": ours(inBatches),
	"singles": ours(singly),
	"client": ours(func(b *testing.B, p poccd) sender {
		c := must.Get(client.Dial(b.Context(), p.Config))(b)
		return sender{2048, 1, func(actions []*schema.Signed) func() error {
			return func() error { _, err := c.Append(b.Context(), actions[0]); return err }
		}}
	}),
	"tessera": func(b *testing.B) (sender, *poccd) { return tesseraLog(b, 4096, "-batch=256", "-age=100ms"), nil },
	"tessera-lines": func(b *testing.B) (sender, *poccd) {
		return posting(b, startTessera(b, "-batch=1024", "-age=10ms")+"/add-lines", "", 16, 256), nil
	},
	"rekor":      func(b *testing.B) (sender, *poccd) { return rekor(b, 4096, rekorFlags...), nil },
	"rekor-json": func(b *testing.B) (sender, *poccd) { return rekorJSON(b, 3000, rekorFlags...), nil },
}

var rekorFlags = []string{"--batch-max-size=256", "--batch-max-age=20ms", "--checkpoint-interval=100ms", "--pushback-max-outstanding=100000"}

// BenchmarkThroughput sends the same actions to a new log of each kind in turn, for up to five
// seconds, and audits ours. It gives the median and the range of several rounds.
func BenchmarkThroughput(b *testing.B) {
	figures := table{}
	for round := range *rounds {
		for _, work := range []struct {
			name          string
			keys, content int
			turns         []string
		}{
			{"keys=64", 64, 0, []string{"batches", "tessera", "client", "rekor", "singles", "rekor-json", "tessera-lines"}},
			{"keys=64,content", 64, likeTraces, []string{"batches", "tessera", "client", "singles", "tessera-lines"}},
			{"keys=1", 1, 0, []string{"batches", "client", "singles"}},
			{"keys=100000", 100_000, 0, []string{"batches", "client", "singles"}},
		} {
			b.Run(work.name, func(b *testing.B) {
				signed := sync.OnceValue(func() workload { return newWorkload(b, 1, max(260_000, 5*work.keys), work.keys, work.content) })
				if round%2 == 1 {
					slices.Reverse(work.turns)
				}
				for _, name := range work.turns {
					figures.add(b, work.name, name, func(b *testing.B) map[string]float64 {
						return takeTurn(b, contenders[name], signed(), name == "batches")
					})
				}
			})
		}
	}
	figures.print()
}

// A table gathers the figures of several rounds.
type table map[string][]float64

func (t table) add(b *testing.B, work, name string, turn func(*testing.B) map[string]float64) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			for unit, figure := range turn(b) {
				b.ReportMetric(figure, unit)
				key := fmt.Sprintf("%-16s %-18s %-10s", work, name, unit)
				t[key] = append(t[key], figure)
			}
		}
		b.ReportMetric(0, "ns/op")
	})
}

func (t table) print() {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		fmt.Printf("%s median %7.0f, from %7.0f to %7.0f\n", key, quantile(t[key], 0.5), slices.Min(t[key]), slices.Max(t[key]))
	}
}

// takeTurn sets the audit against what all cores verify of the same signatures just before and after.
func takeTurn(b *testing.B, c contender, w workload, timeAudit bool) map[string]float64 {
	s, server := c(b)
	var had int
	if server != nil {
		had = int(must.Get(client.Dial(b.Context(), server.Config))(b).Checkpoint().Size)
	}
	got := load{lasting: 5 * time.Second}.run(b, s, w.deal(s.streams))
	figures := map[string]float64{"appends/s": got.rate}
	if server == nil {
		return figures
	}
	var before float64
	if timeAudit {
		before = verifyRate(b, w)
	}
	begun := time.Now()
	if report := server.command(b, "audit", "--json"); !bytes.Contains(report, fmt.Appendf(nil, `"size":%d,`, had+got.sent)) {
		b.Fatalf("after %d appends the audit says %s", got.sent, report)
	}
	if audits := float64(got.sent) / time.Since(begun).Seconds(); timeAudit {
		verifies := (before + verifyRate(b, w)) / 2
		figures["audited/s"], figures["verifies/s"], figures["audit-%"] = audits, verifies, 100*audits/verifies
	}
	return figures
}

// verifyRate returns how many signatures all cores check in a second with crypto/ed25519.
func verifyRate(b *testing.B, w workload) float64 {
	sample := w[0][:30_000]
	keys, messages := make([]ed25519.PublicKey, len(sample)), make([][]byte, len(sample))
	for i, action := range sample {
		keys[i], messages[i] = must.Get(identity.ParseDID(action.Agent))(b).Bytes(), action.Message(origin)
	}
	runtime.GC() // or collecting the workload would slow what is timed
	begun := time.Now()
	parallel.For(len(sample), func(i int) {
		if !ed25519.Verify(keys[i], messages[i], sample[i].Signature()) {
			b.Error("a signature of the workload is wrong")
		}
	})
	return float64(len(sample)) / time.Since(begun).Seconds()
}
