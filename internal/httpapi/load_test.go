package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/schema"
	"github.com/pocc-ledger/pocc/witness"
)

// small gives a token 32 places and 64 feeds, and an address 8 places.
var small = httpapi.Options{MaxConnections: 256}

func TestAGreedyTokenIsShedAndOthersAreServed(t *testing.T) {
	piped(t, small, func(t *testing.T, s site) {
		greedy := s.grant(api.ScopeAppend)
		release := s.StallWrites(greedy.tokenID())
		statuses := crowd(200, func(i int) answer { return greedy.post("/v1/actions", s.sign(alice, fmt.Sprint(i))) })
		s.measures(`pocc_load{resource="writes_queue"} 32`, `pocc_shed_total{resource="requests"} 168`)
		s.isServedAtOnce("meanwhile")
		greedy.post("/v1/actions", "not parsed").problem(503, "unavailable")
		release()
		if got := statuses(); got != "map[201:32 503:168]" {
			t.Errorf("got %s", got)
		}
		s.measures("pocc_entries_total 34")
		s.isIdle()
	})
}

func TestWorkWaitsForSoLongOnly(t *testing.T) {
	piped(t, small, func(_ *testing.T, s site) {
		release := s.StallWrites(s.tokenID())
		s.post("/v1/actions", "not parsed").problem(503, "unavailable")
		s.get("/v1/actions").object(200)
		release()

		release = s.StallReads()
		s.get("/v1/actions").problem(503, "unavailable")
		s.post("/v1/actions", s.sign(alice, "a")).object(201)
		s.get("/healthz").object(200)
		s.get("/readyz").object(200)
		s.measures(`pocc_shed_total{resource="writes_queue"} 1`, `pocc_shed_total{resource="reads_queue"} 1`)
		release()
		s.isIdle()
	})
}

func TestALoneCallerIsNotLimited(t *testing.T) {
	piped(t, httpapi.Options{}, func(t *testing.T, s site) {
		if got := crowd(600, func(i int) answer { return s.post("/v1/actions", s.sign(alice, fmt.Sprint(i))) })(); got != "map[201:600]" {
			t.Errorf("appends got %s", got)
		}
		if got := crowd(300, func(int) answer { return s.as("").get("/checkpoint") })(); got != "map[200:300]" {
			t.Errorf("reads got %s", got)
		}
	})
}

func TestBodiesThatNeverArriveHoldLittleAndTimeOut(t *testing.T) {
	piped(t, small, func(_ *testing.T, s site) {
		slow := s.grant(api.ScopeAppend)
		for range 20 {
			slow.stall(slow.headers("POST /v1/actions/batch", schema.MaxRequestSize) + "[")
		}
		s.measures(`pocc_load{resource="requests"} 20`, `pocc_load{resource="body_bytes"} 40960`)
		slow.storeLarge("large")
		s.isServedAtOnce("meanwhile")
		time.Sleep(61 * time.Second)
		s.isIdle()
	})
}

func TestABodyWithNoRoomIsNotAskedFor(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	release, _ := s.CrowdBodyPool()
	defer release()
	s.post("/v1/actions", s.sign(alice, "a")).object(201)
	if status, _ := s.announce("/v1/actions/batch", 1<<20); status != "HTTP/1.1 503 Service Unavailable" {
		t.Errorf("got %s", status)
	}
}

func TestBodiesOfEverySizeArriveWhole(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	for _, size := range []int{2<<10 - 1, 2 << 10, 2<<10 + 1, 4 << 20, 4<<20 + 1} {
		id, c := fmt.Sprint(size), &schema.Content{Data: []byte(strings.Repeat("0123456", size/7+1)[:size])}
		s.post("/v1/actions", string(s.holding(id, c).Bytes())).object(201)
		s.do("PUT", "/v1/actions/"+id+"/content", strings.NewReader(string(c.Data))).object(200)
		s.do("PUT", "/v1/actions/"+id+"/content", chunked(string(c.Data))).object(200)
	}
	s.measures(`pocc_shed_total{resource="body_bytes"} 0`)
}

func TestUnreadAnswersHoldRoomAndTimeOut(t *testing.T) {
	piped(t, small, func(_ *testing.T, s site) {
		s.storeLarge("large")
		slow := s.grant(api.ScopeContent)
		for range 30 {
			slow.stall(slow.headers("GET /v1/actions/large/content", 0))
		}
		s.measures(`pocc_load{resource="answer_bytes"} 3e+06`)
		s.isServedAtOnce("meanwhile")
		time.Sleep(121 * time.Second)
		s.isIdle()

		s.stall(s.headers("GET /v1/feed?after=0", 0))
		s.measures(`pocc_load{resource="waits"} 1`)
		time.Sleep(61 * time.Second)
		s.isIdle()
	})
}

