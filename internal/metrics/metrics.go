// Package metrics is a server's figures in the format of Prometheus. No label comes from
// a request, so callers can neither add series nor put anything in them.
package metrics

import (
	"bytes"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger"
	"github.com/pocc-ledger/pocc/problem"
)

// ContentType is that of [Metrics.Text].
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Metrics are those of one server.
type Metrics struct {
	registry       *prometheus.Registry
	durations      *prometheus.HistogramVec
	refusals, shed *prometheus.CounterVec
	lastBackup     *lastBackup
}

// New returns the metrics of a ledger, its witnesses and the process.
func New(l *ledger.Ledger, witnesses func() api.Witnesses) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), state{l, witnesses})
	factory := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pocc_request_duration_seconds", Help: "Time to answer, without waits for witnesses or for a feed's events.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"route"}),
		refusals:   factory.NewCounterVec(prometheus.CounterOpts{Name: "pocc_refusals_total", Help: "Refused requests."}, []string{"code"}),
		shed:       factory.NewCounterVec(prometheus.CounterOpts{Name: "pocc_shed_total", Help: "What was turned away for lack of a resource."}, []string{"resource"}),
		lastBackup: &lastBackup{ledger: l},
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pocc_backup_finished_timestamp_seconds",
		Help: "When a backup last ended a pass, or 0 if none is known.",
	}, m.lastBackup.get)
	// Prometheus sees no increase in a series that begins at 1.
	for _, code := range []problem.Code{problem.Internal, problem.Unavailable, problem.RateLimited, problem.Unauthorized, problem.BadSignature} {
		m.refusals.WithLabelValues(string(code))
	}
	return m
}

// Answered notes a request. Code is empty unless it was refused.
func (m *Metrics) Answered(route string, code problem.Code, took time.Duration) {
	m.durations.WithLabelValues(route).Observe(took.Seconds())
	if code != "" {
		m.refusals.WithLabelValues(string(code)).Inc()
	}
}

// BackedUp notes that a backup has just ended a pass.
func (m *Metrics) BackedUp() error { return m.lastBackup.set(time.Now()) }

// Resource reports on something that callers share. Call shed for each that goes without.
func (m *Metrics) Resource(name string, load func() int64) (shed func()) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pocc_load", Help: "How much of a resource is held, or how many wait in a queue.", ConstLabels: prometheus.Labels{"resource": name},
	}, func() float64 { return float64(load()) }))
	return m.shed.WithLabelValues(name).Inc
}

// Text returns them all, as they are now.
func (m *Metrics) Text() ([]byte, error) {
	families, err := m.registry.Gather()
	var text bytes.Buffer
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(&text, families[i])
	}
	return text.Bytes(), err
}
