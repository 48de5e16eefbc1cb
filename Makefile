PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# These kill and freeze processes, and judge by the clock who failed, so they get the machine.
ALONE := tests/jobs tests/ranks tests/training/test_machines.py tests/training/test_ranks.py

.PHONY: demo test lint benchmark

demo: .venv/.installed
	$(BIN)/eyecatch demo

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile \
		$(addprefix --ignore=,$(ALONE))
	$(BIN)/pytest $(ALONE)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/.installed-dev
	$(BIN)/python benchmarks/training.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed
