GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: test lint bench

test: testdata/peer/node_modules testdata/mcp/node_modules
	go test -race ./...
	go test ./merkle # its million proofs are too slow under the race detector
	cd bench && go test -race ./...

# Without npm, the tests that need these packages skip, or in CI fail.
%/node_modules: %/package-lock.json
	if command -v npm >/dev/null; then cd $* && npm ci --ignore-scripts --no-audit --no-fund; fi

lint:
	go vet ./...
	cd bench && go vet ./...
	$(GOLANGCI_LINT) run
	cd bench && $(GOLANGCI_LINT) run

bench:
	cd bench && go test -run '^$$' -bench . -timeout 1h
