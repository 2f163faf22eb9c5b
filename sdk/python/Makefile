PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint bench poccd

test: poccd
	$(BIN)/pytest -q

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: poccd
	PYTHONPATH=tests $(BIN)/python scripts/bench.py

poccd: .venv/installed
	go build -C ../.. -o sdk/python/$(BIN)/poccd ./cmd/poccd

.venv/installed: requirements-dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements-dev.txt
	$(BIN)/pip install -q --disable-pip-version-check --no-build-isolation -e .
	touch $@
