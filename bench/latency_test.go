package bench_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"image/color"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
)

var plotFile = flag.String("plot", "", "where BenchmarkOpenLoop draws its results")

// timeEach reports how long a call waits.
func timeEach(b *testing.B, call func()) {
	var waits []time.Duration
	for b.Loop() {
		begun := time.Now()
		call()
		waits = append(waits, time.Since(begun))
	}
	reportWaits(b, waits)
}

// BenchmarkLoneClient times one append after another. Ours is the Go client's Record:
// signing, the durable append with content, and checking the proof and the checkpoint.
// Tessera's waits end before any proof has been built.
func BenchmarkLoneClient(b *testing.B) {
	b.Run("poccd", func(b *testing.B) {
		agent := must.Get(client.Dial(b.Context(), serve(b).Config))(b).Agent(keyOf(0))
		var last []client.Ref
		timeEach(b, func() {
			last = []client.Ref{must.Get(agent.Record(b.Context(), client.Assert(client.Text(client.NewID())), client.DependsOn(last...)))(b)}
		})
	})
	b.Run("bbolt commit", func(b *testing.B) {
		db := must.Get(bbolt.Open(filepath.Join(b.TempDir(), "db"), 0o600, nil))(b)
		defer db.Close()
		timeEach(b, func() {
			must.Do(b, db.Update(func(tx *bbolt.Tx) error {
				return must.Get(tx.CreateBucketIfNotExists([]byte("b")))(b).Put(binary.BigEndian.AppendUint64(nil, uint64(tx.ID())), make([]byte, 700))
			}))
		})
	})
	for _, peer := range []struct {
		name  string
		start func(*testing.B, int, ...string) sender
		flags []string
	}{
		{"tessera defaults, index", tesseraLog, nil},
		{"tessera defaults, checkpoint", tesseraLog, []string{"-await"}},
		{"tessera quickest, index", tesseraLog, []string{"-batch=1"}},
		{"tessera quickest, checkpoint", tesseraLog, []string{"-batch=1", "-checkpoints=100ms", "-await"}},
		{"rekor defaults", rekor, nil},
		{"rekor quickest", rekor, []string{"--batch-max-size=1", "--checkpoint-interval=100ms"}},
	} {
		b.Run(peer.name, func(b *testing.B) {
			s, w := peer.start(b, 1, peer.flags...), newWorkload(b, 1, 2000, agents, 0)
			for b.Loop() {
				reportWaits(b, load{lasting: 2 * time.Second}.run(b, s, w).waits)
			}
		})
	}
}

// BenchmarkOpenLoop finds each contender's top rate, and then sends at shares of it on a fixed
// schedule. Ours folds its index every 32,000 actions, and merges every fourth time.
func BenchmarkOpenLoop(b *testing.B) {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "appends a second", "99th percentile of the wait, in ms"
	p.Y.Scale, p.Y.Tick.Marker, p.Legend.Top, p.BackgroundColor = plot.LogScale{}, plot.LogTicks{Prec: -1}, true, color.White
	p.Add(plotter.NewGrid())
	var lines []any
	for _, c := range [][2]string{
		{"batches", "poccd, batches of 256"}, {"client", "poccd, Go client"}, {"singles", "poccd, one a request"}, {"tessera", "Tessera"}, {"rekor", "Rekor v2"},
	} {
		b.Run(c[0], func(b *testing.B) {
			w := newWorkload(b, 1, 300_000, agents, 0)
			var top float64
			var points plotter.XYs
			for _, share := range []float64{0, 0.2, 0.5, 0.75, 0.9} {
				b.Run(fmt.Sprint("share=", share), func(b *testing.B) {
					for b.Loop() {
						s, _ := contenders[c[0]](b)
						got := load{lasting: time.Duration(4+map[float64]int{0.5: 6}[share]) * time.Second, rate: share * top}.run(b, s, w.deal(s.streams))
						if b.ReportMetric(got.rate, "appends/s"); share == 0 {
							top = got.rate
						} else {
							points = append(points, plotter.XY{X: share * top, Y: ms(quantile(got.waits, 0.99))})
						}
						reportWaits(b, got.waits)
					}
				})
			}
			lines = append(lines, c[1], points)
		})
	}
	if *plotFile != "" {
		must.Do(b, plotutil.AddLinePoints(p, lines...))
		p.X.Min, p.Y.Min = 0, 1
		must.Do(b, p.Save(8*vg.Inch, 4.5*vg.Inch, *plotFile))
	}
}
