.PHONY: test lint bench dist poccd

test: dist poccd
	node --test --test-concurrency=2 --test-timeout=180000 --test-reporter=spec test/*.test.js

lint: node_modules/.package-lock.json
	npx --no -- tsc --noEmit
	npx --no -- eslint .

bench: dist poccd
	node bench/background.js

dist: node_modules/.package-lock.json
	npx --no -- tsc

poccd:
	cd ../.. && go build -o sdk/typescript/build/poccd ./cmd/poccd

node_modules/.package-lock.json: package-lock.json
	npm ci
