PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow lint reference lock bench soak

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	touch $@

demo: install
	$(BIN)/slotcast demo

test: install
	$(BIN)/pytest -q -n 4

test-slow: install
	$(BIN)/pytest -q -n 4 -m slow --ignore tests/soak
	$(BIN)/pytest -q -m slow tests/soak  # alone, since its leases last seconds

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: install
	$(BIN)/python -m docs.reference.generate

lock:
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock

PEERS := benchmarks/.peers

$(PEERS)/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)/venv
	$(PEERS)/venv/bin/pip install --quiet --disable-pip-version-check -r $<
	npm install --silent --prefix $(PEERS) sharp graphile-worker
	touch $@

bench: install $(PEERS)/.installed
	$(BIN)/python -m benchmarks $(ONLY)

soak: install
	$(BIN)/python -m tests.soak
