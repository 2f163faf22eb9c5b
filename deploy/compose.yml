# Three nodes and a database, on one machine: docs/postgres.md says how to run it.
name: pocc

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  stop_grace_period: 90s
  environment:
    # Both hops are in the clear, and neither leaves this machine.
    POCC_STORE: postgres://pocc@database/pocc?sslmode=disable
    POCC_INSECURE_HTTP: "true"
    POCC_PUBLIC_URL: ${POCC_PUBLIC_URL:-http://127.0.0.1:8421}
    POCC_ORIGIN: ${POCC_ORIGIN:-}
    PGPASSWORD: ${PGPASSWORD:?set PGPASSWORD to a secret of your own}
  depends_on:
    database: {condition: service_healthy}
    keys: {condition: service_completed_successfully}

services:
  database:
    image: postgres:18
    restart: unless-stopped
    environment: {POSTGRES_USER: pocc, POSTGRES_PASSWORD: "${PGPASSWORD}"}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck: {test: "pg_isready -h 127.0.0.1 -U pocc", interval: 2s, retries: 60}

  # The first node makes the ledger and its keys.
  node1:
    <<: *node
    depends_on:
      database: {condition: service_healthy}
    ports: ["127.0.0.1:8421:8420"]
    volumes: ["node1:/data"]

  # The others get the keys and the policy from it, at each start.
  keys:
    image: postgres:18
    network_mode: none
    depends_on: [node1]
    volumes: ["node1:/node1:ro", "node2:/node2", "node3:/node3"]
    entrypoint: [bash, -ec]
    command:
      - |
        until test -e /node1/ledger/node; do sleep 1; done
        for node in /node2 /node3; do
          install -d -m 700 -o 65532 -g 65532 $$node $$node/ledger
          cp -p /node1/ledger/{log.key,authority.key,trust.policy} $$node/ledger
        done

  node2:
    <<: *node
    ports: ["127.0.0.1:8422:8420"]
    volumes: ["node2:/data"]

  node3:
    <<: *node
    ports: ["127.0.0.1:8423:8420"]
    volumes: ["node3:/data"]

volumes: {database: {}, node1: {}, node2: {}, node3: {}}
