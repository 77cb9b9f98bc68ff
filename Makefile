PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint constraints

demo: .venv/installed
	$(BIN)/rewardkit eval ablationbench

# One thread a worker: two torch processes that each use every core slow each other several times over.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

test-slow: .venv/installed
	$(BIN)/pytest -q -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed in .venv now.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[local,math,serve,train,dev]'
	touch $@
