ENVIRONMENT := sh scripts/make-environment.sh $(shell cat .python-version)
BIN := .venv/bin
# dbt's adapter suite needs dbt-core, whose pins must not hold back the main environment.
SUITE := .venv/adapter-suite
# The BigQuery emulator has pinned libraries of its own.
EMULATOR := .venv/bigquery-emulator
OLDEST_POSTGRES := 15
NPM := npm --prefix web
NODE_MODULES := web/node_modules
# Kernels that the tests and the demo start must be this environment's.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo lab web test test-quick test-web test-own test-postgres test-installed test-adapter \
	test-real-bigquery check bench

demo: .venv/ready-to-use web
	$(BIN)/jupyter nbconvert --execute --to html --output-dir build example_notebooks/wikipedia.ipynb
	@echo
	@echo "Open $(CURDIR)/build/wikipedia.html in a browser, or run 'make lab' to try it yourself."

lab: .venv/ready-to-use web
	$(BIN)/jupyter lab --ip 127.0.0.1 example_notebooks

# It takes a fraction of a second, so it always runs.
web: $(NODE_MODULES)/.package-lock.json
	$(NPM) run build

test: test-web test-own test-postgres test-installed test-adapter

test-web: $(NODE_MODULES)/ready
	$(NPM) test

test-quick: .venv/ready web
	$(BIN)/pytest -n auto -m quick $(ARGS)

test-own: .venv/ready $(EMULATOR)/ready web
	sh scripts/ensure-postgres.sh
	sh scripts/ensure-chromium.sh
	$(BIN)/pytest -n auto --dist loadgroup --ignore tests/installed $(ARGS)

# The other tests use the newest Postgres. These have most to do with the server itself.
test-postgres: .venv/ready web
	sh scripts/ensure-postgres.sh
	$(BIN)/pytest -n auto --dist loadgroup tests/warehouses tests/execution/faults \
		-k "postgres and not pooler and not postgres_14" --postgres $(OLDEST_POSTGRES) $(ARGS)

test-installed: .venv/ready web
	sh scripts/ensure-postgres.sh
	$(BIN)/pytest tests/installed -n auto

test-adapter: $(SUITE)/ready web
	sh scripts/ensure-postgres.sh
	DO_NOT_TRACK=1 $(SUITE)/bin/pytest tests/adapter_suite -n auto --dist loadscope --postgres $(OLDEST_POSTGRES) $(ADAPTER_ARGS)

test-real-bigquery: .venv/ready web
	@test -n "$(PROJECT)" || { echo "Name an empty Google Cloud project: PROJECT=..." >&2; exit 2; }
	$(BIN)/pytest -k bigquery --real-bigquery $(PROJECT) $(ARGS)

bench: .venv/ready web
	sh scripts/ensure-postgres.sh
	sh scripts/ensure-chromium.sh
	$(BIN)/python -m benchmarks $(ARGS)

check: .venv/ready $(NODE_MODULES)/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy sqlmagic_models/project.py  # project.pyi hides it from the line above
	$(BIN)/lint-imports
	$(NPM) run check

$(NODE_MODULES)/.package-lock.json: web/package-lock.json
	$(NPM) ci --omit=dev

$(NODE_MODULES)/ready: web/package-lock.json
	$(NPM) ci --include=dev
	touch $@

.venv/ready-to-use: pyproject.toml .python-version
	$(ENVIRONMENT) .venv
	$(BIN)/python -m pip install --quiet --editable '.[lab]'
	touch $@

.venv/ready: .venv/ready-to-use
	$(BIN)/python -m pip install --quiet --editable '.[lab,dev]'
	touch $@

$(EMULATOR)/ready: scripts/install-bigquery-emulator.sh | .venv/ready
	sh scripts/install-bigquery-emulator.sh $(EMULATOR)
	touch $@

$(SUITE)/ready: pyproject.toml | .venv/ready
	$(ENVIRONMENT) $(SUITE)
	$(SUITE)/bin/python -m pip install --quiet --only-binary :all: --editable '.[adapter-suite]'
	touch $@