func TestOnlyLargeAnswersNeedRoom(t *testing.T) {
	piped(t, small, func(_ *testing.T, s site) {
		s.storeLarge("large")
		s.grow("many", 255)
		release, _ := s.FillAnswerPool()
		defer release()
		for _, target := range []string{"/v1/actions/large/content", "/v1/feed?after=0", "/tile/entries/000"} {
			s.get(target).problem(503, "unavailable")
		}
		s.post("/v1/actions/batch", strings.Repeat("{}", schema.MaxBatch)).problem(503, "unavailable") // for its long refusal
		s.isServedAtOnce("meanwhile")
	})
}

func isOpen(conn net.Conn) bool {
	_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := io.Copy(io.Discard, conn)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func TestSilentPeersTimeOut(t *testing.T) {
	piped(t, small, func(t *testing.T, s site) {
		for text, limit := range map[string]time.Duration{
			"":                             10 * time.Second,
			"GET /checkpoint HTTP/1.1\r\n": 10 * time.Second,
			s.headers("GET /healthz", 0):   2 * time.Minute,
			s.as("").headers("POST /v1/actions", 100): time.Minute,
		} {
			conn := s.stall(text)
			before := isOpen(conn)
			if time.Sleep(limit + time.Second); !before || isOpen(conn) {
				t.Errorf("%q: open at first %t, and not closed after %v", text, before, limit)
			}
		}
	})
}

func TestANewcomerTakesThePlaceOfAnUnusedConnection(t *testing.T) {
	piped(t, small, func(t *testing.T, s site) {
		greedy := s.from("192.0.2.66")
		feed, quiet := greedy.stall(s.headers("GET /v1/feed", 0)), s.from("192.0.2.2").stall("")
		first := greedy.stall(s.as("").headers("POST /v1/actions", 100))
		for range 2 * small.MaxConnections {
			greedy.stall("")
		}
		s.from("192.0.2.3").isServedAtOnce("elsewhere")
		greedy.isServedAtOnce("behind-the-same-proxy")
		s.measures(`pocc_load{resource="connections"} 256`)
		if !isOpen(feed) || !isOpen(quiet) || isOpen(first) {
			t.Errorf("open: the feed %t, another's %t, the first %t", isOpen(feed), isOpen(quiet), isOpen(first))
		}
	})
}

func TestConnectionsLeaveFilesForTheLedger(t *testing.T) {
	s := newSite(t, httpapi.Options{MaxConnections: math.MaxInt32})
	if files := s.figure("process_max_fds"); runtime.GOOS == "linux" && float64(s.MaxConnections()) != files-256 {
		t.Errorf("%d connections with %.0f files", s.MaxConnections(), files)
	}
}

func TestCallersWithNoToken(t *testing.T) {
	options := small
	options.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}
	piped(t, options, func(_ *testing.T, s site) {
		hog := func(s site) {
			for range 12 {
				s.stall(s.headers("POST /v1/sessions", 100))
			}
		}
		direct := s.as("").from("192.0.2.66")
		hog(direct)
		direct.get("/v1/ledger").problem(503, "unavailable")
		direct.with("X-Forwarded-For", "192.0.2.7").get("/v1/ledger").problem(503, "unavailable")
		direct.get("/healthz").object(200)
		direct.as(s.token).isServedAtOnce("same-address")

		proxy := s.as("").from("198.51.100.1")
		hog(proxy.with("X-Forwarded-For", "192.0.2.67"))
		proxy.with("X-Forwarded-For", "192.0.2.67").get("/v1/ledger").problem(503, "unavailable")
		proxy.with("X-Forwarded-For", "192.0.2.7").get("/v1/ledger").object(200)

		for i := range 10 {
			hog(s.as("").from(fmt.Sprint("203.0.113.", i)))
		}
		s.isServedAtOnce("despite-a-crowd")
	})
}

