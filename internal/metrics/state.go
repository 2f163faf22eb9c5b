package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/ledger"
)

// state reads its figures at each scrape, so they cost a request nothing.
type state struct {
	ledger    *ledger.Ledger
	witnesses func() api.Witnesses
}

func (s state) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, to) }

func (s state) Collect(to chan<- prometheus.Metric) {
	var labels prometheus.Labels
	report := func(kind prometheus.ValueType, name, help string, value uint64) {
		to <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, float64(value))
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	// The size is read last, so that no witness is ahead of it.
	witnesses, stats := s.witnesses(), s.ledger.Stats()
	size := s.ledger.Checkpoint().Size

	report(counter, "pocc_entries_total", "Entries in the log.", size)
	report(gauge, "pocc_writer_stopped", "1 after a failed write, until a restart.", oneIf(s.ledger.Health() != nil && s.ledger.Hold() == nil))
	report(gauge, "pocc_on_hold", "1 while the ledger signs nothing, since it may be behind what it once signed, or has lost a key.", oneIf(stats.Held))
	report(gauge, "pocc_paused", "1 while witnesses have paused signing.", oneIf(stats.Paused))
	report(gauge, "pocc_key_lost", "1 if a key was missing, damaged or wrong at the start.", oneIf(stats.KeyLost))
	report(gauge, "pocc_unprovable_entries", "Entries that no checkpoint covers, with the log key lost.", stats.Unprovable)
	report(gauge, "pocc_clock_in_doubt", "1 after the clock has leapt, until another agrees with it.", oneIf(stats.ClockInDoubt))
	report(gauge, "pocc_retention_failing", "1 while content past its retention period cannot be erased.",
		oneIf(s.ledger.RetentionFailing()))
	report(gauge, "pocc_cut_off", "1 while a node cannot follow its database.", oneIf(stats.CutOff))
	report(gauge, "pocc_leads", "1 on the elected leader.", oneIf(stats.Leads))
	report(gauge, "pocc_index_lag_entries", "Entries that the index has only in memory.", stats.IndexLag)
	report(counter, "pocc_scrubbed_entries_total", "Entries that the scrub has read.", stats.Scrubbed)
	report(counter, "pocc_scrub_damage_total", "Damaged things that the scrub has met.", stats.Damaged)
	report(gauge, "pocc_scrub_finished_timestamp_seconds", "When the scrub last got round, or 0 if not since the start.", uint64(stats.ScrubbedAt))
	if witnesses.Quorum {
		report(gauge, "pocc_witnessed_entries", "Entries in the newest checkpoint with a quorum.", witnesses.Size)
	}
	for _, w := range witnesses.Items {
		labels = prometheus.Labels{"witness": w.Name}
		report(gauge, "pocc_witness_lag_entries", "Entries that a witness has not cosigned since the start.", size-min(w.Size, size))
		report(gauge, "pocc_witness_failing", "1 if a witness did not cosign when it was last asked.", oneIf(w.Failing))
		report(gauge, "pocc_witness_cosigned_timestamp_seconds", "When a witness last cosigned, or 0 if not since the start.", uint64(max(w.Time.Unix(), 0)))
	}
}

func oneIf(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}
