PYTHON ?= $(shell for name in python3.11 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
# pip compiles thousands of modules that are never imported. In CI, Python compiles just the others, once.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet $(if $(CI),--no-compile) --constraint constraints.txt
# Importing the server compiles its kernels, which are cached from then on.
COMPILE := echo "Compiling kernels (once)..." && $(BIN)/python -c "import bayeskeep.server.worker"
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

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
