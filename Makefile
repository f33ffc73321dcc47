PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/installed
COMPILED := .venv/compiled
LINKED := build/typing
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Modules are compiled on first use. The tests start hundreds of processes, and each would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install kernels test test-all test-slow test-postgres bench lint format lock

demo: $(INSTALLED)
	WHYTREE_HOME="$${WHYTREE_HOME:-.demo}" exec $(BIN)/whytree serve --demo --port $(PORT)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("whytree needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --progress-bar off --no-compile --constraint requirements.lock --editable '.[dev]'
	touch $@

# Otherwise every test process would compile the engine for itself.
kernels: $(COMPILED)

$(COMPILED): $(INSTALLED) $(shell find core -name '*.py')
	$(BIN)/python -m whytree.service.kernels
	touch $@

test: $(COMPILED)
	$(PYTEST) -m 'not slow'

# Every test once, and those that depend on the database a second time, on PostgreSQL and S3.
test-all: $(COMPILED)
	$(MAKE) --no-print-directory --keep-going test test-slow test-postgres

test-slow: $(COMPILED)
	$(PYTEST) -m slow

test-postgres: $(COMPILED)
	$(PYTEST) -m database --postgres tests/service

bench: $(INSTALLED)
	$(BIN)/pip install --disable-pip-version-check --quiet --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.classic_trees
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.scorecards
	$(BIN)/python -m benchmarks.explanations
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.letters
	$(BIN)/python -m benchmarks.judgement
	$(BIN)/python -m benchmarks.scorecard_answers
	$(BIN)/python -m benchmarks.editing
	$(BIN)/python -m benchmarks.comparing
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.starvation
	$(BIN)/python -m benchmarks.chart
	$(BIN)/python -m benchmarks.soak

# The folders install under other names, and mypy and import-linter have to see those.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p $(LINKED)/whytree
	ln -sf ../../../core ../../../service ../../../migrations $(LINKED)/whytree/
	$(BIN)/mypy
	PYTHONPATH=$(LINKED) $(BIN)/lint-imports --no-logo

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Keeps the pinned versions that still fit; `make lock UV_FLAGS=--upgrade` takes the newest.
lock:
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --quiet --output-file requirements.lock $(UV_FLAGS)
