PYTHON ?= python3
VENV ?= .venv
# The slowest tests mostly wait for leases, browsers and servers, so two cores have room for four.
PROCESSES ?= 4
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
RECIPES := tests/server/inbox/recipes

# Tests start hundreds of processes, and without cached bytecode each would compile the whole source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint

run: $(VENV)/installed
	$(BIN)/tactful serve $(if $(PORT),--port $(PORT))

# Without npm, the tests of the React and Vue recipes are skipped.
test: $(VENV)/installed-dev $(if $(shell command -v npm),$(RECIPES)/node_modules)
	$(BIN)/pytest --numprocesses $(PROCESSES) --dist worksteal --quiet

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@

$(RECIPES)/node_modules: $(RECIPES)/package.json
	npm install --prefix $(RECIPES) --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@
