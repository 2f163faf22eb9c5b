package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pocc-ledger/pocc/client"
	"github.com/pocc-ledger/pocc/internal/httpapi"
	"github.com/pocc-ledger/pocc/internal/metrics"
	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/witness"
)

func (s site) metrics() string {
	s.t.Helper()
	return string(s.get("/metrics").is(200, metrics.ContentType))
}

// measures checks that the metrics have these lines.
func (s site) measures(lines ...string) {
	s.t.Helper()
	text := s.metrics()
	for _, line := range lines {
		if series := line[:strings.LastIndex(line, " ")+1]; !strings.Contains(text, "\n"+line+"\n") {
			s.t.Errorf("got %q, want %s", regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(series)+`.*`).FindString(text), line)
		}
	}
}

func (s site) probes(health, readiness int) {
	s.t.Helper()
	for path, want := range map[string]int{"/healthz": health, "/readyz": readiness} {
		got := httptest.NewRecorder()
		s.ServeHTTP(got, httptest.NewRequest(http.MethodGet, path, nil))
		if got.Code != want || (want == 503) != (got.Header().Get("Retry-After") != "") {
			s.t.Errorf("%s: got %d %s, want %d", path, got.Code, got.Body, want)
		}
	}
}

func TestALedgerOnHoldIsAliveButNotReady(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.get("/healthz").object(200).has("status", "ok")
	s.probes(200, 200)
	s.measures("pocc_on_hold 0", "pocc_writer_stopped 0")
	must.Do(t, s.Server.Ledger.PutOnHold(func(h *ledger.Hold) { h.Why = ledger.Restored }))
	s.probes(200, 503)
	s.measures("pocc_on_hold 1", "pocc_writer_stopped 0")
}

func TestARetiredLedgerIsAliveButNotReady(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	must.Get(s.Dial().Agent(s.Authority).Record(t.Context(), client.Retire("")))(t)
	s.probes(200, 503)
}

func TestALedgerThatCannotWriteIsNeither(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	s.Stop()
	s.probes(503, 503)
	got, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+s.token)
	if s.ServeHTTP(got, request); !strings.Contains(got.Body.String(), "\npocc_writer_stopped 1\n") {
		t.Errorf("the metrics do not say so: %.200s", got.Body)
	}
}

func TestALedgerThatDoubtsItsClockIsReady(t *testing.T) {
	var leap atomic.Int64
	clock := ledger.Options{Now: func() time.Time { return now.Add(time.Duration(leap.Load())) }, Uptime: func() time.Duration { return 0 }}
	s := newSite(t, httpapi.Options{Ledger: clock})
	s.measures("pocc_clock_in_doubt 0")
	leap.Store(int64(1000 * time.Hour))
	s.measures("pocc_clock_in_doubt 1")
	s.probes(200, 200)
}

func TestMetricsCount(t *testing.T) {
	piped(t, httpapi.Options{Ledger: ledger.Options{ScrubEvery: time.Millisecond}}, func(t *testing.T, s site) {
		s.grow("a", 3)
		s.post("/v1/actions", s.sign(alice, "b")).object(201)
		s.post("/v1/actions", "{").problem(400, "malformed_json")
		s.get("/v1/actions/mark1").problem(404, "not_found")
		s.get("/mark2").problem(404, "not_found")
		s.do("mark3", "/v1/actions", nil).problem(405, "method_not_allowed")
		feed := s.stall(s.headers("GET /v1/feed", 0))
		isOpen(feed)
		time.Sleep(10 * time.Second)
		must.Do(t, feed.Close())
		s.isIdle()
		s.measures("pocc_entries_total 5", "pocc_scrubbed_entries_total 1", "pocc_scrub_damage_total 0", "pocc_index_lag_entries 5",
			`pocc_request_duration_seconds_count{route="POST /v1/actions"} 2`, `pocc_request_duration_seconds_count{route="none"} 2`,
			`pocc_request_duration_seconds_sum{route="GET /v1/feed"} 0`,
			`pocc_refusals_total{code="not_found"} 2`, `pocc_refusals_total{code="malformed_json"} 1`, `pocc_refusals_total{code="internal"} 0`)
		if text := s.metrics(); regexp.MustCompile(`mark\d`).MatchString(text) || strings.Contains(text, "pocc_witness") {
			t.Errorf("a request has chosen a label, or there are witnesses: %s", text)
		}
	})
}

func TestMetricsOfWitnesses(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	s.set(hangs)
	s.Restart() // which forgets that the last has cosigned
	s.appendWitnessed("a")
	s.appendWitnessed("b")
	s.set(hangs, hangs, hangs)
	s.post("/v1/actions/batch", s.sign(alice, "c")+s.sign(alice, "d")).object(200)
	s.measures("pocc_witnessed_entries 3", `pocc_witness_lag_entries{witness="w1"} 2`, `pocc_witness_lag_entries{witness="w3"} 5`,
		`pocc_witness_cosigned_timestamp_seconds{witness="w3"} 0`)
}

func TestAlertsAndDocsNameMetricsThatExist(t *testing.T) {
	s := newWitnessedSite(t, witness.Timing{})
	s.appendWitnessed("a")
	s.post("/v1/actions", s.sign(alice, "b")).object(201)
	served, docs := s.metrics(), string(must.Get(os.ReadFile("../../docs/monitoring.md"))(t))
	var alerts struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	must.Do(t, yaml.Unmarshal(must.Get(os.ReadFile("../../deploy/alerts.yml"))(t), &alerts))
	// What is left of an expression without its strings, ranges, labels and functions is names and keywords.
	selector, others := regexp.MustCompile(`([a-z_]+)(?:\{(.*?)\})?`), regexp.MustCompile(`\[.*?\]|by \(.*?\)|\w+\(|\b(offset \w+|and|unless|sum|up\{.*?\})`)
	for _, rule := range alerts.Groups[0].Rules {
		for _, match := range selector.FindAllStringSubmatch(others.ReplaceAllString(rule.Expr, " "), -1) {
			if !regexp.MustCompile(`(?m)^` + match[1] + `\b.*` + regexp.QuoteMeta(match[2])).MatchString(served) {
				t.Errorf("%s needs %s, which is not served", rule.Alert, match[0])
			}
		}
		if !strings.Contains(docs, "`"+rule.Alert+"`") {
			t.Errorf("docs/monitoring.md lacks %s", rule.Alert)
		}
	}
	for _, name := range regexp.MustCompile(`\b(pocc|go|process)_[a-z_]*[a-z]\b`).FindAllString(docs, -1) {
		if !strings.Contains(served, "\n"+name) {
			t.Errorf("docs/monitoring.md has %s, which is not served", name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (pocc_\w+)|resource="(\w+)"`).FindAllStringSubmatch(served, -1) {
		if !strings.Contains(docs, "`"+match[1]+match[2]+"`") {
			t.Errorf("docs/monitoring.md lacks %s", match[1]+match[2])
		}
	}
}

func TestALedgerOnHoldVouchesForNothing(t *testing.T) {
	s := newSite(t, httpapi.Options{})
	targets := []string{"/api/v1/records", "/record/PR-2027-00001", "/api/passport?action=revoked_list", "/v1/bundle?run=r", "/api/receipts/1"}
	must.Do(t, s.Server.Ledger.PutOnHold(func(h *ledger.Hold) { h.Why = ledger.Restored }))
	for _, target := range targets {
		s.get(target).problem(503, "unavailable")
	}
	s.get("/v1/actions").object(200)
}
