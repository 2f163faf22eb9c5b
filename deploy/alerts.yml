# Sample Prometheus rules for a job named poccd. docs/monitoring.md says what each means.
groups:
  - name: poccd
    rules:
      - alert: PoccDown
        expr: up{job="poccd"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} does not answer, or refuses the token of Prometheus."}
      - alert: PoccWriterStopped
        expr: pocc_writer_stopped == 1
        labels: {severity: page}
        annotations: {summary: "A write failed on {{ $labels.instance }}. Mend the disk, then restart it."}
      - alert: PoccOnHold
        expr: pocc_on_hold == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is on hold. /readyz says why, and what ends that."}
      - alert: PoccCutOff
        expr: pocc_cut_off == 1
        for: 1m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot follow its database. Its log says why."}
      - alert: PoccDamage
        expr: pocc_scrub_damage_total > 0
        labels: {severity: page}
        annotations: {summary: "The scrub has found damage on {{ $labels.instance }}. Stop it, and run poccd check."}
      - alert: PoccInternalErrors
        expr: increase(pocc_refusals_total{code="internal"}[10m]) > 0
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot read or write one of its files. Its log says which."}
      - alert: PoccNoQuorum
        expr: pocc_witnessed_entries < pocc_entries_total offset 5m
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Entries of {{ $labels.instance }} have had no quorum of witnesses for ten minutes."}
      - alert: PoccBackupStale
        # The time is 0, and so stale, if a folder has had no backup since its server started, or a database never has.
        expr: time() - pocc_backup_finished_timestamp_seconds > 300
        for: 10m
        labels: {severity: page}
        annotations: {summary: "The backup of {{ $labels.instance }} is failing, has stopped or never ran."}
      - alert: PoccRetentionFailing
        expr: pocc_retention_failing == 1
        for: 90m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps content past its retention period. Its log says why."}
      - alert: PoccWitnessFailing
        expr: pocc_witness_failing == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.witness }} does not cosign for {{ $labels.instance }}, whose log says why."}
      - alert: PoccClockInDoubt
        expr: pocc_clock_in_doubt == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The clock of {{ $labels.instance }} has leapt. Set it, or if it is right run poccd clock."}
      - alert: PoccShedding
        expr: rate(pocc_shed_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} turns callers away for lack of {{ $labels.resource }}."}
      - alert: PoccSlowAppends
        expr: histogram_quantile(0.99, rate(pocc_request_duration_seconds_bucket{route="POST /v1/actions"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One append in a hundred takes over a second on {{ $labels.instance }}."}
      - alert: PoccIndexBehind
        expr: pocc_index_lag_entries > 500000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The index of {{ $labels.instance }} is not written out as fast as it grows."}
      - alert: PoccScrubStalled
        expr: increase(pocc_scrubbed_entries_total[2d]) == 0 and time() - process_start_time_seconds > 2 * 86400
        labels: {severity: warning}
        annotations: {summary: "The scrub of {{ $labels.instance }} has read nothing for two days."}
