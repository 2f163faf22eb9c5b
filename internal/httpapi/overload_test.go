package httpapi_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/audit"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/auth"
	"github.com/pocc-ledger/pocc/internal/ledgertest"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/parallel"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/merkle"
	"github.com/pocc-ledger/pocc/schema"
)

const (
	floodOrigin  = "flood.example"
	floodActions = 1_500_000 // enough for all that is served, waiting and being refused
	// The connections are made during floodRamp, which is not measured.
	floodRamp, floodTime = 3 * time.Second, 5 * time.Second
)

// serveApart runs a new ledger in a process of its own, whose memory and time can be told from the test's.
func serveApart(t *testing.T, program string) site {
	dir := t.TempDir()
	server := exec.Command(program, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--origin", floodOrigin, "--public-read")
	log := bufio.NewScanner(must.Get(server.StderrPipe())(t))
	must.Do(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	for log.Scan() {
		if match := regexp.MustCompile(`msg=serving url=(\S+)`).FindStringSubmatch(log.Text()); match != nil {
			config := client.Config{URL: match[1], Transport: client.NewTransport(nil), Policy: must.Get(merkle.ReadPolicy(filepath.Join(dir, ledger.PolicyFile)))(t)}
			return site{Ledger: &ledgertest.Ledger{Config: config}, t: t, token: string(bytes.TrimSpace(must.Get(os.ReadFile(filepath.Join(dir, auth.AdminFile)))(t)))}
		}
	}
	t.Fatal("the server did not start")
	return site{}
}

func (s site) figure(name string) float64 {
	return must.Get(strconv.ParseFloat(regexp.MustCompile(`\n` + name + ` (.*)`).FindStringSubmatch(s.metrics())[1], 64))(s.t)
}

// A flood is one caller that ignores Retry-After. With no batch, it reads and has no token.
type flood struct {
	connections, batch int
	// offered, if set, is the actions a second at which it sends, whatever the answers.
	offered float64
}

// run returns the actions, or the reads, that were served in a second.
func (f flood) run(t *testing.T, program string, actions [][]byte) float64 {
	s := serveApart(t, program)
	bystander, actions := actions[:5000], actions[5000:]
	method, target, token := "POST", map[bool]string{true: "/v1/actions/batch", false: "/v1/actions"}[f.batch > 1], s.grant(api.ScopeAppend).token
	if f.batch == 0 {
		method, token = "GET", ""
		s.post("/v1/actions/batch", string(bytes.Join(actions[:100], nil))).object(200)
	}
	bodies := make(chan []byte, len(actions))
	for batch := range slices.Chunk(actions, max(f.batch, 1)) {
		bodies <- bytes.Join(batch[:min(f.batch, len(batch))], nil)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: f.connections}
	defer transport.CloseIdleConnections()
	var sent, served, shed, broken atomic.Int64
	var all sync.WaitGroup
	start := time.Now()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	send := func(body []byte) (taken bool) {
		request, _ := http.NewRequestWithContext(ctx, method, s.Config.URL+target, bytes.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := transport.RoundTrip(request)
		if err != nil {
			if ctx.Err() == nil {
				broken.Add(1)
			}
			return false
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		if response.StatusCode < 300 {
			served.Add(int64(max(f.batch, 1)))
		} else if shed.Add(1); response.StatusCode != http.StatusServiceUnavailable || response.Header.Get("Retry-After") == "" {
			t.Errorf("the flood got %s", response.Status)
		}
		return response.StatusCode < 300
	}
	for i := range f.connections {
		all.Go(func() {
			for n := i; ctx.Err() == nil; n += f.connections {
				if f.offered > 0 {
					time.Sleep(time.Until(start.Add(time.Duration(float64(n*f.batch) / f.offered * 1e9))))
				}
				select {
				case body := <-bodies:
					if sent.Add(int64(max(f.batch, 1))); !send(body) {
						bodies <- body
					}
				case <-ctx.Done():
				}
			}
		})
	}
	var waits []time.Duration
	var memory float64
	time.Sleep(floodRamp)
	cpu, measured := s.figure("process_cpu_seconds_total"), time.Now()
	for _, count := range []*atomic.Int64{&sent, &served, &shed} {
		count.Store(0)
	}
	for i := 0; time.Since(measured) < floodTime; i++ {
		began := time.Now()
		s.post("/v1/actions", string(bystander[i])).object(201)
		s.get("/v1/actions?limit=1").object(200)
		if waits = append(waits, time.Since(began)); i%10 == 0 {
			memory = max(memory, s.figure("process_resident_memory_bytes"))
		}
		time.Sleep(20 * time.Millisecond)
	}
	cpu = s.figure("process_cpu_seconds_total") - cpu
	stop()
	took := time.Since(measured).Seconds()
	if all.Wait(); served.Load() == 0 || broken.Load() > 0 {
		t.Errorf("%d were served, and %d requests got no answer", served.Load(), broken.Load())
	}
	slices.Sort(waits)
	rate := float64(served.Load()) / took
	t.Logf("%d connections, batches of %d: sent %.0f/s, served %.0f/s (%.0f a second of the server's CPU); %d requests shed; %.0f MiB; a bystander's append and read: median %v, slowest %v",
		f.connections, f.batch, float64(sent.Load())/took, rate, float64(served.Load())/cpu, shed.Load(), memory/(1<<20),
		waits[len(waits)/2].Round(100*time.Microsecond), waits[len(waits)-1].Round(time.Millisecond))
	must.Get(audit.Run(t.Context(), must.Get(client.NewConn(s.Config))(t), s.Config.Policy, audit.Options{}))(t)
	return rate
}

func TestOverload(t *testing.T) {
	if os.Getenv("POCC_SOAK") == "" {
		t.Skip("set POCC_SOAK=1 to measure the server under overload")
	}
	program := filepath.Join(t.TempDir(), "poccd")
	must.Do(t, exec.Command("go", "build", "-o", program, "../../cmd/poccd").Run())
	actions, dated := make([][]byte, floodActions), schema.FormatTime(time.Now())
	parallel.For(len(actions), func(i int) {
		action := schema.Action{ID: schema.HashOf(fmt.Append(nil, i))[:32], Type: schema.Assert, Agent: alice.DID(), Timestamp: dated, ContentHash: schema.HashOf(nil)}
		actions[i] = must.Get(schema.Sign(action, alice, floodOrigin))(t).Bytes()
	})
	var top float64
	for _, f := range []flood{{8, 256, 0}, {12000, 256, 10}, {256, 1, 0}, {2560, 1, 0}, {8, 0, 0}, {2560, 0, 0}} {
		t.Run(fmt.Sprint(f.connections, "x", f.batch), func(t *testing.T) {
			f.offered *= top
			top = f.run(t, program, actions)
		})
	}
}
