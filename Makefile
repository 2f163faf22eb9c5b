GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
GOVULNCHECK ?= go run golang.org/x/vuln/cmd/govulncheck@v1.10.0
VERSION ?= $(shell git describe --tags --always --dirty --abbrev=12 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
PARTS := sdk/python sdk/typescript internal/explorer

.PHONY: test lint bench programs soak vuln release

test: testdata/peer/node_modules testdata/mcp/node_modules programs
	go test -race -timeout 20m -skip '^TestScripts$$' ./...
	go test -run '^TestScripts$$' ./cmd/poccd # its thousands of processes start too slowly under the race detector
	go test ./merkle # its million proofs are too slow under the race detector
	cd bench && go test -race ./...
	for part in $(PARTS); do $(MAKE) -C $$part test || exit; done

%/node_modules: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

programs:
	@.ci/programs

lint:
	go vet ./...
	cd bench && go vet ./...
	$(GOLANGCI_LINT) run
	cd bench && $(GOLANGCI_LINT) run
	for part in $(PARTS); do $(MAKE) -C $$part lint || exit; done

bench: programs
	cd bench && go test -run '^$$' -bench . -timeout 2h
	$(MAKE) -C sdk/python bench
	$(MAKE) -C sdk/typescript bench

# One package at a time, since each loads the whole machine.
soak: programs
	POCC_SOAK=1 go test -count 1 -p 1 -timeout 4h ./internal/faulttest ./internal/soaktest ./internal/httpapi
	POCC_SOAK=1 go test -count 1 -timeout 4h -v -run 'SIGKILL|ThreeNodes' ./cmd/poccd
	.ci/fuzz 30s

vuln:
	$(GOVULNCHECK) ./...

# The bytes depend only on the source, VERSION and the version of Go.
release:
	rm -rf dist
	for platform in $(PLATFORMS); do \
	  export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
	  CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 GOFIPS140=off GOEXPERIMENT= GOFLAGS=-mod=readonly GOWORK=off \
	  go build -trimpath -buildvcs=false -ldflags '-s -w -X main.release=$(VERSION)' \
	    -o "dist/poccd-$(VERSION)-$$GOOS-$$GOARCH$$(go env GOEXE)" ./cmd/poccd || exit; \
	done
	cd dist && LC_ALL=C && $$(command -v sha256sum || echo shasum -a 256) poccd-* >SHA256SUMS
