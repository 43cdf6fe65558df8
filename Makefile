PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint bench bench-compare

demo: $(VENV)/installed
	$(BIN)/fastanno demo

test: $(VENV)/installed-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile -m "not deep"

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SUITES="emd mq" runs some of them.
bench: $(VENV)/installed-test
	$(BIN)/python -m bench.suites .benchmarks/latest $(SUITES)
	$(BIN)/python -m bench.suites .benchmarks/latest-avx2 $(SUITES) --avx2
	$(BIN)/python -m bench.report .benchmarks/latest .benchmarks/latest-avx2

# BASE is a commit, or the folder of a saved run.
BASE ?= .benchmarks/latest
bench-compare: $(VENV)/installed-test
	$(BIN)/python -m bench.compare $(BASE) $(SUITES)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
