.PHONY: test lint

test: node_modules
	go build -o ../../bin/poccd ../../cmd/poccd
	npm test

lint: node_modules
	npm run lint

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@
