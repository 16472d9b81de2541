PYTHON ?= $(shell for name in python3.11 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# uv is much faster, but ignores pip's settings, so only CI uses it. Python then compiles the modules that it imports.
unexport PYTHONDONTWRITEBYTECODE
ifdef CI
PIP := $(PIP) uv && $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
endif
# Importing the server compiles its kernels, which are cached from then on.
COMPILE := echo "Compiling kernels (once)..." && $(BIN)/python -c "import bayeskeep.server.worker"
# Tests often wait for a server, so three keep two cores busy.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile

.PHONY: run test test-slow lint check install starters lock

run: install  ## Serve on http://127.0.0.1:8000; ARGS="--port 9000" passes flags on
	$(BIN)/bayeskeep serve $(ARGS)

test: .venv/dev  ## The quick tests
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/dev  ## Those that need a browser, mail clients, a cluster or large data sets
	$(PYTEST) -m slow $(ARGS)

lint: .venv/dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

install: .venv/installed

starters: install  ## Rebuild the starter models in models/
	$(BIN)/python scripts/starters.py

lock: .venv/dev  ## Pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile --quiet --upgrade --all-extras --no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@$(COMPILE)
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev,dask,meaning]"
	@$(COMPILE)
	@touch $@ .venv/installed
