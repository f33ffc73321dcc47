PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
RUNNABLE := .venv/runnable
INSTALLED := .venv/installed
COMPILED := .venv/compiled
LINKED := build/typing
ENGINE := numba numpy pyarrow chardet
INSTALL := $(BIN)/pip install --disable-pip-version-check --progress-bar off --no-compile --constraint requirements.lock
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

OLD_PYTHON := whytree needs Python 3.11 or later, which $(PYTHON) is not. Install one and name it: make demo PYTHON=python3.11
NO_VENV := $(PYTHON) could not make .venv. On Debian or Ubuntu, run: sudo apt install python3-venv
NO_PACKAGES := pip could not install the libraries, and says why above. If it cannot reach PyPI, set PIP_INDEX_URL to a mirror. Then run make again.
READ_ONLY := This folder is read-only, and whytree installs into it. Copy or clone it to a folder that you can write to.

# Modules are compiled on first use. The tests start hundreds of processes, and each would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install kernels test test-all test-slow test-postgres test-bounds bench lint format lock

demo: $(RUNNABLE)
	@test -w . -o -n "$$WHYTREE_HOME" || { echo "$(READ_ONLY)" >&2; exit 1; }
	WHYTREE_HOME="$${WHYTREE_HOME:-.demo}" exec $(BIN)/whytree serve --demo --port $(PORT)

install: $(INSTALLED)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo "$(OLD_PYTHON)" >&2; exit 1; }
	@test -w . || { echo "$(READ_ONLY)" >&2; exit 1; }
	@$(PYTHON) -m venv .venv || { echo "$(NO_VENV)" >&2; exit 1; }

# Only what the service needs. The engine's libraries come first, so that the first tree's kernels compile
# while the rest installs. If that fails, the service compiles them itself.
$(RUNNABLE): pyproject.toml requirements.lock | $(BIN)/pip $(LINKED)/whytree
	@echo "Step 1 of 3: installing the engine's libraries into .venv"
	@$(INSTALL) --quiet $(ENGINE) || { echo "$(NO_PACKAGES)" >&2; exit 1; }
	@echo "Step 2 of 3: installing the service's libraries, while the engine compiles"
	@PYTHONPATH=$(LINKED) $(BIN)/python -m whytree.service.demo.examples loan >.venv/compiling.log 2>&1 &
	@$(INSTALL) --quiet --editable . || { echo "$(NO_PACKAGES)" >&2; exit 1; }
	@echo "Step 3 of 3: starting the service"
	@touch $@

# With the tools for tests and linting.
$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing whytree and its test tools into .venv"
	@$(INSTALL) --editable '.[dev]' || { echo "$(NO_PACKAGES)" >&2; exit 1; }
	touch $@ $(RUNNABLE)

# The folders install under other names. These links give them those names without an install.
$(LINKED)/whytree: | $(BIN)/pip
	@mkdir -p $@
	@ln -sf ../../../core ../../../service ../../../migrations $@/

# Otherwise every test process would compile the engine for itself.
kernels: $(COMPILED)

$(COMPILED): $(INSTALLED) $(shell find core -name '*.py')
	$(BIN)/python -m whytree.service.kernels
	touch $@

test: $(COMPILED)
	$(PYTEST) -m 'not slow'

# Every test once, and those that depend on the database a second time, on PostgreSQL and S3.
# Each part keeps two cores busy by itself, so they take turns.
test-all: $(COMPILED)
	$(MAKE) --no-print-directory --keep-going --jobs 1 test test-slow test-postgres

test-slow: $(COMPILED)
	$(PYTEST) -m slow

test-postgres: $(COMPILED)
	$(PYTEST) -m database --postgres tests/service

# A kernel checks no index, so one that reads past an array may crash only now and then. Here it always fails.
test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds $(PYTEST) -m 'not slow' tests/core

bench: $(INSTALLED)
	$(BIN)/pip install --disable-pip-version-check --quiet --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.training
	$(BIN)/python -m benchmarks.classic_trees
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.scorecards
	$(BIN)/python -m benchmarks.default_training
	$(BIN)/python -m benchmarks.explanations
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.letters
	$(BIN)/python -m benchmarks.desk
	$(BIN)/python -m benchmarks.scoring
	$(BIN)/python -m benchmarks.outcomes
	$(BIN)/python -m benchmarks.drift
	$(BIN)/python -m benchmarks.judgement
	$(BIN)/python -m benchmarks.scorecard_answers
	$(BIN)/python -m benchmarks.editing
	$(BIN)/python -m benchmarks.comparing
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.starvation
	$(BIN)/python -m benchmarks.chart
	$(BIN)/python -m benchmarks.soak

lint: $(INSTALLED) | $(LINKED)/whytree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=$(LINKED) $(BIN)/lint-imports --no-logo

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Keeps the pinned versions that still fit; `make lock UV_FLAGS=--upgrade` takes the newest.
lock:
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal --python-version 3.11 --no-annotate \
		--custom-compile-command 'make lock' --quiet --output-file requirements.lock $(UV_FLAGS)
