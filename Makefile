PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow lint reference lock bench soak

# Make .venv, with the pinned packages.
install: .venv/.installed

.venv/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	touch $@

# The whole flow against the sandbox.
demo: install
	$(BIN)/slotcast demo

# The quick tests, on SQLite and the sandbox. `pytest PATH` runs the same kind.
test: install
	$(BIN)/pytest -q -n 3 --dist worksteal -m "not slow"

# The rest, or `pytest -m slow PATH`: the same flows on PostgreSQL, PgBouncer, SeaweedFS and Chromium (with axe-core on
# every page), long-lived processes and a short soak. They start their own servers, and skip by name if one is not
# installed; in CI they fail instead. tests/networks/pds/install installs Bluesky's, with micromamba and a C++ compiler.
test-slow: install
	$(BIN)/pytest -q -n 4 --dist worksteal -m slow --ignore tests/soak
	$(BIN)/pytest -q -m slow tests/soak  # alone, since its leases last seconds

# ruff, mypy --strict and import-linter.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Write docs/reference from the code.
reference: install
	$(BIN)/python -m docs.reference.generate

# Write requirements.lock from pyproject.toml.
lock:
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.lock

PEERS := benchmarks/.peers

$(PEERS)/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)/venv
	$(PEERS)/venv/bin/pip install --quiet --disable-pip-version-check -r $<
	npm install --silent --prefix $(PEERS) sharp graphile-worker
	touch $@

# The benchmarks of docs/performance.md.
bench: install $(PEERS)/.installed
	$(BIN)/python -m benchmarks $(ONLY)

# The fault soak of docs/reliability.md.
soak: install
	$(BIN)/python -m tests.soak