func TestWhoACallerIs(t *testing.T) {
	s := newSite(t, httpapi.Options{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}})
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:5", "192.0.2.2", "192.0.2.1/32"},
		{"[::ffff:192.0.2.1]:5", "", "192.0.2.1/32"},
		{"[2001:db8:0:1:2:3:4:5%eth0]:5", "", "2001:db8:0:1::/64"},
		{"198.51.100.1:5", "", "198.51.100.1/32"},
		{"198.51.100.1:5", "192.0.2.2, unknown", "198.51.100.1/32"},
		{"198.51.100.1:5", "192.0.2.9, 192.0.2.2:80 ,198.51.100.2", "192.0.2.2/32"},
		{"198.51.100.1:5", "192.0.2.9\n2001:db8::1", "2001:db8::/64"},
		{"198.51.100.1:5", "198.51.100.2", "198.51.100.2/32"},
	} {
		if got := s.CallerOf(&http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": strings.Split(c.forwarded, "\n")}}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFeedsHavePlacesOfTheirOwn(t *testing.T) {
	piped(t, small, func(_ *testing.T, s site) {
		var feeds []*feed
		for range 64 {
			feeds = append(feeds, s.follow(""))
		}
		s.get("/v1/feed").problem(503, "unavailable")
		feeds = append(feeds, s.grant(api.ScopeRead).follow(""))
		s.isServedAtOnce("meanwhile")
		for _, f := range feeds {
			f.gives("meanwhile")
		}
	})
}

func TestAWaitForWitnessesHoldsNoTurnOrRoom(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{Patience: time.Hour})
	s.set(hangs, hangs)
	var waiters errgroup.Group
	n := 4*runtime.GOMAXPROCS(0) + 1 // more than have turns
	for i := range n {
		waiters.Go(func() error { s.post("/v1/actions?witnessed=true", s.sign(alice, fmt.Sprint(i))); return nil })
	}
	awaitWaits := func(n int) {
		for !strings.Contains(s.metrics(), fmt.Sprintf("pocc_load{resource=\"waits\"} %d\n", n)) {
			runtime.Gosched()
		}
	}
	awaitWaits(n)
	for range n {
		waiters.Go(func() error { s.get("/checkpoint?witnessed=true"); return nil })
	}
	awaitWaits(2 * n)
	s.get("/v1/actions").object(200)
	s.measures(`pocc_load{resource="body_bytes"} 0`, `pocc_load{resource="reads_queue"} 0`)
	s.Witnesses.Close()
	must.Do(t, waiters.Wait())
}

func (s site) withRate(rate int) site {
	return s.as(s.post("/v1/tokens", fmt.Sprintf(`{"name":"slow","scopes":["append","read"],"rate":%d}`, rate)).object(201).text("token"))
}

func TestRate(t *testing.T) {
	piped(t, httpapi.Options{}, func(t *testing.T, s site) {
		slow := s.withRate(10)
		if got := crowd(30, func(int) answer { return slow.get("/v1/actions") })(); got != "map[200:20 429:10]" {
			t.Errorf("a burst got %s", got)
		}
		time.Sleep(time.Minute)

		slow.grow("batch", 100) // ten seconds' worth, of which two were saved up
		refused := slow.post("/v1/actions", "not parsed")
		refused.problem(429, "rate_limited")
		refused.hasHeader("Retry-After", "9")
		slow.get("/v1/ledger").object(200)
		s.withRate(10).isServedAtOnce("another")
		time.Sleep(9 * time.Second)
		slow.isServedAtOnce("later")

		time.Sleep(time.Minute)
		release := s.StallWrites(slow.tokenID())
		statuses := crowd(5, func(int) answer { return slow.post("/v1/actions/batch", strings.Repeat("{}", 100)) })
		if release(); statuses() != "map[400:1 429:4]" {
			t.Error("batches that were let in together have all been parsed")
		}
	})
}

func TestTheClientWaitsOutARate(t *testing.T) {
	piped(t, httpapi.Options{}, func(t *testing.T, s site) {
		config := s.Config
		config.Token = s.withRate(5).token
		agent, start := must.Get(client.Dial(t.Context(), config))(t).Agent(alice), time.Now()
		for range 60 {
			must.Get(agent.Record(t.Context(), client.Assert(client.Text("words"))))(t)
		}
		if took := time.Since(start); took < 10*time.Second || took > 12*time.Second {
			t.Errorf("50 actions past the burst took %v on the test's clock", took)
		}
	})
}

// isIdle checks that nothing is held but connections.
func (s site) isIdle() {
	s.t.Helper()
	synctest.Wait()
	for line := range strings.Lines(s.metrics()) {
		if strings.HasPrefix(line, "pocc_load") && !strings.Contains(line, "connections") && !strings.HasSuffix(line, " 0\n") {
			s.t.Errorf("still held: %s", line)
		}
	}
}
