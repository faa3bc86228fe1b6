PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install reference

run: .venv/.runs
	$(BIN)/mia dashboard $(ARGS)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy mia_engine app.py pages benchmarks
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m compileall -q mia_engine
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

install: .venv/.everything

reference: .venv/.runs
	$(BIN)/python -m mia_engine.reference > docs/reference.md

.venv/.runs: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12 …")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt -e .
	touch $@

.venv/.everything: .venv/.runs
	$(BIN)/python -m pip install -r requirements.txt -e '.[cluster,sign-in,dev]'
	touch $@
