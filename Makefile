GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.PHONY: test lint bench

test:
	go test -race ./...
	go test ./merkle # its million proofs are too slow under the race detector
	cd bench && go test -race ./...

lint:
	go vet ./...
	cd bench && go vet ./...
	$(GOLANGCI_LINT) run
	cd bench && $(GOLANGCI_LINT) run

bench:
	cd bench && go test -run '^$$' -bench . -timeout 1h
