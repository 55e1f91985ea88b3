PYTHON ?= python3
BIN := .venv/bin
# Kernels that the tests and the demo start must be this environment's.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo lab test check

demo: .venv/ready
	$(BIN)/jupyter nbconvert --execute --to html --output-dir build example_notebooks/wikipedia.ipynb
	@echo
	@echo "Open $(CURDIR)/build/wikipedia.html in a browser, or run 'make lab' to try it yourself."

lab: .venv/ready
	$(BIN)/jupyter lab --ip 127.0.0.1 example_notebooks

test: .venv/ready
	sh scripts/ensure-postgres.sh
	$(BIN)/pytest -n auto $(ARGS)

check: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[lab,dev]'
	touch $@
