GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
PARTS := sdk/python sdk/typescript internal/explorer

.PHONY: test lint bench browser

test: testdata/peer/node_modules testdata/mcp/node_modules browser
	go test -race ./...
	go test ./merkle # its million proofs are too slow under the race detector
	cd bench && go test -race ./...
	for part in $(PARTS); do $(MAKE) -C $$part test || exit; done

%/node_modules: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

# Where it cannot be installed, the explorer's tests say that they skip, or in CI fail.
browser:
	@command -v $${CHROMIUM:-chromium} chromium-browser google-chrome >/dev/null || \
	  { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } || true

lint:
	go vet ./...
	cd bench && go vet ./...
	$(GOLANGCI_LINT) run
	cd bench && $(GOLANGCI_LINT) run
	for part in $(PARTS); do $(MAKE) -C $$part lint || exit; done

bench:
	cd bench && go test -run '^$$' -bench . -timeout 2h
	$(MAKE) -C sdk/python bench
	$(MAKE) -C sdk/typescript bench
