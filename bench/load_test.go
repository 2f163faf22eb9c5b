package bench_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/schema"
)

// A sender is one way to append to a running server.
type sender struct {
	// streams is how many calls are under way at once, and batch the actions in each.
	streams, batch int
	// prepare does all that is not timed, and returns the call.
	prepare func([]*schema.Signed) func() error
}

// A load says how to send a workload.
type load struct {
	// lasting, if set, stops it early, after a first call of each stream that is not timed.
	lasting time.Duration
	// rate, if set, is the actions a second of an open loop: each call has its time, and its
	// wait counts from then, even if the one before has held it up.
	rate float64
}

type outcome struct {
	// sent counts all actions, and rate those a second that were timed.
	sent  int
	rate  float64
	waits []time.Duration
}

func (l load) run(b *testing.B, s sender, w workload) outcome {
	type call struct {
		do      func() error
		actions int
	}
	calls, waits := make([][]call, len(w)), make([][]time.Duration, len(w))
	parallel.For(len(w), func(i int) {
		for actions := range slices.Chunk(w[i], s.batch) {
			calls[i] = append(calls[i], call{s.prepare(actions), len(actions)})
		}
	})
	runtime.GC() // or collecting the workload would slow what is timed
	var senders errgroup.Group
	var warm int
	for i := range calls {
		if l.lasting > 0 {
			senders.Go(calls[i][0].do)
			calls[i], warm = calls[i][1:], warm+calls[i][0].actions
		}
	}
	must.Do(b, senders.Wait())
	var timed atomic.Int64
	start := time.Now()
	for i := range calls {
		senders.Go(func() error {
			for n, c := range calls[i] {
				due := time.Now()
				if l.rate > 0 {
					due = start.Add(time.Duration(float64((n*len(calls)+i)*s.batch) / l.rate * float64(time.Second)))
				}
				if l.lasting > 0 && due.Sub(start) > l.lasting {
					break
				}
				time.Sleep(time.Until(due))
				if err := c.do(); err != nil {
					return err
				}
				waits[i] = append(waits[i], time.Since(due))
				timed.Add(int64(c.actions))
			}
			return nil
		})
	}
	must.Do(b, senders.Wait())
	return outcome{warm + int(timed.Load()), float64(timed.Load()) / time.Since(start).Seconds(), slices.Concat(waits...)}
}

func quantile[T cmp.Ordered](all []T, q float64) T {
	slices.Sort(all)
	return all[min(int(q*float64(len(all))), len(all)-1)]
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func reportWaits(b *testing.B, waits []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(quantile(waits, 0.5)), "median-ms")
	b.ReportMetric(ms(quantile(waits, 0.99)), "p99-ms")
}

// posting sends each call's submissions, a line each, over HTTP/1.1.
func posting(b *testing.B, url, token string, streams, batch int) sender {
	transport := &http.Transport{MaxIdleConnsPerHost: streams}
	b.Cleanup(transport.CloseIdleConnections)
	return sender{streams, batch, func(actions []*schema.Signed) func() error {
		var body []byte
		for _, action := range actions {
			body = append(append(body, action.Submission()...), '\n')
		}
		return func() error { return request(transport, http.MethodPost, url, token, body, io.Discard) }
	}}
}

// send appends all of a workload in batches, and returns the actions a second.
func send(b *testing.B, config client.Config, w workload, batch int) float64 {
	url := config.URL + "/v1/actions"
	if batch > 1 {
		url += "/batch"
	}
	return load{}.run(b, posting(b, url, config.Token, len(w), batch), w).rate
}

func request(transport http.RoundTripper, method, url, token string, body []byte, answer io.Writer) error {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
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
