version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
  settings:
    # A package imports only from the layers below it (see CONTRIBUTING.md), and
    # whatever only verifies links no database and no Prometheus.
    depguard:
      rules:
        prometheus:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/metrics/**", "!$test"]
          deny:
            - pkg: github.com/prometheus/
        metrics:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/httpapi/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/internal/metrics
        base:
          list-mode: lax
          files: ["${base-path}/problem/**", "${base-path}/internal/textfile/**", "${base-path}/internal/parallel/**", "${base-path}/internal/durable/**", "${base-path}/internal/outbound/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
        identity:
          list-mode: lax
          files: ["${base-path}/identity/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/textfile
        merkle:
          list-mode: lax
          files: ["${base-path}/merkle/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/textfile
            - github.com/pocc-ledger/pocc/identity
        schema:
          list-mode: lax
          files: ["${base-path}/schema/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/parallel
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
        dag:
          list-mode: lax
          files: ["${base-path}/dag/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
        api:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
            - github.com/pocc-ledger/pocc/dag
        ledger:
          list-mode: lax
          files: ["${base-path}/ledger/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
          allow:
            - github.com/pocc-ledger/pocc/internal/shelf
            - github.com/pocc-ledger/pocc/internal/durable
            - github.com/pocc-ledger/pocc/internal/textfile
            - github.com/pocc-ledger/pocc/internal/parallel
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
            - github.com/pocc-ledger/pocc/dag
            - github.com/pocc-ledger/pocc/api
            - github.com/pocc-ledger/pocc/ledger
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "${base-path}/export/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/durable
            - github.com/pocc-ledger/pocc/internal/outbound
            - github.com/pocc-ledger/pocc/internal/textfile
            - github.com/pocc-ledger/pocc/internal/parallel
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
            - github.com/pocc-ledger/pocc/dag
            - github.com/pocc-ledger/pocc/api
            - github.com/pocc-ledger/pocc/client
        backup:
          list-mode: lax
          files: ["${base-path}/backup/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
          allow:
            - github.com/pocc-ledger/pocc/internal/shelf
            - github.com/pocc-ledger/pocc/internal/auth
            - github.com/pocc-ledger/pocc/internal/durable
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/api
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/ledger
            - github.com/pocc-ledger/pocc/client
            - github.com/pocc-ledger/pocc/witness
            - github.com/pocc-ledger/pocc/audit
        witness:
          list-mode: lax
          files: ["${base-path}/witness/**", "${base-path}/audit/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/shelf
            - github.com/pocc-ledger/pocc/internal/durable
            - github.com/pocc-ledger/pocc/internal/outbound
            - github.com/pocc-ledger/pocc/internal/textfile
            - github.com/pocc-ledger/pocc/internal/parallel
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
            - github.com/pocc-ledger/pocc/dag
            - github.com/pocc-ledger/pocc/api
            - github.com/pocc-ledger/pocc/client
            - github.com/pocc-ledger/pocc/export
            - github.com/pocc-ledger/pocc/witness
        services:
          list-mode: lax
          files: ["${base-path}/anchor/**", "${base-path}/trust/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/
            - pkg: go.etcd.io/bbolt
            - pkg: github.com/jackc/
          allow:
            - github.com/pocc-ledger/pocc/internal/durable
            - github.com/pocc-ledger/pocc/internal/outbound
            - github.com/pocc-ledger/pocc/internal/textfile
            - github.com/pocc-ledger/pocc/internal/parallel
            - github.com/pocc-ledger/pocc/problem
            - github.com/pocc-ledger/pocc/identity
            - github.com/pocc-ledger/pocc/merkle
            - github.com/pocc-ledger/pocc/schema
            - github.com/pocc-ledger/pocc/dag
            - github.com/pocc-ledger/pocc/api
            - github.com/pocc-ledger/pocc/client
            - github.com/pocc-ledger/pocc/witness
            - github.com/pocc-ledger/pocc/anchor
            - github.com/pocc-ledger/pocc/export
            - github.com/pocc-ledger/pocc/trust
        anchor:
          list-mode: lax
          files: ["${base-path}/anchor/**", "!$test"]
          deny:
            - pkg: github.com/pocc-ledger/pocc/trust

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pocc-ledger/pocc]
