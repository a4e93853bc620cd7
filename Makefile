PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
QUICK := tests/test_structure.py tests/losses tests/render tests/program/test_program.py tests/verify/test_check.py

.PHONY: demo test test-quick test-slow test-lowest test-solvers lint fuzz bench bench-learners bench-dask

demo: $(VENV)/.installed
	$(BIN)/declarative-learn compare breast_cancer

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow"

test-quick: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow" $(QUICK)

test-slow: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

# Each in an environment of its own. pip cannot choose the lowest versions, so uv does.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install -q uv
	.venv-lowest/bin/uv pip install -q -p .venv-lowest --resolution lowest-direct -e ".[plot,dask]"
	.venv-lowest/bin/uv pip install -q -p .venv-lowest duckdb hypothesis polars pytest pytest-xdist
	.venv-lowest/bin/pytest -q -n auto --maxprocesses 4

test-solvers:
	$(PYTHON) -m venv .venv-solvers
	.venv-solvers/bin/python -m pip install -q -e . cvxopt ecos hypothesis pyscipopt pytest
	.venv-solvers/bin/pytest -q tests/solvers/test_optional_solvers.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(VENV)/.installed
	$(BIN)/python -m fuzz $(ARGS)

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(ARGS)

bench-learners: $(VENV)/.bench .venv-fasterrisk/.installed .venv-tables/.installed
	FASTERRISK_PYTHON=.venv-fasterrisk/bin/python TABLE_PEERS_PYTHON=.venv-tables/bin/python \
		$(BIN)/python benchmarks/learners.py $(ARGS)

# FasterRisk needs NumPy 1, and so Python 3.11 or 3.12.
.venv-fasterrisk/.installed:
	$(PYTHON) -m venv .venv-fasterrisk
	.venv-fasterrisk/bin/python -m pip install -q fasterrisk==0.1.10 "numpy<2"
	touch $@

# pyGAM needs an older SciPy, and optbinning brings a HiGHS of its own.
.venv-tables/.installed:
	$(PYTHON) -m venv .venv-tables
	.venv-tables/bin/python -m pip install -q optbinning==1.0.0 pygam==0.12.0 pyarrow
	touch $@

bench-dask: $(VENV)/.bench
	$(BIN)/python benchmarks/cluster.py $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(VENV)/.bench: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[bench]"
	touch $@
