PYTHON ?= python3
BIN := .venv/bin
CORE_TESTS := tests/test_floors.py tests/test_api.py tests/data tests/signals \
	tests/models/adapters tests/models/test_catalogue.py tests/attacks/test_every_attack.py \
	tests/attacks/ensemble/candidates/test_agreement.py

.PHONY: run test lint test-pinned test-oldest install reference

run: .venv/.runs
	$(BIN)/mia dashboard $(ARGS)

# Two at a time: the short ones use the processor while the browser tests wait.
test: install
	@if $(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 13))'; then oldest=test-oldest; \
	else echo 'Skipping test-oldest: those libraries need Python 3.11 or 3.12.'; fi; \
	$(MAKE) -j 2 lint test-pinned $$oldest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy mia_engine app.py install.py pages benchmarks
	$(BIN)/lint-imports --no-logo

test-pinned: install
	$(BIN)/python -m compileall -q mia_engine
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations 20 $(ARGS)

# The core tests again, with the oldest supported libraries laid over the pinned ones.
test-oldest: install .venv/oldest
	PYTHONPATH=$(CURDIR)/.venv/oldest $(BIN)/pytest -q -p no:cacheprovider $(CORE_TESTS)

install: .venv/.everything .venv/oidc

reference: .venv/.runs
	$(BIN)/python -m mia_engine.cli.reference > docs/reference/settings.md

.venv/.runs: requirements.txt pyproject.toml $(BIN)/python
	$(PYTHON) install.py $(INSTALL_ARGS)
	touch $@

.venv/.everything: requirements.txt pyproject.toml $(BIN)/python
	$(PYTHON) install.py --extras cluster,sign-in,dev $(INSTALL_ARGS)
	touch .venv/.runs $@

# If the environment has lost its Python, as after an upgrade of the system, install again.
$(BIN)/python: ;

# Libraries that some tests lay over the pinned ones.
.venv/oldest .venv/oidc: .venv/%: tests/%.txt | .venv/.everything
	rm -rf $@ $@.part
	$(BIN)/python -m pip install --no-deps --target $@.part -r $<
	mv $@.part $@
