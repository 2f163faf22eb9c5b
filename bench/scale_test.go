package bench_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
)

var entries = flag.Uint64("entries", 1_000_000, "the size of the ledger in BenchmarkScale; a million is measured on the way")

const agents = 64

// BenchmarkScale grows one ledger, and measures it at a million entries and at its full size.
func BenchmarkScale(b *testing.B) {
	data := b.TempDir()
	for _, size := range slices.Compact([]uint64{1_000_000, *entries}) {
		b.Run(fmt.Sprint("entries=", size), func(b *testing.B) {
			server := serveIn(b, data)
			c := grow(b, server, size)
			b.Run("appends", func(b *testing.B) { appendsAtSize(b, server) })
			b.Run("proofs", func(b *testing.B) { proofsAtSize(b, server, c) })
			firstPages(b, server, c)
			b.Run("start", func(b *testing.B) { startsAtSize(b, server) })
		})
	}
}

// grow fills a ledger with settled work, and then gives each agent an open task and
// a failed one. Those come last, where a search that only scanned would not get to.
func grow(b *testing.B, server poccd, size uint64) *client.Client {
	c := must.Get(client.Dial(b.Context(), server.Config))(b)
	for have := c.Checkpoint().Size; have < size; have += 50_000 {
		send(b, server.Config, newWorkload(b, 8, 50_000, agents, 100), 500)
	}
	for i := range agents {
		agent := c.Agent(keyOf(i))
		must.Get(agent.Record(b.Context(), client.Commit(client.Text("open"), nil)))(b)
		task := must.Get(agent.Record(b.Context(), client.Commit(client.Text("failed"), nil)))(b)
		must.Get(agent.Record(b.Context(), client.CloseTask(task, schema.Failed)))(b)
	}
	return c
}

// appendsAtSize also gives the rate as a share of the signatures that the cores check just
// then, since a machine's speed drifts while a ledger grows.
func appendsAtSize(b *testing.B, server poccd) {
	for b.Loop() {
		var rates, shares []float64
		var memory float64
		for range 3 {
			w := newWorkload(b, 1, 130_000, agents, 0)
			before, rate := verifyRate(b, w), send(b, server.Config, w.deal(16), 256)
			status := must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid)))(b)
			kilobytes := must.Get(strconv.ParseFloat(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status)[1]), 64))(b)
			rates, shares, memory = append(rates, rate), append(shares, 200*rate/(before+verifyRate(b, w))), max(memory, kilobytes/1024)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(quantile(rates, 0.5), "appends/s")
		b.ReportMetric(quantile(shares, 0.5), "of-verifies-%")
		b.ReportMetric(memory, "private-MB")
	}
	size := float64(must.Get(client.Dial(b.Context(), server.Config))(b).Checkpoint().Size)
	for _, path := range must.Get(filepath.Glob(filepath.Join(server.data, "*.db")))(b) {
		b.ReportMetric(float64(must.Get(os.Stat(path))(b).Size())/size, filepath.Base(path)+"-B/entry")
	}
}

// proofsAtSize asks twice for the proofs of actions all over the log: the first time may have to read the disk.
func proofsAtSize(b *testing.B, server poccd, c *client.Client) {
	ids, transport := make([]string, 1000), client.NewTransport(nil)
	for i := range ids {
		ids[i] = randomSubjects(b, c).Replace("TASK")
	}
	ask := func() (waits []time.Duration) {
		for _, i := range rand.Perm(len(ids)) {
			begun := time.Now()
			must.Do(b, request(transport, http.MethodGet, server.URL+"/v1/actions/"+ids[i]+"/proof", server.Token, nil, io.Discard))
			waits = append(waits, time.Since(begun))
		}
		return waits
	}
	first := ask()
	for b.Loop() {
		reportWaits(b, ask())
	}
	b.ReportMetric(ms(quantile(first, 0.5)), "first-ms")
}

// startsAtSize times a start up to its first append. The kill comes with nearly a whole fold unwritten.
func startsAtSize(b *testing.B, server poccd) {
	restart := func(signal os.Signal, unit string) {
		server.stop(signal)
		begun := time.Now()
		server = serveIn(b, server.data)
		must.Get(must.Get(client.Dial(b.Context(), server.Config))(b).Agent(keyOf(0)).Record(b.Context(), client.Assert(client.Text("up"))))(b)
		b.ReportMetric(ms(time.Since(begun)), unit)
	}
	for b.Loop() {
		restart(syscall.SIGTERM, "clean-ms")
		send(b, server.Config, newWorkload(b, 16, 34_000, agents, 0), 256)
		restart(os.Kill, "killed-ms")
	}
	b.ReportMetric(0, "ns/op")
}
