PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# Only the modules that are used get compiled, which halves the install. Python must be able to keep them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint reference install

demo: $(VENV)/base
	$(BIN)/wayfolk demo

# Each of the two processes has a core, so their libraries' own threads would only wait for one another.
test: install
	OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/base
	$(BIN)/python scripts/reference.py

install: $(VENV)/dev

# The demo needs none of the extras, which come to gigabytes.
$(VENV)/base: TARGET := .
$(VENV)/dev: TARGET := .[dev]
$(VENV)/base $(VENV)/dev: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info[:2] <= (3, 13) or sys.exit("Wayfolk needs Python 3.11 to 3.13. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '$(TARGET)'
	@touch $(VENV)/base $@
