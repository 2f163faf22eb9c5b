package bench_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/identity"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
)

// BenchmarkLoneClient times the Go client's Record from one goroutine: signing,
// the durable append, and checking the proof and the checkpoint.
func BenchmarkLoneClient(b *testing.B) {
	agent := must.Get(client.Dial(b.Context(), serve(b).Config))(b).Agent(identity.GenerateKey())
	var waits []time.Duration
	var last []client.Ref
	for b.Loop() {
		start := time.Now()
		record := must.Get(agent.Record(b.Context(), client.Assert(client.Text(client.NewID())), client.DependsOn(last...)))(b)
		waits, last = append(waits, time.Since(start)), []client.Ref{record}
	}
	reportWaits(b, waits)
}

func reportWaits(b *testing.B, waits []time.Duration) {
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(waits[len(waits)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkAppend times signed actions over HTTP into a new ledger, and then its
// audit. Both are set against what all cores verify with crypto/ed25519, of the
// same actions, just before and after. There are enough actions for the index to
// be folded meanwhile.
func BenchmarkAppend(b *testing.B) {
	for _, test := range []struct{ batch, streams, actions, keys, content int }{
		{batch: 256, streams: 8, actions: 500_000, keys: 64},
		{batch: 256, streams: 8, actions: 500_000, keys: 100_000},
		{batch: 256, streams: 8, actions: 500_000, keys: 64, content: 600},
		{batch: 1, streams: 128, actions: 200_000, keys: 64},
	} {
		b.Run(fmt.Sprintf("batch=%d/keys=%d/content=%d", test.batch, test.keys, test.content), func(b *testing.B) {
			for b.Loop() {
				server, w := serve(b), newWorkload(b, test.streams, test.actions, test.keys, test.content)
				before := verifyRate(b, w)
				appends := send(b, server.Config, w, test.batch)
				start := time.Now()
				report := server.command(b, "audit", "--json")
				audits := float64(w.size()) / time.Since(start).Seconds()
				if !bytes.Contains(report, fmt.Appendf(nil, `"size":%d,`, 1+w.size())) {
					b.Fatalf("after %d appends the audit says %s", w.size(), report)
				}
				verifies := (before + verifyRate(b, w)) / 2
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(verifies, "verifies/s")
				b.ReportMetric(appends, "appends/s")
				b.ReportMetric(100*appends/verifies, "append-%")
				b.ReportMetric(audits, "audited/s")
				b.ReportMetric(100*audits/verifies, "audit-%")
			}
		})
	}
}

// verifyRate returns how many signatures all cores check in a second.
func verifyRate(b *testing.B, w workload) float64 {
	sample := slices.Concat(w...)[:50_000]
	keys, messages := make([]ed25519.PublicKey, len(sample)), make([][]byte, len(sample))
	for i, action := range sample {
		keys[i], messages[i] = must.Get(identity.ParseDID(action.Agent))(b).Bytes(), action.Message(origin)
	}
	runtime.GC() // or collecting the workload would slow what is timed
	start := time.Now()
	parallel.For(len(sample), func(i int) {
		if !ed25519.Verify(keys[i], messages[i], sample[i].Signature()) {
			b.Error("a signature of the workload is wrong")
		}
	})
	return float64(len(sample)) / time.Since(start).Seconds()
}

// send appends each stream over a connection of its own, and returns the actions
// a second.
func send(b *testing.B, config client.Config, w workload, batch int) float64 {
	url := config.URL + "/v1/actions"
	if batch > 1 {
		url += "/batch"
	}
	transport := client.NewTransport(nil)
	defer transport.CloseIdleConnections()
	requests := make([][][]byte, len(w))
	parallel.For(len(w), func(i int) {
		for actions := range slices.Chunk(w[i], batch) {
			var body []byte
			for _, action := range actions {
				body = append(append(body, action.Submission()...), '\n')
			}
			requests[i] = append(requests[i], body)
		}
	})
	var senders errgroup.Group
	runtime.GC() // as in verifyRate
	start := time.Now()
	for _, bodies := range requests {
		senders.Go(func() error {
			for _, body := range bodies {
				if err := request(transport, http.MethodPost, url, config.Token, body, io.Discard); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must.Do(b, senders.Wait())
	return float64(w.size()) / time.Since(start).Seconds()
}

func request(transport http.RoundTripper, method, url, token string, body []byte, answer io.Writer) error {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		refusal, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %.500s", response.Status, refusal)
	}
	_, err = io.Copy(answer, response.Body)
	return err
}
